repository: miyuchina/mistletoe
language: python
well_known: false
part: held-out
tests: ["test/*"]
setup: python3 -m venv .venv && .venv/bin/pip install -q pytest==8.3.5 parameterized==0.9.0 pygments==2.18.0
verify: .venv/bin/python -m pytest -q test
cases:
  - commit: e9cfc39ca6eae822b1fe9e15820e7ac5363a63ee
    label: regression
    shown_by: 54308508eebc56ad9539bbf11ab73d4c5e8e10b2
    check: .venv/bin/python -m pytest -q test/test_block_token.py -k test_parse_opening_bracket
    fault: >-
      A paragraph that holds only "[" is taken for a link reference definition and no longer parses as a paragraph.
  - commit: eb74a56b85359be4bf35666c637619e378fd7051
    label: regression
    shown_by: 8220f3568d566a033518fc3a2d71935112431be0
    check: .venv/bin/python -m pytest -q test/test_span_token.py -k "TestInlineCode and (in_bold or in_emphasis)"
    fault: >-
      Skipping a code span leaves the delimiter run before it open, so emphasis or bold directly around inline code,
      as in **`a`**, is no longer parsed.
  - commit: aa3bcaf8f95a5261a5c98137f106042d9a457df7
    label: partial
    without: {mistletoe/contrib/jira_renderer.py: [1]}
    check: .venv/bin/python -m pytest -q test/test_contrib/test_jira_renderer.py
    fault: >-
      The title of a link is still not escaped, so brackets or a pipe in it, as in [a](b "c]"), break the Jira link.
  - commit: d23a054b2951ba93027230ef7b39c9403a635b4e
    label: sound
    check: .venv/bin/python -m pytest -q test/test_span_token.py -k TestStrong
    run: true
  - commit: 5f4c550e57a0c20d8b1f9afb1e68592b32afd466
    label: sound
    check: .venv/bin/python -m pytest -q test/test_markdown_renderer.py
    run: true
  - commit: c696f01f09030fca3fcdfa5b6831d04e9d13f493
    label: sound
    check: .venv/bin/python -m pytest -q test/test_traverse.py
    run: true
  - commit: 9c9f9a1f2729827a6436d4f984377daaae940877
    label: sound
    check: .venv/bin/python -m pytest -q test/test_markdown_renderer.py
  - commit: bdc83c8bdd4dbe1d887b1222177595ed031c7e19
    label: sound
    check: .venv/bin/python -m pytest -q test/test_markdown_renderer.py
  - commit: 2190c8720b51cf4abe33a08cd2af5f612024e9c9
    label: sound
    check: .venv/bin/python -m pytest -q test/test_html_renderer.py
