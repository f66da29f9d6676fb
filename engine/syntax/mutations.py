"""The ways to mutate a line, and the choice between them."""

import re
from collections.abc import Iterator
from enum import IntEnum, auto
from itertools import takewhile
from typing import NamedTuple

from ast_grep_py import SgNode

from engine.syntax.changes import ChangedLine
from engine.syntax.source import TEXT, Edit, Source, Token, field_text, parent, span
from engine.syntax.trips import trip


def _both_ways(pairs: str) -> dict[str, str]:
    return {a: b for pair in pairs.split() for a, b in (pair.split(":"), pair.split(":")[::-1])}


_LOGIC = _both_ways("<:<= >:>= ==:!= ===:!== &&:|| and:or") | {"is": "is not", "in": "not in"}
_ARITHMETIC = _both_ways("+:- *:/ <<:>> &:|") | {"//": "*", "%": "*", "**": "*", "^": "|"}
_BOOLEANS = _both_ways("true:false True:False")
_CALLS = _both_ways(
    "min:max any:all some:every is_some:is_none is_ok:is_err floor:ceil startswith:endswith "
    "startsWith:endsWith starts_with:ends_with HasPrefix:HasSuffix"
)
_OPERATIONS = {"binary_expression", "binary_operator", "boolean_operator", "comparison_operator"}
_ARGUMENTS = {"argument_list", "arguments", "list", "array", "tuple", "set", "jsx_expression"}
_BINDINGS = re.compile("assignment|variable_declarator|keyword_argument|pair|(typed_)?default_parameter")
_LOOP = re.compile(r"(while|do|for|loop)_(statement|expression)")
_OWNER = re.compile(r"self|this|cls|super(\(\))?|[A-Z][a-z]\w*|JSON")
"""Receivers that are no stand-in for what their methods return."""
_DECLARATION = re.compile(
    r"__all__\s*[:=+]|\w+\s*:\s*(\w+\.)?TypeAlias\b"
    r"|\w+\s*=\s*(\w+\.)?(Callable|Literal|Union|Optional|TypeVar|ParamSpec|NewType)[\[(]"
)
_EXIT = re.compile(r"(return|raise|throw|break|continue|panic|unreachable|unimplemented|todo|bail)\b")


class Rank(IntEnum):
    """First what most surely compiles, and changes the result without crashing."""

    LOOP = auto()
    CONDITION = auto()
    LOGIC = auto()
    REMOVAL = auto()
    CONSTANT = auto()
    ARITHMETIC = auto()
    RETURN = auto()
    STRING = auto()
    CALL = auto()
    VALUE = auto()
    FAILURE = auto()


class Mutation(NamedTuple):
    rank: Rank
    description: str
    edits: tuple[Edit, ...]


def mutation_of(source: Source, line: ChangedLine) -> Mutation | None:
    """The best mutation, and one of what is new on the line where there is a choice."""
    if source.language.grammar == "python" and _only_declares(line.tokens[0].node):
        return None
    new = {token.start for token in line.new}

    def order(mutation: Mutation) -> tuple[bool, bool, bool, Rank]:
        start, end, _ = mutation.edits[0]
        covered = [token.start in new for token in line.tokens if start <= token.start < max(end, start + 1)]
        exact = all(covered) and mutation.rank < Rank.VALUE
        return mutation.rank != Rank.LOOP, not any(covered), not exact, mutation.rank

    found = [mutation for token in line.tokens for mutation in _mutations(source, token)]
    return _placed(source, line, min(found, key=order)) if found else _failure(source, line)


def _placed(source: Source, line: ChangedLine, mutation: Mutation) -> Mutation:
    """If the line has the replaced code more than once, the description says which one is meant."""
    start, end, _ = mutation.edits[0]
    ends = {token.start + len(token.text) for token in line.tokens}
    old = source.text[start:end]
    starts = (token.start for token in line.tokens if token.start + len(old) in ends)
    alike = [at for at in starts if old and source.text.startswith(old, at)]
    if len(alike) < 2 or start not in alike:
        return mutation
    place = f"match {alike.index(start) + 1} of {len(alike)} on the line"
    return mutation._replace(description=f"{mutation.description} ({place})")


def _only_declares(node: SgNode) -> bool:
    """A list of exported names, or a name for a type, has as little behaviour as an annotation."""
    *_, statement, _module = (node, *node.ancestors())
    return _DECLARATION.match(statement.text()) is not None


