"""A parsed file: its tokens, its shape apart from comments and layout, and edits to its text."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from ast_grep_py import SgNode, SgRoot

from engine.syntax.languages import PYTHON, RUST, Language, language_of

TEXT = re.compile(r".*(string|literal)_(content|fragment)|regex_pattern|jsx_text")
"""The kinds of node that hold the characters of a literal."""
_DIRECTIVE = re.compile(r"//go:|#!")
_TEST_ATTRIBUTE = re.compile(r"#\[\s*((\w+::)*(rs)?test\b|cfg\(\s*(all\(([^()]*,)?\s*)?test\s*[,)])")


class Token(NamedTuple):
    text: str
    line: int
    """Counted from 0."""
    start: int
    node: SgNode


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Source:
    def __init__(self, text: str, language: Language) -> None:
        self.text, self.language = text, language
        self.root = SgRoot(text, language.grammar).root()
        self.broken = self.root.kind() == "ERROR"
        self.shape: list[str] = []
        """Equal for two files that differ only in comments, docstrings and layout."""
        self.tokens: list[Token] = []
        """Of the product's code alone, without imports, types and tests."""
        self.imported: set[str] = set()
        """The words of its imports."""
        self._read()

    def _read(self) -> None:
        # A stack, since a long chain of operators nests deeper than Python may recurse.
        stack: list[tuple[SgNode | None, bool]] = [(node, False) for node in self.root.children()[::-1]]
        while stack:
            node, inert = stack.pop()
            if node is None:
                self.shape.append("end")
                continue
            kind = node.kind()
            if self.is_prose(node) or _is_optional(node):
                continue
            inert = inert or self.is_inert(node)
            if kind in ("import_statement", "import_from_statement"):
                self.imported.update(re.findall(r"\w+", node.text()))
            # The characters of a format, as in f"{price:.2f}", belong to none of its children.
            children = [] if TEXT.fullmatch(kind) or kind == "format_specifier" else node.children()
            # The parser stands an empty token in for one that it misses.
            self.broken |= kind == "ERROR" or not (children or node.text() or TEXT.fullmatch(kind))
            if kind == "parenthesized_expression":
                stack += [(child, inert) for child in reversed(children)]
            elif children:
                self.shape.append(kind)
                stack += [(None, inert), *((child, inert) for child in reversed(children))]
            elif node.text():
                self._read_leaf(node, inert or kind.endswith("comment"))

    def _read_leaf(self, node: SgNode, inert: bool) -> None:
        kind, start = node.kind(), node.range().start
        at = start.index
        for line, text in enumerate(node.text().split("\n"), start.line):
            plain = text.replace("'", '"') if kind in ("'", "string_start", "string_end") else text
            plain = plain.strip() if kind == "jsx_text" else plain
            if plain or kind != "jsx_text":
                if kind not in ("(", ")") or parent(node).kind() != "parenthesized_expression":
                    self.shape.append(plain)
                if not inert and kind not in (",", ";"):
                    self.tokens.append(Token(plain, line, at, node))
            at += len(text) + 1

    def is_prose(self, node: SgNode) -> bool:
        if node.kind().endswith("comment"):
            return not _DIRECTIVE.match(node.text())
        return self.language is PYTHON and is_docstring(node)

    def is_inert(self, node: SgNode) -> bool:
        kind = node.kind()
        if kind in (":", "->"):
            following = node.next()
            return following is not None and following.kind() == "type"
        if self.language is RUST:
            return kind in RUST.inert or (kind.endswith("_item") and is_rust_test(node))
        is_vitest = kind == "if_statement" and field_text(node, "condition") == "(import.meta.vitest)"
        return is_vitest or (kind in self.language.inert and node.is_named())

    def functions_around(self, node: SgNode) -> list[SgNode]:
        """Outermost first."""
        return [n for n in reversed(node.ancestors()) if n.kind() in self.language.functions]

    def insert_before(self, statement: SgNode, code: str) -> Edit:
        start = span(statement)[0]
        indent = self.text[self.text.rfind("\n", 0, start) + 1 : start]
        if self.language is not PYTHON:
            return Edit(start, start, f"{code} ")
        return Edit(start, start, f"{code}; " if indent.strip("\ufeff \t") else f"{code}\n{indent}")


def parse(path: str, text: str, like: str = "") -> Source | None:
    """None for an unknown language, or a file that does not parse.

    A script's first line may name its language. An empty text is taken for the language of the one `like` it.
    """
    language = language_of(path, text or like)
    source = language and read_source(text, language)
    return source if source and not source.broken else None


@lru_cache(maxsize=32)
def read_source(text: str, language: Language) -> Source:
    """One review asks many questions of the same files, and reading a large one takes a tenth of a second."""
    return Source(text, language)


def _is_optional(node: SgNode) -> bool:
    """Punctuation that a formatter may add or drop."""
    kind = node.kind()
    if kind == ";":
        return node.next() is None and parent(node).kind() != "empty_statement"
    if kind == ",":
        before, after = node.prev(), node.next()
        while after and after.kind().endswith("comment"):
            after = after.next()
        closes = after is not None and after.kind() in (")", "]", "}")
        is_hole = before is not None and before.kind() in (",", "[")
        return closes and not is_hole and parent(node).kind() != "subscript"
    return kind == "line_continuation"


def is_docstring(node: SgNode) -> bool:
    if node.kind() != "expression_statement":
        return False
    return [n.kind() for n in node.children()] == ["string"] and not node.find(kind="interpolation")


def preamble(node: SgNode) -> Iterator[SgNode]:
    """The attributes and comments above a Rust item, nearest first."""
    above = node.prev()
    while above and above.kind() in ("attribute_item", "line_comment", "block_comment"):
        if above.field("inner"):
            return
        yield above
        above = above.prev()


def is_rust_test(node: SgNode) -> bool:
    return node.kind() != "attribute_item" and any(_TEST_ATTRIBUTE.match(n.text()) for n in preamble(node))


def parent(node: SgNode) -> SgNode:
    return node.parent() or node


def field_text(node: SgNode, name: str) -> str:
    field = node.field(name)
    return field.text() if field else ""


def span(node: SgNode) -> tuple[int, int]:
    where = node.range()
    return where.start.index, where.end.index


def apply(text: str, edits: Iterable[Edit]) -> str:
    """An edit that starts inside an earlier one is left out."""
    parts, at = [], 0
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        if edit.start >= at:
            parts += [text[at : edit.start], edit.text]
            at = edit.end
    return "".join(parts) + text[at:]
