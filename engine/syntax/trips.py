"""Edits that make a place in a function fail when it is reached."""

from ast_grep_py import SgNode

from engine.syntax.source import Edit, Source, parent, preamble, span

_BODIES = ("body", "consequence", "alternative")


def trip(source: Source, start: SgNode) -> list[Edit]:
    """Before the statement that holds `start`, or on entering the function or branch that it heads."""
    language = source.language
    if start.kind() == "else" and parent(start).field("alternative") == start.next():
        start = start.next() or start
    # Rust works out a constant as it compiles.
    start = next((n for n in start.ancestors() if n.kind() in ("const_item", "static_item")), start)
    for node in (start, *start.ancestors()):
        if node.kind() == "decorated_definition":
            node = node.field("definition") or node
        kind, above = node.kind(), parent(node)
        if kind in language.functions and node.is_named():
            if (edits := _enter(source, node)) or language.wrap or kind != "lambda_expression":
                return edits
        elif not node.is_named() or not source.functions_around(node):
            continue
        elif node in _statements(source, above, only=node):
            return _before(source, node)
        elif kind in language.branches and (edits := _enter(source, node)):
            return edits
        if any(above.field(name) == node for name in _BODIES) and (edits := _open(source, node)):
            return edits
    return []


def _statements(source: Source, block: SgNode, only: SgNode | None = None) -> list[SgNode]:
    if block.kind() not in source.language.blocks:
        return []
    return [
        node
        for node in ([only] if only else block.named_children())
        if not (source.is_prose(node) or source.is_inert(node) or node == block.field("value"))
        and node.kind() not in ("switch_label", "case_clause", "label")
    ]


def _before(source: Source, statement: SgNode) -> list[Edit]:
    if statement.kind() == "explicit_constructor_invocation":  # Java lets nothing come before it.
        end = span(statement)[1]
        return [Edit(end, end, f" {source.language.fail}")]
    attributes = [node for node in preamble(statement) if node.kind() == "attribute_item"]
    return [source.insert_before([statement, *attributes][-1], source.language.fail)]


def _enter(source: Source, node: SgNode) -> list[Edit]:
    language = source.language
    if statements := _statements(source, node):
        return _before(source, statements[0])
    parts = [part for part in node.named_children() if not source.is_prose(part)]
    body = node.field("consequence") or node.field("body") or (parts[-1] if parts else None)
    if body is None:
        return []
    if body.kind() in language.branches and node.kind() == "else_clause":
        return _enter(source, body)
    if body.kind() in ("block", *language.blocks) or node.kind() != "switch_rule":
        edits = _open(source, body)
        is_value = node.kind() in (*language.functions, "match_arm") and body.kind() != "block"
        if edits or not (is_value and language.wrap):
            return edits
        return _around(body, language.wrap.format(language.fail, "\0"))
    return []


def _open(source: Source, body: SgNode) -> list[Edit]:
    """At the start of a block, or of a lone statement that stands for one."""
    fail = source.language.fail
    body = next((part for part in body.children() if part.kind() == "statement_list"), body)
    if statements := _statements(source, body):
        return _before(source, statements[0])
    if body.kind() in ("block", *source.language.blocks):
        inside = span(body)[0] + 1
        return [Edit(inside, inside, f" {fail} ")] if body.text().startswith("{") else []
    return _around(body, f"{{ {fail} \0 }}") if body.kind().endswith("_statement") else []


def _around(node: SgNode, code: str) -> list[Edit]:
    """Two insertions, so that other trips fit between them. A NUL in `code` stands for the node."""
    (start, end), (opening, _, closing) = span(node), code.partition("\0")
    return [Edit(start, start, opening), Edit(end, end, closing)]
