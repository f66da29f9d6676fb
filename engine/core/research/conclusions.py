"""What a memory holds. The JSON is the stored format: add fields only with defaults."""

import unicodedata
from typing import Literal

from engine.core.frozen import Frozen, digest

ConclusionStatus = Literal["current", "superseded", "retired", "retracted"]


class Statement(Frozen):
    claim: str
    source: str
    origin: str
    quote: str
    found: bool = False
    """Whether a search or a link led to the source, and no user named it."""


class HistoryLine(Frozen):
    """One line of a conclusion's history."""

    kind: Literal["confirmed", "upheld", "superseded", "retired", "retracted"]
    date: str
    run_id: str | None = None
    reason: str = ""
    statement: Statement | None = None
    """What confirmed the conclusion, or what it was upheld against."""
    successor: str | None = None


class Conclusion(Statement):
    id: str
    date: str
    run_id: str
    supersedes: tuple[str, ...] = ()
    changes: tuple[HistoryLine, ...] = ()

    @property
    def status(self) -> ConclusionStatus:
        kinds = {change.kind for change in self.changes}
        ends: tuple[ConclusionStatus, ...] = ("retracted", "superseded", "retired")
        return next((end for end in ends if end in kinds), "current")

    @property
    def support(self) -> tuple[Statement, ...]:
        """Its own quote, and each other one that has confirmed it."""
        confirming = (each.statement for each in self.changes if each.kind == "confirmed" and each.statement)
        return tuple({(each.origin, each.quote): each for each in (self, *confirming)}.values())

    @property
    def successors(self) -> tuple[str, ...]:
        """More than one when runs superseded it at the same time."""
        return tuple(dict.fromkeys(change.successor for change in self.changes if change.successor))


class Lesson(Frozen):
    """What one finding of a passed report does to a memory."""

    statement: Statement
    repeats: str | None = None
    supersedes: tuple[tuple[str, str], ...] = ()
    """Each conclusion that it replaces, with the reason."""


class Defence(Frozen):
    """A conclusion that was upheld."""

    conclusion: str
    against: Statement
    reason: str


class Retirement(Frozen):
    """A conclusion that its sources have dropped, with nothing in its place."""

    conclusion: str
    reason: str


def wording(claim: str) -> str:
    """Equal for claims that differ only in case, spacing or the final stop."""
    return digest(" ".join(unicodedata.normalize("NFKC", claim).casefold().split()).rstrip(".。"))
