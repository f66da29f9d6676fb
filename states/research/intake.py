"""How what a model offers becomes a finding: its quote is located, and its claim held against that."""

from collections.abc import Iterable

from pydantic import Field

from engine.core.frozen import Frozen
from engine.core.research.conclusions import wording
from engine.core.research.findings import ResearchFinding
from engine.core.research.run import ResearchRun
from engine.research.grounding import NEGATION, left_out
from engine.research.library import Library
from engine.research.passages import Passage
from states.conversation import Refused
from states.research import lookups
from states.tools import Tools

_LONGEST_QUOTE = 1000


class Offer(Frozen):
    source: str = Field(description="its name, as shown")
    quote: str = Field(description="one to three consecutive sentences, copied exactly")
    claim: str = Field(description="what the quote establishes, in one sentence that stands alone")


class FindingIntake:
    def __init__(self, tools: Tools[ResearchRun], library: Library) -> None:
        self.findings: list[ResearchFinding] = []
        self._tools = tools
        self._library = library

    def take(self, offer: Offer, topic: str, seen: Iterable[Passage]) -> ResearchFinding:
        """The new finding, or the one that it repeats. Raises `Refused`."""
        library, start = self._library, " ".join(offer.quote.split())[:80]
        if len(offer.quote) > _LONGEST_QUOTE:
            raise Refused(f"“{start}…” is too long. Quote only the sentences that carry the claim.")
        # A real quote under the wrong name is still a real quote.
        names = dict.fromkeys((offer.source, *(passage.source for passage in seen)))
        found = library.locate(offer.quote, list(filter(None, map(library.named, names))))
        if found is None:
            raise Refused(f"“{start}” is not in {offer.source[:200]}, or is too short to locate.")
        before, after = left_out(found)
        quote, claim = f"{before}{found.quote}{after}", " ".join(offer.claim.split())
        if NEGATION.search(before) and not NEGATION.search(claim):
            raise Refused(f"“{start}” leaves out a negation. The source says “{quote}”. Quote all of that.")
        known = (*self._tools.run.research.findings, *self.findings)
        for each in known:
            if wording(each.claim) == wording(claim) and each.source == found.source.name:
                return each
        finding = ResearchFinding(
            id=f"E{len(known) + 1}",
            topic=topic,
            claim=claim,
            source=found.source.name,
            origin=found.source.origin,
            quote=quote,
            line=found.line,
            page=found.page,
        )
        if objections := "; ".join(lookups.evidence_of(self._tools, library).objections(claim, [finding])):
            raise Refused(f"In the claim “{claim[:200]}”, {objections}. Keep to what the quote says.")
        self.findings.append(finding)
        return finding
