"""Where a probe must stand in JavaScript or TypeScript to show that a line has run."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from ast_grep_py import SgNode

from engine.syntax.languages import Language
from engine.syntax.source import Source, parent, read_source

Form = Literal["top", "statement", "lone", "expression"]
"""A probe stands at the top of the file, or before a statement of a block. A lone statement, such as the
body of an `if` without braces, is wrapped together with its probe, and so is an arrow function's expression.
"""

_CLOSERS = (")", "]", "}")
_CLAUSES = ("else_clause", "catch_clause", "finally_clause", "switch_default")
_DECLARATIONS = ("export_statement", "lexical_declaration", "variable_declaration", "variable_declarator")


class Probe(NamedTuple):
    form: Form
    start: tuple[int, int]
    """A line and a column, from 0. Columns count UTF-16 units, as JavaScript and its source maps do."""
    end: tuple[int, int]
    slots: list[int]
    at_load: bool
    """It is in no function."""


class _Site(NamedTuple):
    form: Form
    node: SgNode


def find_probes(text: str, language: Language, slots: Mapping[int, int], loaded_slot: int) -> list[Probe]:
    """`slots` has a number for each line to watch. A file that does not parse gets no probes."""
    source = read_source(text, language)
    first = _first_statement(source, source.root)
    if source.broken or first is None:
        return []
    top = _Site("top", first)
    token_lines = [token.line + 1 for token in source.tokens]
    sites = {top: [loaded_slot]}
    for line, slot in slots.items():
        start, end = bisect_left(token_lines, line), bisect_left(token_lines, line + 1)
        # A line without code, such as a comment or a type, goes with the code that follows it.
        nodes = [token.node for token in source.tokens[start : max(end, start + 1)]]
        for site in set(_sites_of_line(source, line, nodes, top)):
            sites.setdefault(site, []).append(slot)
    lines = text.split("\n")
    return [_probe(source, lines, site, found) for site, found in sites.items()]


def _sites_of_line(source: Source, line: int, tokens: list[SgNode], top: _Site) -> Iterator[_Site]:
    outermost = [tokens[0], *tokens[0].ancestors()][-2] if tokens else None
    if outermost is None or outermost.range().start.line >= line:
        yield top
        return
    first = next((token for token in tokens if token.kind() not in _CLOSERS), tokens[0])
    yield _site_of(source, first) or top
    # A function is often made while its module loads, and called by a test much later.
    for token in tokens:
        around = parent(token)
        function = parent(around) if around.kind() == "formal_parameters" else around
        if function.kind() in source.language.functions and (site := _entry(source, function)):
            yield site


def _site_of(source: Source, token: SgNode) -> _Site | None:
    """None for code at the top level of the file."""
    for node in (token, *token.ancestors()):
        kind, above = node.kind(), parent(node)
        if not node.is_named() or kind == "program":
            continue
        declared = _declared(node)
        if declared.kind() in source.language.functions or kind in _CLAUSES:
            if site := _entry(source, declared):
                return site
        elif source.is_inert(declared) or _is_directive(node) or above.kind() == "program":
            continue
        elif above.kind() in source.language.blocks and node != above.field("value"):
            return _Site("statement", node)
        elif _is_lone(node):
            return _Site("lone", node)
    return None


def _declared(node: SgNode) -> SgNode:
    """The function in `export const f = () => {}`. Any other node stands for itself."""
    inner = node
    while inner.kind() in _DECLARATIONS:
        parts = inner.named_children()
        value = inner.field("declaration") or inner.field("value") or (parts[0] if len(parts) == 1 else None)
        if value is None:
            return node
        inner = value
    return inner


def _entry(source: Source, node: SgNode) -> _Site | None:
    """The start of a function or of a branch."""
    if node.kind() == "switch_default":
        statement = _first_statement(source, node)
        return _Site("statement", statement) if statement else None
    body = node.named_children()[-1] if node.kind() == "else_clause" else node.field("body")
    if body is None:
        return None
    if body.kind() == "statement_block":
        return _Site("statement", _first_statement(source, body) or body.children()[-1])
    return _Site("lone" if node.kind() == "else_clause" else "expression", body)


def _first_statement(source: Source, block: SgNode) -> SgNode | None:
    for node in block.named_children():
        if not (node.kind().endswith("comment") or node.kind() == "hash_bang_line" or _is_directive(node)):
            return node
    return None


def _is_directive(node: SgNode) -> bool:
    """Such as "use strict", which counts only if nothing comes before it."""
    return node.kind() == "expression_statement" and node.children()[0].kind() == "string"


def _is_lone(node: SgNode) -> bool:
    above = parent(node)
    is_body = node in (above.field("body"), above.field("consequence"))
    return is_body and node.kind().endswith("_statement") and above.kind() != "labeled_statement"


def _last_token(node: SgNode) -> SgNode:
    """The parser counts a comment after a statement that has no semicolon as a part of it."""
    while parts := [part for part in node.children() if part.kind() != "comment" and part.text()]:
        node = parts[-1]
    return node


def _probe(source: Source, lines: list[str], site: _Site, slots: list[int]) -> Probe:
    def position(line: int, column: int) -> tuple[int, int]:
        return line, len(lines[line][:column].encode("utf-16-le", errors="replace")) // 2

    # A hint to the coverage tool must stay next to the statement that it is about.
    before = site.node.prev()
    is_hint = before and before.kind() == "comment" and "istanbul ignore" in before.text()
    is_hint = is_hint and before and "ignore file" not in before.text()
    start, end = (
        (before if before and is_hint else site.node).range().start,
        _last_token(site.node).range().end,
    )
    at_load = not source.functions_around(site.node)
    return Probe(
        site.form, position(start.line, start.column), position(end.line, end.column), slots, at_load
    )
