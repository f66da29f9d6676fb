"""Tests that live inside a product file: Rust's test items and doc tests, and Python's doctests."""

import ast
import re
import textwrap
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from engine.syntax.languages import PYTHON, RUST, language_of
from engine.syntax.source import (
    Edit,
    Source,
    apply,
    field_text,
    is_docstring,
    is_rust_test,
    preamble,
    read_source,
    span,
)

Name = tuple[str, ...]
_COMMENT_MARKS = re.compile(r"^[ \t]*(?://[/!]|/\*[*!]|\*(?!/))|\*/$", re.MULTILINE)


class _Slot(NamedTuple):
    """A place for tests, and what it holds."""

    nodes: list[SgNode]
    at: Edit
    """Where tests go if it holds nothing. A NUL in the text stands for them."""
    blank: str = ""
    """What is left when its tests are taken out."""
    is_doc: bool = True


def with_tests_of(path: str, product: str, tests: str) -> str:
    """`product` with the tests inside `tests`, another version of the file, in place of its own.

    Tests are matched by their owner's qualified name. Those whose owner `product` lacks are left out.
    """
    language = language_of(path)
    if language is not PYTHON and language is not RUST:
        return product
    if language is PYTHON and ">>>" not in product and ">>>" not in tests:
        return product
    ours, theirs = _slots(read_source(product, language)), _slots(read_source(tests, language))
    edits = []
    for name, slot in ours.items():
        new = _text(theirs.get(name))
        if _text(slot) == new or _tests(slot) == _tests(theirs.get(name)):
            continue
        edits += [Edit(*span(node), "") for node in slot.nodes[1:]]
        if slot.nodes:
            edits.append(Edit(*span(slot.nodes[0]), new or slot.blank))
        else:
            edits.append(slot.at._replace(text=slot.at.text.replace("\0", new)))
    return apply(product, edits)


def tests_in(path: str, text: str) -> str:
    """Only the tests inside a file, for comparing versions line by line."""
    language = language_of(path)
    if language is not PYTHON and language is not RUST:
        return ""
    return "".join(map(_tests, _slots(read_source(text, language)).values()))


def _tests(slot: _Slot | None) -> str:
    """Of documentation, only the examples: the prose around them tests nothing."""
    if not (slot and slot.nodes and slot.is_doc):
        return _text(slot)
    examples = (_doctests if is_docstring(slot.nodes[0]) else _code_blocks)(_text(slot))
    return "".join(f"| {line}\n" for example in examples for line in example.splitlines())


def _doctests(literal: str) -> list[str]:
    if ">>>" not in literal:
        return []
    import doctest  # It is slow to import, and seldom needed.

    try:
        with warnings.catch_warnings(action="ignore"):  # Of escapes that mean nothing.
            examples = doctest.DocTestParser().get_examples(ast.literal_eval(literal))
    except (SyntaxError, ValueError, TypeError):
        return [literal]  # There is no telling where its examples end.
    return [f">>> {each.source}{each.want}" for each in examples]


def _code_blocks(comments: str) -> list[str]:
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().parse(textwrap.dedent(_COMMENT_MARKS.sub("", comments)))
    return [f"```{each.info}\n{each.content}" for each in tokens if each.type in ("fence", "code_block")]


def _text(slot: _Slot | None) -> str:
    if slot is None:
        return ""
    # A comment ends its line, and a Rust item is followed by nothing that needs to share one.
    return "".join(n.text() if is_docstring(n) else n.text().rstrip("\n") + "\n" for n in slot.nodes)


def _slots(source: Source) -> dict[tuple[Name, int], _Slot]:
    """Owners of one name, such as a property's getter and setter, are told apart by their order."""
    seen: Counter[Name] = Counter()
    slots = {}
    for name, slot in _python(source) if source.language is PYTHON else _rust(source.root, ()):
        slots[name, seen[name]] = slot
        seen[name] += 1
    return slots


def _python(source: Source) -> Iterator[tuple[Name, _Slot]]:
    definitions = source.root.find_all(any=[{"kind": "function_definition"}, {"kind": "class_definition"}])
    for owner in (source.root, *definitions):
        name = tuple(filter(None, (field_text(node, "name") for node in (owner, *owner.ancestors()))))
        body = (owner.field("body") or owner).named_children()
        if first := next((node for node in body if node.kind() != "comment"), None):
            yield name, _Slot([first] if is_docstring(first) else [], source.insert_before(first, "\0"), '""')


def _rust(scope: SgNode, name: Name) -> Iterator[tuple[Name, _Slot]]:
    children, (start, end) = scope.named_children(), span(scope)
    if name:  # Inside the braces.
        start, end = start + 1, end - 1
    items = [node for node in children if not re.search("comment|attribute", node.kind())]
    tests = [part for item in items if is_rust_test(item) for part in (*reversed([*preamble(item)]), item)]
    inner = [node for node in children if node.field("inner")]
    yield (*name, "//!"), _Slot(inner, Edit(start, start, "\0"), "//! No examples.\n")
    if scope.kind() in ("source_file", "declaration_list"):
        yield (*name, "#[test]"), _Slot(tests, Edit(end, end, "\n\0"), is_doc=False)
    for item in items:
        if not is_rust_test(item):
            label = field_text(item, "name") or f"{field_text(item, 'trait')} for {field_text(item, 'type')}"
            owner, at = (*name, f"{item.kind()} {label}"), span(item)[0]
            docs = [node for node in preamble(item) if node.field("outer")][::-1]
            # A crate may deny missing docs.
            yield owner, _Slot(docs, Edit(at, at, "\0"), "/// No examples.\n")
            if (body := item.field("body")) and item.kind() != "function_item":
                yield from _rust(body, owner)
