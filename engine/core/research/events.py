"""The events of a research run. Each has `describe()`, which gives one line for a progress view."""

from collections import Counter
from typing import Literal

from engine.core.frozen import Frozen
from engine.core.research.findings import (
    Conflict,
    Judgement,
    Report,
    ResearchFinding,
    Settlement,
    Source,
    TextFault,
    Unread,
)

LookUp = Literal["search", "fetch", "recall"]


class LookedUp(Frozen):
    """What the web or a memory answered. A step that is taken up again must see the same."""

    type: Literal["looked_up"] = "looked_up"
    key: str
    kind: LookUp
    query: str
    result: str
    """As JSON."""
    seconds: float

    def describe(self) -> str:
        verb = {"search": "Searched the web for", "fetch": "Asked for", "recall": "Consulted the memory"}
        return _line(f"{verb[self.kind]} {self.query}")


class SourcesRead(Frozen):
    type: Literal["sources_read"] = "sources_read"
    sources: tuple[Source, ...]
    unread: tuple[Unread, ...] = ()
    complete: bool = True
    """A large folder takes several events."""

    def describe(self) -> str:
        unread = f"; {len(self.unread)} could not be read" if self.unread else ""
        return f"Read {_count(len(self.sources), 'source')}{unread}"


class FindingsRecorded(Frozen):
    type: Literal["findings_recorded"] = "findings_recorded"
    topic: str
    findings: tuple[ResearchFinding, ...]
    gap: str | None = None
    """What the sources do not answer."""
    sources: tuple[Source, ...] = ()
    unread: tuple[Unread, ...] = ()

    def describe(self) -> str:
        return f"{self.topic}: {_count(len(self.findings), 'finding')} with a located quote"


class ConflictWeighed(Frozen):
    type: Literal["conflict_weighed"] = "conflict_weighed"
    conclusion: str
    settlement: Settlement

    def describe(self) -> str:
        return _line(f"{self.conclusion} is {self.settlement.ending}: {self.settlement.reason}")


class ReportDrafted(Frozen):
    type: Literal["report_drafted"] = "report_drafted"
    report: Report

    def describe(self) -> str:
        notes = f", with {_count(len(self.report.notes), 'correction note')}" if self.report.notes else ""
        return _line(f"Drafted “{self.report.title}”{notes}")


class FactsReviewed(Frozen):
    type: Literal["facts_reviewed"] = "facts_reviewed"
    judgements: tuple[Judgement, ...]
    conflicts: tuple[Conflict, ...] = ()

    def describe(self) -> str:
        if self.conflicts:
            named = "; ".join(f"{each.id} ({each.conclusion.claim})" for each in self.conflicts)
            return _line(f"Facts: in conflict with {named}")
        counts = Counter(judgement.relation for judgement in self.judgements)
        pairs = ", ".join(f"{count} {relation}" for relation, count in counts.items())
        return f"Facts: no conflict with memory ({pairs or 'nothing to compare'})"


class TextReviewed(Frozen):
    type: Literal["text_reviewed"] = "text_reviewed"
    faults: tuple[TextFault, ...]

    def describe(self) -> str:
        faults = " ".join(f"{fault.id}: {fault.problem}" for fault in self.faults)
        return _line(f"Text: {faults or 'no fault'}")


class Remembered(Frozen):
    """What a passed report did to its memory, by conclusion id."""

    type: Literal["remembered"] = "remembered"
    memory: str
    added: tuple[str, ...] = ()
    confirmed: tuple[str, ...] = ()
    superseded: tuple[str, ...] = ()
    upheld: tuple[str, ...] = ()

    def describe(self) -> str:
        kinds = ("added", "confirmed", "superseded", "upheld")
        changes = ", ".join(f"{len(ids)} {kind}" for kind in kinds if (ids := getattr(self, kind)))
        return f"Memory {self.memory}: {changes or 'no change'}"


Advance = (
    SourcesRead
    | FindingsRecorded
    | ConflictWeighed
    | ReportDrafted
    | FactsReviewed
    | TextReviewed
    | Remembered
)
"""The events that change `Run.research`."""

ResearchEvent = LookedUp | Advance
"""For `isinstance`: every event that has `describe()`."""


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _line(text: str) -> str:
    return " ".join(text.split())
