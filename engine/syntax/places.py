"""The lines of a change that can run, and the names that it takes away.

`before` is None for a new file. Texts have LF line ends.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from engine.syntax.changes import changes, function_that_lost, hunks, lines_of
from engine.syntax.source import Source, Token, parse

_WORD = re.compile(r"[^\W\d]\w*")
_CALLED = re.compile(r"([^\W\d]\w*)\s*\(")
_IMPLICIT = re.compile(r"__\w+__|constructor")
"""Members that callers reach by the name of their class."""
_PARAMETER_LISTS = ("parameters", "formal_parameters", "parameter_list", "lambda_parameters")
_BINDINGS = ("assignment", "assignment_expression")

QualifiedName = tuple[str, ...]


class CodeLine(NamedTuple):
    line: int
    is_new: bool
    """Whether it lies in a function or a definition that the old file lacks."""
    function: int | None = None
    """The first line of the outermost function around it."""


class CodeChange(NamedTuple):
    lines: list[CodeLine]
    """Code that was deleted from a function is represented by that function's heading."""
    beyond_lines: bool
    """Whether something else changes too, such as an import or a definition that is deleted whole."""


def code_change(path: str, before: str | None, after: str) -> CodeChange | None:
    """None for a language that has no grammar here, or a file that does not parse."""
    old, new = parse(path, before or "", like=after), parse(path, after)
    if not (old and new):
        return None
    if old.shape == new.shape:
        return CodeChange([], beyond_lines=False)
    changed, deletions = changes(old, new)
    known = {_qualified_name(node) for node in _definitions(old)}
    wholly_new = {line.tokens[0].line for line in changed if line.new == line.tokens and not line.moved}
    found = {
        line.tokens[0].line: _code_line(new, line.new[0], known, wholly_new)
        for line in changed
        if any(re.search(r"[^)\]}]", token.text) for token in line.new)
    }
    beyond_lines = not found or old.imported != new.imported
    for deletion in deletions:
        if pair := function_that_lost(old, new, deletion):
            heading = _first_line(pair[1])
            found.setdefault(heading - 1, CodeLine(heading, is_new=False, function=heading))
        else:
            beyond_lines = True
    return CodeChange(sorted(found.values()), beyond_lines)


def changed_text_lines(before: str, after: str) -> list[int]:
    """For any other file: the lines that are not blank. A deletion is represented by the line below it."""
    old, new = lines_of(before), lines_of(after)
    found: set[int] = set()
    for gone, come in hunks(old, new):
        if "".join(old[gone]).split() == "".join(new[come]).split() and gone.start == gone.stop:
            continue
        added = [index + 1 for index in range(come.start, come.stop) if new[index].strip()]
        found.update(added or [max(1, min(come.start + 1, len(new)))])
    return sorted(found)


def removed_names(path: str, before: str, after: str | None) -> set[str]:
    """What the old file defined for its callers, and the new one does not so much as mention."""
    old, new = parse(path, before), parse(path, after or "", like=before)
    if not (old and new):
        return set(_CALLED.findall(before)) - set(_WORD.findall(after or ""))
    mentioned = {word for text in new.shape for word in _WORD.findall(text)}
    defined = {name[-1] for node in _definitions(old) if (name := _qualified_name(node))}
    return (
        {*defined, *_parameters(old), *_attributes(old), *old.imported} - mentioned - {"from", "import", "as"}
    )


def changed_names(path: str, before: str, after: str) -> list[str] | None:
    """The names by which callers reach the definitions that are edited, added or removed.

    None for a language that has no grammar here, or a file that does not parse.
    """
    old, new = parse(path, before, like=after), parse(path, after, like=before)
    if not (old and new):
        return None
    was, now = ({_qualified_name(node): node.text() for node in _definitions(side)} for side in (old, new))
    differing = [name for name in was | now if was.get(name) != now.get(name)]
    # A class differs whenever one of its members does, and the member says more.
    holders = {name[:depth] for name in differing for depth in range(1, len(name))}
    innermost = (name for name in differing if name not in holders)
    called = (
        next((part for part in reversed(name) if not _IMPLICIT.fullmatch(part)), "") for name in innermost
    )
    return list(dict.fromkeys(filter(_WORD.fullmatch, called)))


def removed_functions(path: str, before: str, after: str | None) -> set[str]:
    """Those of the removed names that the old file itself defined as functions or methods."""
    old = parse(path, before)
    functions = (node for node in _definitions(old) if node.kind() in old.language.functions) if old else ()
    return {name for node in functions if (name := _own_name(node))} & removed_names(path, before, after)


def _code_line(source: Source, token: Token, known: set[QualifiedName], wholly_new: set[int]) -> CodeLine:
    functions = source.functions_around(token.node)
    function = _first_line(functions[0]) if functions else None
    holders = [node for node in token.node.ancestors() if not source.functions_around(node)]
    decorated = next((node for node in holders if node.kind() == "decorated_definition"), None)
    holders[:0] = filter(None, [decorated and decorated.field("definition")] if not functions else [])
    if named := next((node for node in holders if _own_name(node)), None):
        return CodeLine(token.line + 1, _qualified_name(named) not in known, function)
    # A statement with no name, such as a call that registers a handler, is new if it begins on a new line.
    statement = holders[-2] if len(holders) > 1 else token.node
    return CodeLine(token.line + 1, statement.range().start.line in wholly_new, function)


def _definitions(source: Source) -> Iterator[SgNode]:
    """The named nodes outside functions: functions themselves, classes, methods, variables and types."""
    stack = [source.root]
    while stack:
        node = stack.pop()
        if _own_name(node):
            yield node
        if node.kind() not in source.language.functions:
            stack += node.named_children()


def _own_name(node: SgNode) -> str | None:
    if node.kind() in ("keyword_argument", "method_invocation", "import_from_statement", "import_statement"):
        return None
    name = node.field("left") if node.kind() in _BINDINGS else node.field("name")
    return name.text().rpartition(".")[2] if name else None


def _qualified_name(node: SgNode) -> QualifiedName:
    return tuple(name for each in (*reversed(node.ancestors()), node) if (name := _own_name(each)))


def _parameters(source: Source) -> Iterator[str]:
    for token in source.tokens:
        if token.node.kind() == "identifier" and (above := token.node.parent()):
            is_named_here = above.kind().endswith("parameter") and above.children()[0] == token.node
            if above.kind() in _PARAMETER_LISTS or is_named_here:
                yield token.text


def _attributes(source: Source) -> list[str]:
    return re.findall(r"\b(?:self|this)\.(\w+) *(?::[^=\n]+)?=[^=]", source.text)


def _first_line(node: SgNode) -> int:
    return node.range().start.line + 1
