"""Reads YAML or JSON into a pydantic model.

The type of a field decides how its value is read, so `no` stays text where the model expects text.
"""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin
from unicodedata import normalize

from pydantic import BaseModel, JsonValue, ValidationError
from pydantic_core import ErrorDetails

from engine.errors import InputError
from engine.files import scalars
from engine.files.tree import QUOTE_IT, BadLine, Node, parse_tree, slip_in

M = TypeVar("M", bound=BaseModel)
Place = tuple[str | int, ...]
MAX_PROBLEMS = 10


class Document:
    """One file being read. It keeps each value's line, so that later checks can point at it too.

    `prose` names the keys that hold sentences, where a colon or a # is likely part of the text.
    """

    def __init__(self, text: str, name: str, prose: Collection[str] = ()) -> None:
        self._source = text.removeprefix("\ufeff").replace("\r\n", "\n")
        self._name = name
        self._prose = prose
        self._lines: dict[Place, int] = {(): 1}
        self._problems: list[str] = []
        self._ignored: set[Place] = set()

    def read(self, model: type[M], *, ignore: Collection[str] = ()) -> M:
        """`ignore` names top-level keys that belong to another reader."""
        self._ignored = {(name,) for name in ignore}
        try:
            root = parse_tree(self._source)
        except BadLine as fault:
            raise InputError(f"{self._name}:{fault.line}: {fault}") from None
        if root and root.shape != "mapping":
            slip = slip_in(self._source.split("\n")[root.line - 1])
            raise InputError(
                f"{self._name}:{root.line}: {slip or 'expected lines of the form `key: value`.'}"
            )
        data = self._value(root, model, ()) if root else {}
        self.finish()
        try:
            return model.model_validate(data)
        except ValidationError as error:
            for detail in error.errors():
                self.complain(detail["loc"], _cause(detail))
            raise self._refusal() from None

    def complain(self, place: Place, cause: str, line: int | None = None) -> None:
        nearest = next(place[:size] for size in range(len(place), -1, -1) if place[:size] in self._lines)
        label = "".join(f" item {part + 1}" if isinstance(part, int) else f".{part}" for part in place)
        subject = f"{label.removeprefix('.')}: " if label else ""
        self._problems.append(f"{self._name}:{line or self._lines[nearest]}: {subject}{cause}")

    def finish(self) -> None:
        """Raises one error that lists every complaint so far, if there is any."""
        if self._problems:
            raise self._refusal()

    def _refusal(self) -> InputError:
        more = len(self._problems) - MAX_PROBLEMS
        return InputError("\n".join(self._problems[:MAX_PROBLEMS] + [f"and {more} more."] * (more > 0)))

    def _value(self, node: Node, annotation: Any, place: Place) -> Any:
        self._lines.setdefault(place, node.line)
        try:
            return self._convert(node, _choose(annotation), place)
        except BadLine as fault:
            self.complain(place, str(fault), fault.line)
            return None

    def _convert(self, node: Node, kind: Any, place: Place) -> Any:
        shape = _shape(kind)
        if kind in (Any, object, JsonValue):
            return self._untyped(node, kind, place)
        if shape == "list":
            return self._list(node, next(iter(get_args(kind)), Any), place)
        if shape == "mapping":
            if node.shape == "mapping":
                return self._mapping(node, kind, place)
            if node.shape == "list":
                raise BadLine(node.line, "must be `key: value` lines, without dashes, not a list.")
            # The model may have a short form. If not, pydantic says so.
            return scalars.read_string(node, self._source, prose=False)
        if node.shape == "list":
            raise BadLine(node.line, f"must be one value, not a list. If it is text in brackets: {QUOTE_IT}")
        if node.shape == "mapping":
            return scalars.read_colon_text(node, self._source, prose=self._is_prose(place))
        if kind in (int, float):
            return scalars.read_number(node, whole=kind is int)
        if get_origin(kind) is Literal:
            return _option(node, get_args(kind))
        return scalars.read_string(node, self._source, prose=self._is_prose(place))

    def _list(self, node: Node, item: Any, place: Place) -> list[Any]:
        if node.shape == "text" and node.plain and scalars.starts_its_line(node, self._source):
            several_lines = "\n" in self._source[node.start : node.end]
            if several_lines:
                raise BadLine(node.line, "YAML would join these lines into one. Start each item with `- `.")
        values = []
        for index, child in enumerate(node.children if node.shape == "list" else [node]):
            if child.empty:
                cause = f"is empty. Remove it, or if it starts with a #: {QUOTE_IT}"
                self.complain((*place, index), cause, child.line)
            else:
                values.append(self._value(child, item, (*place, index)))
        return values

    def _mapping(self, node: Node, kind: Any, place: Place) -> dict[str, Any]:
        known, other = _keys(kind)
        values: dict[str, Any] = {}
        for name, (key, child) in _entries(node).items():
            here = (*place, name)
            self._lines[here] = key.line
            if here in self._ignored:
                continue
            if name not in known and other is None:
                slip = slip_in(self._source.split("\n")[key.line - 1])
                self.complain(place, slip or _unknown(name, known), key.line)
            elif child.null:
                scalars.check_comment(child, self._source, prose=self._is_prose(here))
                if NoneType in _members(known.get(name, other)):
                    values[name] = None
                elif other is str:  # In a mapping of texts, such as variables, the key itself counts.
                    values[name] = child.text
            else:
                values[name] = self._value(child, known.get(name, other), here)
        return values

    def _untyped(self, node: Node, kind: Any, place: Place) -> Any:
        if node.shape != "text":
            return self._convert(node, list[kind] if node.shape == "list" else dict[str, kind], place)
        if node.plain and kind is not object:
            with suppress(ValueError):
                # Only where nothing is lost: 1.10 stays text, unless it is to be sent as JSON.
                if json.dumps(value := json.loads(node.text.lower())) == node.text or kind is JsonValue:
                    return value
        return scalars.read_string(node, self._source, prose=self._is_prose(place))

    def _is_prose(self, place: Place) -> bool:
        return next((part for part in reversed(place) if isinstance(part, str)), None) in self._prose


