"""A change to one file, as the rules read it."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from engine.core.code.plan import Locator

_PROSE = re.compile(r"\.(md|rst|adoc|txt)$|(^|/)(README|CHANGE(S|LOG)|NEWS|LICENSE)$", re.IGNORECASE)
_MOST_LINES = 5000
"""Matching takes up to quadratic time, and lock files are long."""


class FileChange(NamedTuple):
    path: str
    removed: tuple[str, ...]
    added: tuple[str, ...]
    places: tuple[Locator, ...]
    """Where the change is, in the file as it is now."""
    deleted: bool

    @property
    def is_prose(self) -> bool:
        return is_prose(self.path)


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path))


def compare(path: str, before: str | None, after: str | None) -> FileChange:
    """None stands for a file that is not there."""
    old, new = (before or "").splitlines(), (after or "").splitlines()
    edits = _edits(old, new)
    return FileChange(
        path=path,
        removed=tuple(line for start, end, _, _ in edits for line in old[start:end]),
        added=tuple(line for _, _, start, end in edits for line in new[start:end]),
        places=tuple(
            Locator(path=path, start=start + 1, end=end) for _, _, start, end in edits if end > start
        ),
        deleted=after is None,
    )


def _edits(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    """The ranges of old lines, each with the range of new ones that takes its place."""
    head, tail = shared_ends(old, new)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > _MOST_LINES:
        return [(head, head + len(old), head, head + len(new))]
    edits = SequenceMatcher(None, old, new).get_opcodes()
    return [(head + a, head + b, head + c, head + d) for kind, a, b, c, d in edits if kind != "equal"]


def shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items the two have in common at the start, and then at the end."""

    def shared(one: Sequence[str], other: Sequence[str]) -> int:
        differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
        return next(differing, min(len(one), len(other)))

    head = shared(old, new)
    return head, shared(old[head:][::-1], new[head:][::-1])
