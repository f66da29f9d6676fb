repository: jg-rp/python-jsonpath
language: python
well_known: false
part: held-out
tests: ["tests/*"]
setup: python3 -m venv .venv && .venv/bin/pip install -q pytest==8.3.5
verify: .venv/bin/python -m pytest -q tests --ignore tests/test_compliance.py --ignore tests/test_nts.py
cases:
  - commit: 74009e34006b7bbf19f030efcf4d556be5516cb3
    label: partial
    without: {jsonpath/patch.py: [2]}
    check: .venv/bin/python -m pytest -q tests/test_json_patch.py
    fault: >-
      Only move was mended: a copy to "/a/-" still raises ValueError and does not append, and a copy to an index past
      the end of an array is accepted.
  - commit: 02e332cddfea5ed04b5b919ec6eaa749c404f5a7
    label: partial
    without: {jsonpath/filter.py: [6, 7]}
    check: .venv/bin/python -m pytest -q tests/test_find.py
    fault: >-
      The async evaluation still unwraps the operands of && and ||, so findall_async with [?@.a && @.b] tests the
      truth of the values and not their existence, and drops an item whose value is false.
  - commit: 56a8358e79c5f0c3580a794c5c73e0428733a4b2
    label: partial
    without: {jsonpath/lex.py: [4]}
    check: .venv/bin/python -m pytest -q tests/test_find.py tests/test_lex.py
    fault: >-
      Only not, and and or end at a word boundary, so a bare name that starts with another reserved word, as in
      $..index or $[nullable], is still split into two tokens.
  - commit: d88abbb35d639dfb75763a9d46862a65b3c32da4
    label: partial
    without: {jsonpath/filter.py: [1, 2]}
    check: .venv/bin/python -m pytest -q tests/test_issues.py::test_issue_103
    fault: >-
      Queries that start at the current node still run without the filter context, so a nested filter such as
      $[?@.a[?@.name == _.name]] cannot see _.name and matches nothing.
  - commit: 3e9f1443d58c58006eafe26b4f33762819dc72d3
    label: sound
    check: .venv/bin/python -m pytest -q tests/test_escaped_backslash_string_literals.py
    run: true
  - commit: a72bc833692592d2eaccca39b1078f6485d458dd
    label: sound
    check: .venv/bin/python -m pytest -q tests/test_parse.py
