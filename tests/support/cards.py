from tests.support import replies

PAGES = "def count(total, size):\n    return total // size\n"
MENDED = "def count(total, size):\n    return -(-total // size)\n"
FILES = {
    "src/pages.py": PAGES,
    "src/pages_test.py": "assert True\n",
    "README.md": "Pages.\n",
    "check.py": "from src.pages import count\n\nassert count(4, 2) == 2\n",
}
CARD = """\
---
title: Last page
goal: The last page can be reached.
requirements:
  - A page that is not full counts.
write_scope: [src/**]
---
# Plan
Round the count down.
"""
ACCUSED = replies.ledger(replies.accused("It rounds down.", path="<plan>", quote="Round the count down."))
