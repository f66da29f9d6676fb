import pytest

from engine.syntax import inline_tests
from engine.syntax.inline_tests import with_tests_of

BASE = """\
//! The crate.

/// One.
pub fn f() -> u8 { 1 }

#[cfg(not(test))]
fn real() {}

mod inner {
    #[test]
    fn old() {}
}
"""
HEAD = """\
//! The crate, reworded.

/// ```
/// assert_eq!(f(), 2);
/// ```
pub fn f() -> u8 { 2 }

mod inner {}

#[cfg(test)]
mod tests {
    #[test]
    fn new() {}
}
"""


def test_rust_tests_go_over_the_other_version_both_ways():
    assert " ".join(with_tests_of("a.rs", BASE, HEAD).split()) == (
        "//! The crate. /// ``` /// assert_eq!(f(), 2); /// ``` pub fn f() -> u8 { 1 } "
        "#[cfg(not(test))] fn real() {} mod inner { } #[cfg(test)] mod tests { #[test] fn new() {} }"
    )
    assert " ".join(with_tests_of("a.rs", HEAD, BASE).split()) == (
        "//! The crate, reworded. /// One. pub fn f() -> u8 { 2 } mod inner { #[test] fn old() {} }"
    )


def test_doctests_are_matched_by_the_qualified_name_of_their_owner():
    base = 'class A:\n  def f(s): return 1\ndef f():\n  ">>> old"\ndef g():\n  "Old."\n'
    head = (
        '">>> top"\nclass A:\n  def f(s):\n    ">>> new"\n    return 2\ndef f(): pass\ndef g():\n  "New."\n'
    )
    assert with_tests_of("a.py", base, head) == (
        '">>> top"\nclass A:\n  def f(s): ">>> new"; return 1\ndef f():\n  ""\ndef g():\n  "Old."\n'
    )


@pytest.mark.parametrize(
    ("path", "text", "old", "new"),
    [
        ("a.py", '"""A.\n\n>>> f()\n1\n"""', "1", "2"),
        ("a.py", '"""A.\n\n>>> f()\n1\n"""', "f()", "f()  # doctest: +SKIP"),
        ("a.py", '"""A.\n>>> f()\n1\n"""', "A.", "A.\\"),
        ("a.py", '"""A.\n\n>>>f()\n1\n"""', "1", "2"),
        ("a.rs", "/// ```rust\n/// f();\n/// ```\nfn f() {}", "rust", "ignore"),
        ("a.rs", "//! A.\n//!\n//!     one();\n", "one", "two"),
    ],
)
def test_whatever_changes_an_example_changes_the_tests(path, text, old, new):
    assert inline_tests.tests_in(path, text) != inline_tests.tests_in(path, text.replace(old, new))


@pytest.mark.parametrize(
    ("path", "product", "tests"),
    [
        ("a.rs", "/// A.\nfn f() {}", "/// B.\nfn f() {}"),
        ("a.rs", HEAD, HEAD),
        ("a.rs", "/// A.\n/// ```\n/// f();\n/// ```\nfn f() {}", "/// B.\n///\n///     f();\nfn f() {}"),
        (
            "a.rs",
            "/**\n * A.\n * ```\n * f();\n * ```\n */\nfn f() {}",
            "/// ```\n/// f();\n/// ```\nfn f() {}",
        ),
        ("a.py", '"""Old \\d.\n\n>>> 1\n1\n"""', '"""New.\n\n    >>> 1\n    1\n\nMore."""'),
        ("a.py", "", ""),
        ("a.go", "a", "b"),
    ],
)
def test_the_product_is_unchanged_without_other_tests(path, product, tests):
    assert with_tests_of(path, product, tests) == product