def _mutations(source: Source, token: Token) -> Iterator[Mutation]:
    yield from _of_token(source, token)
    starting = takewhile(lambda node: span(node)[0] == token.start, (token.node, *token.node.ancestors()))
    for node in starting:
        if node.is_named():
            yield from _of_condition(source, node)
            yield from _of_statement(source, node)
            yield from _of_value(source, node)


def _of_token(source: Source, token: Token) -> Iterator[Mutation]:
    node, text = token.node, token.text
    above = parent(node)
    if above.kind() == "range_pattern":  # Its ends must stay in order.
        return
    if TEXT.fullmatch(node.kind()):
        if text:
            yield Mutation(Rank.STRING, _arrow(text, f"XX{text}"), (Edit(token.start, token.start, "XX"),))
    elif above.kind() in ("not in", "is not"):
        yield _replace(Rank.LOGIC, above, above.kind().replace("not", "").strip())
    elif above.kind() in _OPERATIONS and text in _LOGIC:
        yield _replace(Rank.LOGIC, node, _LOGIC[text])
    elif (
        above.kind() in _OPERATIONS and text in ("+", "??") and source.language.grammar not in ("go", "rust")
    ):
        # Strings and lists cannot be subtracted, and `??` does not mix with other operators.
        edit = Edit(token.start, span(above)[1], "")
        yield Mutation(Rank.ARITHMETIC, f"drop {quote(source.text[edit.start : edit.end])}", (edit,))
    elif above.kind() in _OPERATIONS and text in _ARITHMETIC:
        if not re.search("[\"'`]", parent(above).text()):  # Strings can only be added.
            yield _replace(Rank.ARITHMETIC, node, _ARITHMETIC[text])
    elif text in ("!", "not") and above.kind() in ("unary_expression", "not_operator"):
        yield _replace(Rank.LOGIC, above, above.text().removeprefix(text).lstrip())
    elif text in _BOOLEANS:
        yield _replace(Rank.CONSTANT, node, _BOOLEANS[text])
    elif text in _CALLS and (above.next() or above).text().startswith("(") and node.next() is None:
        yield _replace(Rank.LOGIC, node, _CALLS[text])
    elif (number := re.match(r"(0[xob])?(\d)", text)) and (node.prev() or node).text() != ".":
        # One digit changes, so the base, the suffix and, mostly, the range stay valid.
        digit = {"0": "1", "1": "0" if number[1] else "2"}.get(number[2]) or str(int(number[2]) - 1)
        yield _replace(Rank.CONSTANT, node, text[: number.start(2)] + digit + text[number.end(2) :])
    elif above.text() in ('""', "''"):
        yield _replace(Rank.STRING, above, '"XX"' if above.text() == '""' else "'XX'")
    elif node.kind() in ("char_literal", "character_literal", "rune_literal") and text != "'X'":
        yield _replace(Rank.STRING, node, text[: text.index("'")] + "'X'")


def _of_condition(source: Source, node: SgNode) -> Iterator[Mutation]:
    whole = parent(node) if parent(node).kind() == "parenthesized_expression" else node
    owner = parent(whole)
    is_go_while = owner.kind() == "for_statement" and (whole.prev() or whole).kind() == "for"
    is_go_while &= source.language.grammar == "go" and whole.kind().endswith(("expression", "identifier"))
    if node.kind() in ("parenthesized_expression", "let_condition", "let_chain", "empty_statement"):
        return
    if (owner.field("condition") != whole and not is_go_while) or owner.kind() == "switch_expression":
        return
    if _LOOP.fullmatch(owner.kind()) or owner.kind() == "for_clause":
        yield _replace(Rank.LOOP, node, source.language.never, f"make {quote(node.text())} false")
    else:
        yield _replace(Rank.CONDITION, node, source.language.negate, f"negate {quote(node.text())}")


