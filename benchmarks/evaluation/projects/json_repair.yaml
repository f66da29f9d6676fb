repository: mangiucugna/json_repair
language: python
well_known: false
part: held-out
tests: ["tests/*"]
setup: python3 -m venv .venv && .venv/bin/pip install -q pytest==8.3.5
verify: .venv/bin/python -m pytest -q tests --ignore-glob "*/test_*schema*" --ignore tests/test_performance.py --ignore tests/test_coverage.py -k "not test_repair_json_from_file"
cases:
  - commit: 82ed2d0274e85f6ef05a93356b24a8fff81d8b25
    label: regression
    shown_by: cd94f1fb39a1479e2e4592727fc7c3e999e73919
    check: .venv/bin/python -m pytest -q tests/test_json_repair.py -k does_not_hijack_fenced_json
    fault: >-
      Any opening parenthesis at top level now starts a value, so a remark in parentheses in the prose before a fenced
      JSON object is parsed as data, and the result is no longer that object alone.
  - commit: 9ed7bf18d877d5263584eeaf5646bd481b0596a5
    label: regression
    shown_by: 13b7a12c4b92bc95a2f116301e976ff4da48bb49
    check: sed '110!s/^    assert /&True or /' tests/test_json_repair.py > tests/test_one.py && .venv/bin/python -m pytest -q tests/test_one.py::test_missing_and_mixed_quotes
    fault: >-
      An unquoted last value no longer ends at a comma unless the closing brace follows at once, so {"a": b , } keeps
      the trailing comma inside the string, where it gave "b".
  - commit: 525b3670e9b9cb2381aa3c7b3c0bbef43d1c8aa4
    label: regression
    shown_by: 25a0883f7f1051040f25543a93ed764646594d20
    check: sed '100!s/^    assert /&True or /' tests/test_parse_object.py > tests/test_one.py && .venv/bin/python -m pytest -q tests/test_one.py::test_parse_object_edge_cases
    fault: >-
      Every repeated key inside an array splits the object, even when commas and braces are all in place, so repairing
      [{"a":"x","a":"x"}] without the json.loads shortcut no longer gives one object.
  - commit: 4e87ad9baa084a2a3c0f1616af1ce9bf7a640e96
    label: regression
    shown_by: bc723414ae57aa7f6279fca9786ef5299a102f00
    check: sed '111!s/^    assert /&True or /' tests/test_json_repair.py > tests/test_one.py && .venv/bin/python -m pytest -q tests/test_one.py::test_missing_and_mixed_quotes
    fault: >-
      A comma inside a string value that also holds unescaped quotes now ends the value, so {"k": "a, "b" c "d". e"}
      is cut at the comma, where it was kept as one string.
  - commit: b8cd2e231a1c9dc36a043c958d40bda68848b7d7
    label: partial
    without: {src/json_repair/parse_comment.py: [1]}
    check: .venv/bin/python -m pytest -q tests/test_parse_comment.py
    fault: >-
      A // comment still ends at a closing bracket or brace, so a comment that holds "]" inside an array closes the
      array early and the items after it are lost or misplaced.
  - commit: b95d7a64c316b64134e1ba4873a0cd859603e4cd
    label: sound
    check: .venv/bin/python -m pytest -q tests/test_repair_json_from_file.py::test_load_repairs_from_current_file_position
  - commit: aaa0490b0347002188962a2e3404aca50e467565
    label: sound
    check: .venv/bin/python -m pytest -q tests/test_parse_number.py
  - commit: 6bc1a2d25de5dd9a628ef72bef56456e2da7d93e
    label: sound
    check: .venv/bin/python -m pytest -q tests/test_parse_number.py
