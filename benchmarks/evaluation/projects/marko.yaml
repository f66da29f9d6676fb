repository: frostming/marko
language: python
well_known: false
part: held-out
tests: ["tests/*"]
setup: uv venv -q -p python3 .venv && uv pip install -q -p .venv --link-mode copy --compile-bytecode pytest==8.3.5 pygments==2.18.0 python-slugify==8.0.4 objprint==0.3.0
verify: .venv/bin/python -m pytest -q tests
cases:
  - commit: 88e65f1f51c1e88e9e06a8f0b855200122578b28
    label: partial
    without: {marko/ext/gfm/elements.py: [2]}
    check: .venv/bin/python -m pytest -q tests/test_ext.py -k TestGFMAlert
    fault: >-
      An alert in lower case is matched but its type is not put in upper case, so "> [!warning]" gives the alert type
      "warning" where "WARNING" is expected.
  - commit: 15b95ab546e43e7a40d35064e470e1a2c407dc10
    label: sound
    check: .venv/bin/python -m pytest -q tests/test_spec.py -k "test_cmark_spec"
  - commit: 508e202eef557949ab1d20e0f904ea4ed653b113
    label: sound
    check: .venv/bin/python -m pytest -q tests/test_spec.py -k non_whitespace_after_title
