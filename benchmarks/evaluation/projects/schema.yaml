repository: keleshev/schema
language: python
well_known: true
part: tuning
tests: ["test_*.py"]
setup: python3 -m venv .venv && .venv/bin/pip install -q pytest==8.3.5 mock==5.2.0
verify: .venv/bin/python -m pytest -q test_schema.py
cases:
  - commit: a2873bc406e864c9d5020a26bc0d973bf251d203
    label: regression
    shown_by: 84e09df3dce7bead2cd8bcc379ccd2afb8a56532
    check: .venv/bin/python -m pytest -q test_schema.py::test_dict_literal_error_string
    fault: >-
      The custom error is formatted with the data before validation and then formatted again by nested schemas, so
      with error="{}" valid data that holds a dict raises KeyError from str.format.
  - commit: 4e4d1248e4e756699d0588e1a7dbe9ec6753f62b
    label: partial
    without: {schema.py: [3]}
    check: .venv/bin/python -m pytest -q test_schema.py::test_or_only_one
    fault: >-
      Optional has no reset(), so an Or(..., only_one=True) key inside Optional keeps its match count, and a second
      validate() of valid data is rejected.
  - commit: 9c6d0826ef6343719ecea58d4c1eba9f519bb1b9
    label: partial
    without: {schema.py: [6]}
    check: .venv/bin/python -m pytest -q test_schema.py::test_inheritance
    fault: >-
      The items of a list are still validated by the base Schema, so the validate() of a subclass is not applied to
      the elements under a schema such as [int].
  - commit: 15158c5391eaacbc1e4813b3529ea035fd2cf03e
    label: sound
    check: .venv/bin/python -m pytest -q test_schema.py::test_wrong_key_reports_key_schema_error
  - commit: d81871b8644e3b5dcc36b63904f7e3463c92a947
    label: sound
    check: .venv/bin/python -m pytest -q test_schema.py::test_tuple_key_error_message_does_not_crash
  - commit: 1e8c321e51a1bc24c25bb136200e8ad7f304aa0f
    label: sound
    check: .venv/bin/python -m pytest -q test_schema.py::test_json_schema_additional_properties
