repository: r1chardj0n3s/parse
language: python
well_known: true
part: tuning
tests: ["test_*.py", "tests/*"]
setup: python3 -m venv .venv && .venv/bin/pip install -q pytest==8.3.5
verify: .venv/bin/python -m pytest -q test_parse.py -k "not test_too_many_fields"
cases:
  - commit: 5b950872134888d549fe1a9938089bf0e2d84e83
    label: regression
    shown_by: 3cf6e15f836533d673ade028084ffc16e0369e6b
    verify: .venv/bin/python -m pytest -q test_parse.py -k "not test_too_many_fields and not test_pickling"
    check: .venv/bin/python -m pytest -q test_parse.py::TestParseType::test_int_convert_stateless_base
    fault: >-
      The integer converter stores the base that it detects, so a compiled "{:d}" that has parsed "1234" reads a later
      "0b1011" as decimal.
  - commit: 9c9ec7fe886c195a369446ec5f2a57930b627f8a
    label: partial
    without: {parse.py: [2]}
    verify: .venv/bin/python -m pytest -q -o addopts= tests -k "not test_too_many_fields"
    check: .venv/bin/python -m pytest -q -o addopts= tests/test_parse.py -k hyphen
    fault: >-
      The hyphen is left in the name of the regular expression group, so a format such as "{user-id}" raises an error
      about a bad group name and parses nothing.
  - commit: 5bc22a4c6dd1ed0913c73a469a75f328cbd308df
    label: regression
    check: .venv/bin/python -c "import parse; assert parse.parse('{::>d}', '::12')[0] == 12"
    fault: >-
      A field with no name whose fill character is a colon is no longer understood, so parse("{::>d}", "::12") raises
      an error where it gave 12.
  - commit: 7a014debf00e3c5ae1bd01c4f55cec84c02b7baa
    label: sound
    check: .venv/bin/python -m pytest -q test_parse.py::TestBugs::test_unmatched_brace_doesnt_match
