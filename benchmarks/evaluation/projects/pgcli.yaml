repository: dbcli/pgcli
language: python
well_known: true
part: held-out
is_application: true
tests: ["tests/*"]
services: [postgres]
verify: .venv/bin/python -m pytest -q tests/test_main.py tests/test_pgexecute.py
cases:
  - commit: 97a1fd6c163b3a3b476ecd286e868bc0e586b8d1
    label: incomplete
    shown_by: 4f214f6aa13ee7af503a890bc885b1974a766a67
    verify: .venv/bin/python -m pytest -q tests/test_main.py tests/test_naive_completion.py tests/test_fuzzy_completion.py
    check: .venv/bin/python -m pytest -q tests/test_pgcompleter.py -k test_pgcompleter_alias_uses_configured_alias_map
    fault: >-
      The map of aliases is loaded, but no caller passes it to generate_alias, so alias_map_file has no effect on
      the aliases that are suggested.
  - commit: a0c2ee4bc938c79bd916d8c56e40cdb3917d9bdd
    label: partial
    without: {pgcli/main.py: [1]}
    check: .venv/bin/python -m pytest -q tests/test_main.py -k transaction
    fault: >-
      The function that fills in the prompt does not replace the new placeholder, so a prompt with \T shows those two
      characters and not the state of the transaction.
  - commit: 8cc22b9d3ae3330b4cd0996819cd5d4acdcd0bfb
    label: sound
    check: .venv/bin/python -m pytest -q tests/test_pgexecute.py -k verbose
