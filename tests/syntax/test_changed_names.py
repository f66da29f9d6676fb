import pytest

from engine.syntax.places import changed_names

CART = "class Cart:\n  def __init__(self):\n    self.items = {}\n\n  def total(self):\n    return {}\n"


@pytest.mark.parametrize(
    ("path", "before", "after", "names"),
    [
        ("a.py", CART.format("[]", 0), CART.format("[]", 1), ["total"]),
        ("a.py", CART.format("[]", 0), CART.format("()", 0), ["Cart"]),
        ("a.py", "LIMIT = 1\ndef old(): pass\n", "LIMIT = 2\ndef new(): pass\n", ["LIMIT", "new", "old"]),
        ("a.ts", "export const f = () => 1\nconst g = 2\n", "export const f = () => 3\nconst g = 2\n", ["f"]),
        ("a.go", "package a\nfunc F() {}\n", "package a\nfunc F(n int) {}\n", ["F"]),
        ("a.html", "<p>", "<b>", None),
    ],
)
def test_the_names_that_a_change_touches(path, before, after, names):
    found = changed_names(path, before, after)
    assert (found and sorted(found)) == names
