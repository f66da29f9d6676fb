"""A card holds a task, its plan, and perhaps the ledger of a probe's findings.

It is a YAML file, or a Markdown file with front matter.
"""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from engine.errors import InputError
from engine.files.text import read_text
from engine.files.tree import MAX_BYTES, BadLine, Node, parse_tree
from engine.hook.judge import CARDS, project_around

LEDGER = "probe_ledger"

_DATA = (".yaml", ".yml", ".json")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_FENCED = re.compile(
    r"^ *(?P<fence>```+|~~~+)[^\n]*\n(?P<text>.*?)^ *(?P=fence)[`~]*[ \t]*$", re.DOTALL | re.MULTILINE
)
_LEDGER_KEY = re.compile(rf"""^[ \t{{]*["']?{LEDGER}["']? *:""", re.MULTILINE)


class Span(NamedTuple):
    start: int
    end: int


@dataclass(frozen=True)
class Card:
    path: Path
    text: str

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(path, read_text(path, MAX_BYTES))

    @property
    def is_data(self) -> bool:
        return self.path.suffix.lower() in _DATA

    @cached_property
    def head(self) -> Span:
        """Where the keys are: in all of a YAML card, or in the front matter of a Markdown one."""
        if self.is_data:
            return Span(0, len(self.text))
        found = _FRONT_MATTER.match(self.text)
        return Span(*found.span(1)) if found else Span(0, 0)

    @cached_property
    def fence(self) -> re.Match[str] | None:
        """The last fenced block that holds a ledger."""
        blocks = () if self.is_data else _FENCED.finditer(self.text, self.head.end)
        return next((block for block in reversed([*blocks]) if _LEDGER_KEY.search(block["text"])), None)

    def in_place(self, span: Span) -> str:
        """A part of the text, after enough empty lines that an error in it names the right line."""
        return "\n" * self.text.count("\n", 0, span.start) + self.text[span.start : span.end]

    def entries(self, span: Span) -> dict[str, tuple[Node, Node]]:
        try:
            root = parse_tree(self.in_place(span))
        except BadLine as fault:
            raise InputError(f"{self.path}:{fault.line}: {fault}") from None
        pairs = root.pairs if root and root.shape == "mapping" else []
        entries: dict[str, tuple[Node, Node]] = {}
        for key, value in pairs:
            if key.text in entries:
                raise InputError(f"{self.path}:{key.line}: {key.text!r} is given twice.")
            entries[key.text] = (key, value)
        return entries

    @cached_property
    def keys(self) -> dict[str, tuple[Node, Node]]:
        return self.entries(self.head)

    @cached_property
    def ledger(self) -> Node | None:
        entries = self.keys
        if LEDGER not in entries and self.fence:
            entries = self.entries(Span(*self.fence.span("text")))
        return entries[LEDGER][1] if LEDGER in entries else None

    @cached_property
    def ledger_span(self) -> Span | None:
        """From the ledger's key to the end of its last value, if it is among the keys."""
        if LEDGER not in self.keys:
            return None
        key, value = self.keys[LEDGER]
        shift = self.head.start - self.text.count("\n", 0, self.head.start)
        end = len(self.text[: value.end + shift].rstrip())
        return Span(key.start + shift, end)

    @cached_property
    def without_ledger(self) -> str:
        """The text without the ledger, so that no critic sees it and it cannot be its own evidence."""
        text = self.text
        for span in filter(None, (self.fence and self.fence.span(), self.ledger_span)):
            text = text[: span[0]] + "\n" * text.count("\n", *span) + text[span[1] :]
        return text

    @property
    def body(self) -> str:
        """A document's text below its front matter."""
        if self.is_data:
            return ""
        found = _FRONT_MATTER.match(self.without_ledger)
        return self.without_ledger[found.end() if found else 0 :].strip()

    def value(self, key: str) -> str:
        return self.keys[key][1].text.strip() if key in self.keys and not self.keys[key][1].null else ""

    @property
    def folder(self) -> Path:
        # A card that is read from a pipe has no folder of its own.
        return self.path.absolute().parent.resolve() if self.path.is_file() else Path.cwd()

    @property
    def root(self) -> Path:
        """The folder to which the card's paths are relative."""
        if repo := self.value("repo"):
            return Path(os.path.realpath(self.folder / os.path.expanduser(repo)))  # noqa: PTH111
        if self.is_data and self.folder.name != CARDS:
            return self.folder  # This is a task file, so `engine submit` would choose the same.
        here = str(Path.cwd())
        around = project_around(str(self.folder)) or project_around(here)
        return Path(around or (here if self.folder.is_relative_to(here) else self.folder))

    @property
    def plan_file(self) -> Path | None:
        """`plan` is the plan itself, unless it is the name of a file, as in a task file."""
        name = self.value("plan")
        names_file = re.fullmatch(r"\S+\.\w+|.+\.(md|txt)", name)
        return Path(os.path.realpath(self.folder / name)) if names_file else None
