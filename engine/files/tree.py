"""YAML or JSON as a tree of text that remembers its place. No type is guessed here."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 20
MAX_VALUES = 10_000

QUOTE_IT = "Put the whole text in single quotes."


class BadLine(Exception):
    """What is wrong at one line. It never quotes the line, which may hold a key."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


@dataclass
class Node:
    shape: Literal["text", "list", "mapping"]
    line: int
    start: int
    end: int
    plain: bool
    """Text without quotes, or a collection without brackets."""
    text: str = ""
    children: list["Node"] = field(default_factory=list)
    """A list's items, or a mapping's keys and values in turn."""
    values: int = 1
    characters: int = 0
    depth: int = 0
    """These three measure the node with its aliases expanded."""

    @property
    def pairs(self) -> list[tuple["Node", "Node"]]:
        return list(zip(self.children[::2], self.children[1::2], strict=True))

    @property
    def empty(self) -> bool:
        return self.null and not self.text

    @property
    def null(self) -> bool:
        return self.shape == "text" and self.plain and self.text in ("", "~", "null", "Null", "NULL")


def parse_tree(text: str) -> Node | None:
    """None for a file with nothing in it but comments."""
    if len(text) > MAX_BYTES:
        raise BadLine(1, f"the document is over the limit of {MAX_BYTES // 1024} KiB.")
    try:
        with warnings.catch_warnings(action="ignore"):
            documents = [root for root in _build(YAML(typ="base", pure=True).parse(text)) if not root.null]
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise BadLine(line, f"there is a control character here (U+{error.character:04X}).") from None
    except MarkedYAMLError as error:
        raise _explain(error, text) from None
    except (AssertionError, ValueError, OverflowError):
        # ruamel.yaml raises these for an unknown %YAML version and for an escape beyond Unicode.
        raise BadLine(1, "the document has a %YAML line or a \\U escape that cannot be read.") from None
    if len(documents) > 1:
        raise BadLine(documents[1].line, "a second document starts here, after ---. A file holds one.")
    return documents[0] if documents else None


def _build(stream: Iterable[Any]) -> list[Node]:
    """Works on the parser's events, so that a limit stops the parser before it has done the work.

    ruamel.yaml's composer would read the whole document first, and leaves no trace of a lone `!`.
    """
    roots: list[Node] = []
    unfinished: list[tuple[Node, str | None]] = []
    anchors: dict[str, Node] = {}
    values = characters = 0
    for event in stream:
        line = event.start_mark.line + 1
        if isinstance(event, events.CollectionEndEvent):
            node, anchor = unfinished.pop()
            node.end = node.children[-1].end if node.plain else event.end_mark.index
        elif isinstance(event, events.NodeEvent):
            alias = isinstance(event, events.AliasEvent)
            node = _aliased(event, anchors) if alias else _node(event)
            anchor = None if alias else event.anchor
            values, characters = values + node.values, characters + node.characters
            if values > MAX_VALUES or characters > 4 * MAX_BYTES:
                limit = f"{MAX_VALUES:,} values or {4 * MAX_BYTES // 2**20} MiB of text"
                raise BadLine(line, f"the document is over the limit of {limit}, with its aliases expanded.")
            if len(unfinished) + node.depth > MAX_DEPTH:
                raise BadLine(line, f"the nesting is over the limit of {MAX_DEPTH} levels.")
            if isinstance(event, events.CollectionStartEvent):
                unfinished.append((node, anchor))
                continue
        else:
            continue
        if anchor:
            anchors[anchor] = node
        if unfinished:
            _adopt(unfinished[-1][0], node)
        else:
            roots.append(node)
    return roots


def _node(event: Any) -> Node:
    place = (event.start_mark.line + 1, event.start_mark.index, event.end_mark.index)
    tag = str(event.tag or "")
    if tag and not re.fullmatch(r"tag:yaml\.org,2002:(str|int|float|bool|null|seq|map)", tag):
        raise BadLine(place[0], f"YAML takes a leading ! for a tag, and would drop it. {QUOTE_IT}")
    if isinstance(event, events.ScalarEvent):
        # JSON writes a character beyond U+FFFF as two escapes.
        text = event.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return Node("text", *place, plain=not event.style, text=text, characters=len(text))
    shape: Literal["list", "mapping"] = "list" if isinstance(event, events.SequenceStartEvent) else "mapping"
    return Node(shape, *place, plain=not event.flow_style, depth=1)


def _aliased(event: Any, anchors: dict[str, Node]) -> Node:
    if event.anchor not in anchors:
        cause = f"YAML takes a leading * for an alias, and none has this name. {QUOTE_IT}"
        raise BadLine(event.start_mark.line + 1, cause)
    return replace(anchors[event.anchor])


def _adopt(parent: Node, child: Node) -> None:
    if child.empty and parent.shape == "mapping":
        # The parser places an empty value at whatever follows it.
        key = parent.children[-1] if len(parent.children) % 2 else child
        child.line, child.start, child.end = key.line, key.end + 1, key.end + 1
    parent.children.append(child)
    parent.values += child.values
    parent.characters += child.characters
    parent.depth = max(parent.depth, child.depth + 1)


# What a line looks like when it holds a common slip, and what to say about it.
_SLIPS = (
    (r"^ *\t|^[ -]*[\w-]*:?\t", "YAML does not allow a tab here. Use spaces."),
    (r"^[ -]*(\w+:)?[\u00a0\u3000]", "this line has a no-break or full-width space. Use ordinary spaces."),
    (r"^\s*[a-z_]+：", "this line has a full-width colon. Type : and a space."),
    (r"^\s*[a-z_]+:[^\s/]", "the colon after a key needs a space after it."),
    (r"^\s*[a-z_]+\s*=", "a key is followed by a colon, not by =."),
    (r"^(<{7}|={7}|>{7})", "a merge conflict is still marked here."),
    (r"^```", "this line is a Markdown fence. Remove it."),
)


def slip_in(line: str) -> str | None:
    return next((cause for pattern, cause in _SLIPS if re.search(pattern, line)), None)


def _explain(error: MarkedYAMLError, text: str) -> BadLine:
    lines = text.split("\n")
    problem, context = error.problem or "", error.context or ""
    here = min((error.problem_mark or error.context_mark).line, len(lines) - 1)
    opened = error.context_mark.line if error.context_mark else here
    unclosed = "quoted scalar" in context and "escape" not in problem
    if unclosed or "simple key" in context or ("flow" in context and "stream end" in problem):
        here = opened
    # A line that is not a key runs on into the next, which is where the parser notices.
    for number in (here, here - 1) if "mapping values" in problem and here else (here,):
        if cause := slip_in(lines[number]):
            return BadLine(number + 1, cause)
    if unclosed:
        cause = "the quote that opens here is never closed."
    elif "escape" in problem:
        cause = "a backslash between double quotes starts an escape. Use single quotes."
    elif "simple key" in context:
        cause = "expected `key: value`. Indent the line if it continues the one above."
    elif "mapping values" in problem:
        cause = f"a colon and a space start a key. Check the indentation, if this is one. If not: {QUOTE_IT}"
    elif "flow" in context:
        here, cause = (
            opened,
            f"the brackets that open here do not close as a list or mapping. If this is text: {QUOTE_IT}",
        )
    elif "cannot start any token" in problem or "alias" in context or "block scalar" in context:
        cause = f"the value starts with a character that means something to YAML. {QUOTE_IT}"
    else:
        cause = (
            f"this line does not fit those above. Check its indentation and quotes. If it is text: {QUOTE_IT}"
        )
    return BadLine(here + 1, cause)