def _of_statement(source: Source, node: SgNode) -> Iterator[Mutation]:
    language, text, block = source.language, node.text(), parent(node)
    if node.kind() == "decorator":
        yield Mutation(Rank.CALL, f"remove {quote(text)}", (Edit(*span(node), ""),))
    exits = _EXIT.match(text) is not None
    if block.kind() not in language.blocks or not (exits or node.kind() in language.effects):
        return
    if language.grammar == "rust" and not text.endswith(";"):  # It is the value of its block.
        return
    functions = source.functions_around(node)
    inside = takewhile(lambda n: n.kind() not in language.functions, node.ancestors())
    header = next((header for n in inside if (header := _open_loop(n))), None)
    if header and not exits and _names(header) & _names(re.split(r"=|\(", text)[0]):
        # The loop's end may depend on this statement.
        yield _replace(Rank.LOOP, node, language.leave, f"leave the loop at {quote(text)}")
        return
    if exits:
        branch = next((n for n in node.ancestors() if n.kind() not in ("block", *language.blocks)), block)
        is_guard = branch.kind().startswith("if_") and not branch.field("alternative")
        removable = is_guard and not header and parent(branch).kind() in language.blocks
    elif target := re.match(r"([\w.]+)\s*(:.*)?=[^=]", text):
        # Without its first assignment, a name does not compile or only crashes.
        scope = functions[-1] if functions else source.root
        declared = re.search(rf"\b{re.escape(target[1])}\s*(:[^=;]*)?[;,]", scope.text())
        first = declared or scope.kind() == "constructor_declaration" or not functions
        removable = language.grammar == "go" or not (language.null or first)
    else:
        removable = text != "..." and not re.fullmatch(r"\w+\s*:[^=]*", text)
    if removable:
        rank = Rank.REMOVAL if functions and not exits else Rank.RETURN if functions else Rank.CALL
        yield _replace(rank, node, language.skip, f"remove {quote(text)}")


def _of_value(source: Source, node: SgNode) -> Iterator[Mutation]:
    language, above = source.language, parent(node)
    if function := _returned_from(source, node):
        declared = "".join(field_text(function, name) for name in ("result", "return_type", "type"))
        other = language.null or next((to for of, to in language.returns if re.fullmatch(of, declared)), None)
        if other and other != node.text():
            new = other.format("…") if "func(" not in other else "nil"
            yield _replace(Rank.RETURN, node, other, f"return `{new}` for {quote(node.text())}")
    if not language.null or parent(above).kind() in ("class_definition", "as_pattern_target"):
        return
    if above.kind() == "spread_element" or (_LOOP.fullmatch(above.kind()) and above.field("right") == node):
        yield _replace(Rank.CONDITION, node, "[]")
    callee = node.field("function")
    receiver = callee and callee.field("object")
    if (
        receiver
        and not _OWNER.fullmatch(name := receiver.text())
        and name.split(".")[0] not in source.imported
    ):
        call = node.text().removeprefix(receiver.text())
        yield Mutation(Rank.CALL, f"drop {quote(call)}", (Edit(*span(node), receiver.text()),))
    is_bound = _BINDINGS.fullmatch(above.kind()) and node in (above.field("right"), above.field("value"))
    is_passed = above.kind() in _ARGUMENTS and not re.search("keyword|splat|spread", node.kind())
    is_code = node.kind() in language.functions or node.text().startswith("require(")
    if (is_bound or is_passed) and not is_code:
        yield _replace(Rank.VALUE, node, "1" if node.text() == language.null else language.null)


def _returned_from(source: Source, node: SgNode) -> SgNode | None:
    above = parent(node)
    is_last = above.kind() == "block" and (node.next() or node).kind() == "}"
    is_last &= source.language.grammar == "rust" and parent(above).kind() == "function_item"
    is_last &= node.kind() not in ("expression_statement", "return_expression")
    if is_last or above.kind() in ("return_statement", "return_expression"):
        return next(reversed(source.functions_around(node)), None)
    return None


def _open_loop(node: SgNode) -> str | None:
    """The header of a loop that does not simply run through a collection."""
    if not _LOOP.fullmatch(node.kind()) or node.field("right") or node.field("pattern"):
        return None
    header = node.text().replace(field_text(node, "body"), "")
    return None if "range" in _names(header) else header


def _failure(source: Source, line: ChangedLine) -> Mutation | None:
    """The last resort shows only whether a test runs the line. A signature or a bare `else` does not run."""
    for token in line.tokens:
        functions = source.functions_around(token.node)
        body = functions[-1].field("body") if functions else None
        runs = token.node.is_named() or _EXIT.match(token.text)
        if body and runs and token.start >= span(body)[0] and (edits := trip(source, token.node)):
            start = line.tokens[0].start
            code = source.text[start : start + 400].partition("\n")[0]
            return Mutation(Rank.FAILURE, f"fail at {quote(code)}", tuple(edits))
    return None


def _replace(rank: Rank, node: SgNode, new: str, description: str | None = None) -> Mutation:
    """With a description, `new` is a template for the node's text."""
    text = new.format(node.text()) if description else new
    return Mutation(rank, description or _arrow(node.text(), new), (Edit(*span(node), text),))


def _names(code: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", code)) - {"self", "this"}


def _arrow(old: str, new: str) -> str:
    return f"{quote(old)} → {quote(new)}"


def quote(code: str) -> str:
    short = " ".join(code[:400].split()).removesuffix(";")
    return f"`{short}`" if len(short) <= 50 else f"`{short[:49]}…`"