def _entries(node: Node) -> dict[str, tuple[Node, Node]]:
    own: dict[str, tuple[Node, Node]] = {}
    merged: dict[str, tuple[Node, Node]] = {}
    for key, value in node.pairs:
        if key.shape != "text":
            raise BadLine(key.line, "a key must be a word, not a list or a mapping.")
        if key.text in own:
            first = own[key.text][0].line
            raise BadLine(key.line, f"{scalars.shown(key.text)} is given twice, first on line {first}.")
        sources = value.children if value.shape == "list" else [value]
        if key.text == "<<" and all(source.shape == "mapping" for source in sources):
            for source in sources:
                merged = _entries(source) | merged
        elif key.text != "$schema":  # How a JSON file names its schema for editors.
            own[key.text] = (key, value)
    return merged | own


def _members(annotation: Any) -> list[Any]:
    origin = get_origin(annotation)
    if origin is Annotated:
        return _members(get_args(annotation)[0])
    if origin in (Union, UnionType):
        return [member for argument in get_args(annotation) for member in _members(argument)]
    return [annotation]


def _is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def _shape(kind: Any) -> str:
    base = get_origin(kind) or kind
    if base in (list, tuple, set, frozenset, Sequence):
        return "list"
    return "mapping" if base in (dict, Mapping) or _is_model(kind) else "text"


def _choose(annotation: Any) -> Any:
    """Which member of a true union is meant is left to pydantic, which gets every value in it as text."""
    members = [member for member in _members(annotation) if member is not NoneType]
    return members[0] if len(members) == 1 else object


def _keys(kind: Any) -> tuple[dict[str, Any], Any]:
    """The type under each known key, and the type under any other: None if there may be no other."""
    if _is_model(kind):
        kind.model_rebuild()
        return {name: field.annotation for name, field in kind.model_fields.items()}, None
    key, value = get_args(kind) or (str, Any)
    return (dict.fromkeys(get_args(key), value), None) if get_origin(key) is Literal else ({}, value)


def _option(node: Node, options: tuple[Any, ...]) -> Any:
    by_text = {str(option).lower(): option for option in options}
    typed = normalize("NFKC", node.text).strip().lower()
    if typed not in by_text:
        choices = " or ".join(map(str, options))
        raise BadLine(
            node.line, f"must be {choices}, not {scalars.shown(node.text)}.{suggest(typed, by_text)}"
        )
    return by_text[typed]


def suggest(word: str, valid: Iterable[str]) -> str:
    close = get_close_matches(word[:100].lower(), list(valid), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def _unknown(name: str, known: Mapping[str, Any]) -> str:
    cause = f"unknown key {scalars.shown(name)}."
    for parent, annotation in known.items():
        if any(_shape(kind) == "mapping" and name in _keys(kind)[0] for kind in _members(annotation)):
            return f"{cause} It belongs under {parent!r}, indented."
    if name.isdigit():
        return f"{cause} Between braces a comma ends the value: write numbers without one."
    return cause + (suggest(name, known) or f" The keys here are {', '.join(known)}.")


def _cause(detail: ErrorDetails) -> str:
    if detail["type"] == "missing":
        return "is required."
    if detail["type"] == "bool_parsing":
        return f"must be true or false, not {scalars.shown(detail['input'])}."
    if detail["type"] in ("model_type", "dict_type"):
        return "must be `key: value` lines, indented below it."
    return detail["msg"].removeprefix("Value error, ").replace("Input should", "must").rstrip(".") + "."
