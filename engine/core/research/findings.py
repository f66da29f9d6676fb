"""What a research run knows: its sources, findings, conflicts with memory, and the report in hand."""

from typing import Literal

from engine.core.frozen import Frozen
from engine.core.research.conclusions import Conclusion

Relation = Literal["consistent", "conflict", "unrelated"]
Ending = Literal["superseded", "upheld", "retired", "unresolved"]
TextFaultKind = Literal["unsupported", "missing", "structure", "wording", "language"]


class Source(Frozen):
    name: str
    """What models and the report call it."""
    origin: str
    """Its absolute path or URL."""
    title: str
    lines: int
    blob: str
    """Its text, as this run read it."""
    found: bool = False
    """Reached through a search or a link, and not named by the task."""
    gaps: tuple[tuple[str, int], ...] = ()
    """What it holds that could not be turned into text, such as ("picture", 3)."""


class Unread(Frozen):
    name: str
    origin: str
    reason: str


class ResearchFinding(Frozen):
    """A claim, with a quote that the engine has located. Ids are E1, E2…, since a probe's are F1, F2…"""

    id: str
    topic: str
    """The subtopic that it was found for, or the conclusion in dispute."""
    claim: str
    source: str
    origin: str
    quote: str
    """In the source's own spelling."""
    line: int
    page: int | None = None

    @property
    def place(self) -> str:
        if self.page:
            return f"{self.source}#page={self.page}"
        # A line of text that was extracted from a page is no line of that page.
        extracted = "://" in self.origin or self.origin.lower().endswith((".html", ".htm", ".xhtml"))
        return self.source if extracted else f"{self.source}:{self.line}"


class Judgement(Frozen):
    """How a finding stands to a conclusion that it recalled."""

    finding: str
    conclusion: str
    relation: Relation
    repeats: bool = False
    """The finding adds nothing to the conclusion, so memory keeps it as a confirmation."""


class Settlement(Frozen):
    ending: Ending
    reason: str
    believed: tuple[str, ...] = ()
    """The findings that decided it. For `superseded`, the first takes the conclusion's place."""
    overruled: tuple[str, ...] = ()
    """The findings on the losing side."""
    question: str | None = None
    """For `unresolved`: what to ask next."""


class Conflict(Frozen):
    """One remembered conclusion, and the findings that contradict it. It goes by the conclusion's id.

    Between the run's own sources, one side's finding takes the place of the conclusion.
    """

    conclusion: Conclusion
    findings: tuple[str, ...]
    question: str
    settlement: Settlement | None = None

    @property
    def id(self) -> str:
        return self.conclusion.id

    @property
    def between_sources(self) -> bool:
        return self.id.startswith("E")

    @property
    def ending(self) -> Ending:
        return self.settlement.ending if self.settlement else "unresolved"


class CorrectionNote(Frozen):
    conclusion: str
    text: str


class ResearchReport(Frozen):
    """The writer's part. The engine adds the old conclusions, the open points and the references."""

    title: str
    body: str
    notes: tuple[CorrectionNote, ...] = ()
    cited: tuple[str, ...] = ()
    """The findings that the body and the notes cite."""


class TextFault(Frozen):
    id: str
    kind: TextFaultKind
    problem: str
    quote: str | None = None
    requirement: str | None = None


class Verdict(Frozen):
    """The verifier's word on a cited sentence, or on a finding's claim."""

    statement: str
    """The sentence, or the finding's id."""
    problem: str | None = None


class Research(Frozen):
    sources: tuple[Source, ...] = ()
    unread: tuple[Unread, ...] = ()
    sources_read: bool = False
    searched: frozenset[str] = frozenset()
    """The subtopics that are done, and the conflicts that this round has looked into."""
    gaps: tuple[str, ...] = ()
    findings: tuple[ResearchFinding, ...] = ()
    rechecked: bool = False
    """Whether the quotes behind related conclusions have been sought in their sources."""
    renewed: tuple[str, ...] = ()
    """The findings that bear out a conclusion whose own quote is gone."""
    compared: int = 0
    """How many of the findings have been compared with memory."""
    judgements: tuple[Judgement, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    report: ResearchReport | None = None
    verdicts: tuple[Verdict, ...] = ()
    audits: tuple[tuple[TextFault, ...], ...] = ()
    """The faults that each check of a draft against its evidence found. Ids are S1, S2…"""
    audited: bool = False
    """Whether the last of those was of the report in hand."""
    reviews: tuple[tuple[TextFault, ...], ...] = ()
    """The faults that each review of the text found."""
    reviewed: bool = False
    """Whether the last of those was of the report in hand."""
    remembered: bool = False

    def finding(self, name: str) -> ResearchFinding:
        return self.findings[int(name[1:]) - 1]

    @property
    def skipped(self) -> dict[str, list[str]]:
        """The names of what was not read, by reason."""
        names: dict[str, list[str]] = {}
        for each in self.unread:
            names.setdefault(each.reason, []).append(each.name)
        return names

    @property
    def has_news(self) -> bool:
        """That a source has dropped something is worth a report too."""
        return bool(self.findings or self.conflicts)

    @property
    def settled(self) -> tuple[Conflict, ...]:
        return tuple(conflict for conflict in self.conflicts if conflict.ending != "unresolved")

    @property
    def unresolved(self) -> tuple[Conflict, ...]:
        return tuple(conflict for conflict in self.conflicts if conflict.ending == "unresolved")

    @property
    def faults(self) -> tuple[TextFault, ...]:
        return (*self.misstatements, *(self.reviews[-1] if self.reviewed else ()))

    @property
    def misstatements(self) -> tuple[TextFault, ...]:
        return self.audits[-1] if self.audited else ()

    @property
    def problems(self) -> dict[str, str]:
        """What the verifier holds against a sentence, or against the claim of the finding with that id."""
        return {each.statement: each.problem for each in self.verdicts if each.problem}

    @property
    def to_be_noted(self) -> tuple[Conflict, ...]:
        """For a retired conclusion there is nothing to cite, so the engine writes the note."""
        return tuple(conflict for conflict in self.settled if conflict.ending != "retired")

    @property
    def overruled(self) -> frozenset[str]:
        return frozenset(name for c in self.conflicts if c.settlement for name in c.settlement.overruled)

    @property
    def standing(self) -> tuple[ResearchFinding, ...]:
        overruled = self.overruled
        return tuple(finding for finding in self.findings if finding.id not in overruled)

    @property
    def open_points(self) -> tuple[Conflict | TextFault, ...]:
        return (*self.unresolved, *self.faults)
