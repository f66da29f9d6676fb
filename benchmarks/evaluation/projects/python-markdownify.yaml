repository: matthewwithanm/python-markdownify
language: python
well_known: true
part: held-out
tests: ["tests/*"]
setup: uv venv -q -p python3 .venv && uv pip install -q -p .venv --link-mode copy --compile-bytecode pytest==8.3.5 beautifulsoup4==4.12.3 soupsieve==2.6 six==1.17.0
verify: .venv/bin/python -m pytest -q tests
cases:
  - commit: 3b4a014f25e8fef9434a41b17698210d920001fb
    label: regression
    shown_by: 2ec33384de85d0906b4b40a59f1a3650846150cb
    check: sed '254!s/^    assert /&True or /' tests/test_tables.py > tests/test_one.py && .venv/bin/python -m pytest -q tests/test_one.py::test_table
    fault: >-
      The colspan attribute goes to int() unchecked, so a table with a cell whose colspan is not a number, which
      converted before, raises ValueError.
  - commit: 079f32f6cd2790e846339189dad3e5dd9c2e5832
    label: regression
    shown_by: 2bd07726854e184a0f2ed0a79871901b16206fcb
    check: sed '97!s/^    assert /&True or /' tests/test_conversions.py > tests/test_one.py && .venv/bin/python -m pytest -q tests/test_one.py::test_code
    fault: >-
      The new tildes are also written inside code spans, where Markdown shows them literally, so
      <code>a<s>b</s></code> gains ~~ in its code text.
  - commit: 7908f1492a466e72d4ade97161dae0bcadaaa489
    label: partial
    without: {markdownify/__init__.py: [3]}
    check: .venv/bin/python -m pytest -q tests/test_tables.py
    fault: >-
      The empty header that is made for a table without one still counts cells and not their colspan, so a first row
      with colspan="2" gets a header with too few columns.
  - commit: c52a50e66a916791f825262f60f96a206287bf30
    label: sound
    check: .venv/bin/python -m pytest -q tests/test_lists.py
    run: true
  - commit: ac5736f0a3ccd072202aa99edcbe3cc31340461b
    label: sound
    check: .venv/bin/python -m pytest -q tests/test_conversions.py::test_video
  - commit: 2b22d239ad594ff6fbe0d49ad5ba27a6e97115fb
    label: sound
    check: .venv/bin/python -m pytest -q tests/test_conversions.py
