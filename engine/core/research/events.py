"""The events of a research run."""

from typing import Literal

from engine.core.frozen import Frozen
from engine.core.research.findings import (
    Conflict,
    Judgement,
    ResearchFinding,
    ResearchReport,
    Settlement,
    Source,
    TextFault,
    Unread,
    Verdict,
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


class SourcesRead(Frozen):
    type: Literal["sources_read"] = "sources_read"
    sources: tuple[Source, ...]
    unread: tuple[Unread, ...] = ()
    complete: bool = True
    """A large folder takes several events."""


class FindingsRecorded(Frozen):
    type: Literal["findings_recorded"] = "findings_recorded"
    topic: str
    findings: tuple[ResearchFinding, ...]
    gap: str | None = None
    """What the sources do not answer."""
    sources: tuple[Source, ...] = ()
    unread: tuple[Unread, ...] = ()


class ConclusionsRechecked(Frozen):
    """What became of the related conclusions whose quotes have left their sources."""

    type: Literal["conclusions_rechecked"] = "conclusions_rechecked"
    standing: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()
    stale: tuple[str, ...] = ()
    findings: tuple[ResearchFinding, ...] = ()
    sources: tuple[Source, ...] = ()
    """Those that the findings quote, and that the task does not name."""
    renewals: tuple[Judgement, ...] = ()
    conflicts: tuple[Conflict, ...] = ()


class ConflictWeighed(Frozen):
    type: Literal["conflict_weighed"] = "conflict_weighed"
    conclusion: str
    settlement: Settlement


class ReportDrafted(Frozen):
    type: Literal["report_drafted"] = "report_drafted"
    report: ResearchReport


class FactsReviewed(Frozen):
    type: Literal["facts_reviewed"] = "facts_reviewed"
    judgements: tuple[Judgement, ...]
    conflicts: tuple[Conflict, ...] = ()


class ReportAudited(Frozen):
    type: Literal["report_audited"] = "report_audited"
    faults: tuple[TextFault, ...]
    verdicts: tuple[Verdict, ...] = ()
    judged: bool = True
    """False only in stored runs, where a script with no verdicts was given just the engine's own checks."""


class TextReviewed(Frozen):
    type: Literal["text_reviewed"] = "text_reviewed"
    faults: tuple[TextFault, ...]


class Remembered(Frozen):
    """What a passed report did to its memory, by conclusion id."""

    type: Literal["remembered"] = "remembered"
    memory: str
    added: tuple[str, ...] = ()
    confirmed: tuple[str, ...] = ()
    superseded: tuple[str, ...] = ()
    upheld: tuple[str, ...] = ()
    retired: tuple[str, ...] = ()


Advance = (
    SourcesRead
    | FindingsRecorded
    | ConclusionsRechecked
    | ConflictWeighed
    | ReportDrafted
    | FactsReviewed
    | ReportAudited
    | TextReviewed
    | Remembered
)
"""The events that change `Run.research`."""

ResearchEvent = LookedUp | Advance
