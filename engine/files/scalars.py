"""Single values: reading what the user meant, or refusing where YAML would quietly read something else."""

import re
from decimal import Decimal

from engine.files.tree import QUOTE_IT, BadLine, Node

_NUMBER = re.compile(r"[+-]?(\d+(_\d+)*(\.\d*)?|\.\d+)([eE][+-]?\d{1,2})?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([, \u00a0\u202f']\d{3})+")
_COMMENT = re.compile(r"([ \t]+)#(.*)")


def read_number(node: Node, *, whole: bool) -> int | float:
    text = node.text.strip()
    if whole and _GROUPED.fullmatch(text):
        text = re.sub(r"\D", "", text)
    if len(text) > 40 or not _NUMBER.fullmatch(text):
        raise BadLine(node.line, f"must be a plain number such as 30, not {shown(text)}.")
    number = Decimal(text)
    if not whole:
        return float(number)
    # Much of the world writes four hundred thousand as 400.000.
    if number != int(number) or re.fullmatch(r"\d{1,3}\.\d{3}", text):
        raise BadLine(node.line, f"must be a whole number, without a point, not {shown(text)}.")
    return int(number)


def read_string(node: Node, source: str, *, prose: bool) -> str:
    """`prose` is text in sentences, as opposed to a command, a path or a name."""
    typed = source[node.start : node.end]
    if re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", node.text):
        raise BadLine(node.line, "has a backslash escape that gives a control character. Use single quotes.")
    if node.plain:
        check_comment(node, source, prose=prose)
        if re.search(r"\n\s*- ", typed) and (not prose or _is_item(node, source)):
            raise BadLine(node.line, "runs on into a list item below it. Line the dashes up, under a key.")
        if not prose and re.match(r"[“”‘’„]", node.text):
            raise BadLine(node.line, "starts with a curly quote, which YAML keeps. Use straight quotes.")
        if not prose and re.search(r"[\u00a0\u200b]", node.text.strip()):
            raise BadLine(
                node.line, "has a no-break or zero-width space, as text from a web page does. Retype it."
            )
    return node.text.strip()


def check_comment(node: Node, source: str, *, prose: bool) -> None:
    """Refuse a # that is more likely part of the text than the start of a comment."""
    text = source[node.start : node.end].strip()
    comment = _COMMENT.match(source, node.end)
    if comment is None:
        cut = prose and bool(text) and bool(re.match(r"[ \t]*\n[ \t]+#\d", source[node.end : node.end + 200]))
    else:
        gap, rest = comment.groups()
        close, glued = gap == " ", bool(rest[:1].strip())
        if not text:
            cut = prose and glued
        elif prose:
            ended = text.endswith(tuple(".!?。！？"))
            cut = rest[:1].isdigit() or (close and (glued or not ended))
        else:
            inside_quotes = any(text.count(quote) % 2 and quote in rest for quote in "'\"")
            cut = inside_quotes or (close and glued and " " in text)
    if cut:
        remedy = f"{QUOTE_IT} If it is a comment, move it to a line of its own."
        raise BadLine(node.line, f"would be cut short at the #, which starts a comment. {remedy}")


def read_colon_text(node: Node, source: str, *, prose: bool) -> str:
    """`- Refunds: never twice` is a mapping to YAML. Where text is wanted, it is the text as typed."""
    if node.plain and len(node.children) == 2:
        key, value = node.children
        typed = source[node.start : node.end]
        one_run = "\n" not in typed or (value.shape == "text" and value.plain and value.line == key.line)
        # `run: make` is more likely another tool's syntax than a command.
        if one_run and node.start < node.end and (prose or " " in key.text):
            text = re.sub(r"\s*\n\s*", " ", typed)
            whole = Node("text", node.line, node.start, node.end, plain=True, text=text)
            return read_string(whole, source, prose=prose)
    raise BadLine(node.line, f"must be text, but YAML reads keys here, from a colon or braces. {QUOTE_IT}")


def starts_its_line(node: Node, source: str) -> bool:
    return not _before(node, source)


def _is_item(node: Node, source: str) -> bool:
    return _before(node, source) == "-"


def _before(node: Node, source: str) -> str:
    return source[source.rfind("\n", 0, node.start) + 1 : node.start].strip()


def shown(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:40] + "…")
