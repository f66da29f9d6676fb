"""The researcher: reads passages on one question, and offers findings. The engine keeps those it can locate.

Each round is a fresh prompt, with the findings so far and passages not yet seen. So its size does not grow
with the sources or with the rounds.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import Literal

from pydantic import Field

from engine.core.frozen import Frozen
from engine.core.research.conclusions import wording
from engine.core.research.events import FindingsRecorded
from engine.core.research.findings import Conflict, ResearchFinding, Source, Unread
from engine.llm.replies import UnusableReply, sketch
from engine.research.library import Passage
from states.prompts import opening
from states.research import sources as shelves
from states.tools import Tools

_LONGEST_QUOTE = 1000
_MOST_LOOKS = 4
_PAGES_FOR_A_SEARCH = 3


class Offer(Frozen):
    source: str = Field(description="its name, as shown")
    quote: str = Field(description="one to three consecutive sentences, copied exactly")
    claim: str = Field(description="what the quote establishes, in one sentence that stands alone")


class Lead(Frozen):
    tool: Literal["search", "read", "web", "fetch"]
    target: str = Field(description="keywords, a source's name, or a URL")
    part: int | None = Field(default=None, description="for read")


class Round(Frozen):
    findings: list[Offer] = Field(default_factory=list)
    look: list[Lead] = Field(default_factory=list, description="empty when you are done")
    gap: str | None = Field(default=None, description="when done: what the sources leave unanswered")


def research(tools: Tools, topic: str, question: str, conflict: Conflict | None = None) -> FindingsRecorded:
    run, desk = tools.run, _Desk(tools, topic)
    web = tools.services.settings.search is not None
    leads = [Lead(tool="search", target=question), *[Lead(tool="web", target=question)] * web]
    if conflict:
        leads.append(Lead(tool="search", target=f"{conflict.conclusion.claim} {conflict.conclusion.quote}"))
    looks, retries, refused = run.task.budget.looks, run.task.budget.retries, list[str]()
    tried: list[Lead] = []
    while True:
        # With nothing new to look at, the last passages stay, so that a quote can be copied again.
        if leads:
            passages, remarks = desk.follow(leads, tools.room("executor", 0.5, 7000))
        tried += leads
        messages = opening(
            "research/roles/researcher",
            shape=sketch(Round),
            run=run,
            question=question,
            conflict=conflict,
            web=web,
            catalogue=shelves.catalogue(desk.library.sources, tools.room("executor", 0.1, 1200)),
            earlier=run.research.findings,
            findings=desk.findings,
            tried=tried,
            refused=refused,
            remarks=remarks,
            passages=shelves.shown(passages),
            looks=looks,
            room=tools.room("executor", 0.1, 1500),
        )
        reply = tools.ask("executor", messages, Round, _check)
        refused = [why for offer in reply.findings if (why := desk.take(offer))]
        leads = reply.look[:_MOST_LOOKS] if looks else []
        if leads:
            looks -= 1
        elif refused and retries:
            retries -= 1
        else:
            return desk.recorded(reply.gap)


def _check(reply: Round) -> None:
    if not all(offer.claim.strip() for offer in reply.findings):
        raise UnusableReply("Each finding needs a `claim`.")


class _Desk:
    """What one question has turned up so far."""

    def __init__(self, tools: Tools, topic: str) -> None:
        self.library = shelves.library_of(tools)
        self.findings: list[ResearchFinding] = []
        self._tools = tools
        self._topic = topic
        self._pages: list[Source | Unread] = []
        self._seen: dict[Passage, None] = {}
        self._hits: set[str] = set()

    def follow(self, leads: Sequence[Lead], tokens: int) -> tuple[list[Passage], list[str]]:
        """Passages for each lead in turn, and what else there is to say."""
        remarks: list[str] = []
        turns = zip_longest(*[self._passages(lead, remarks) for lead in leads])
        passages = shelves.within(dict.fromkeys(filter(None, chain.from_iterable(turns))), tokens)
        self._seen.update(dict.fromkeys(passages))
        return passages, remarks

    def take(self, offer: Offer) -> str | None:
        """Keep the finding, or say why not."""
        start = " ".join(offer.quote.split())[:80]
        if len(offer.quote) > _LONGEST_QUOTE:
            return f"“{start}…” is too long. Quote only the sentences that carry the claim."
        # A real quote under the wrong name is still a real quote.
        names = dict.fromkeys((offer.source, *(passage.source for passage in self._seen)))
        found = self.library.locate(offer.quote, list(filter(None, map(self.library.named, names))))
        if found is None:
            return f"“{start}” is not in {offer.source[:200]}, or is too short to locate."
        claim, known = " ".join(offer.claim.split()), (*self._tools.run.research.findings, *self.findings)
        if not any(
            wording(each.claim) == wording(claim) and each.source == found.source.name for each in known
        ):
            self.findings.append(
                ResearchFinding(
                    id=f"E{len(known) + 1}",
                    topic=self._topic,
                    claim=claim,
                    source=found.source.name,
                    origin=found.source.origin,
                    quote=found.quote,
                    line=found.line,
                    page=found.page,
                )
            )
        return None

    def recorded(self, gap: str | None) -> FindingsRecorded:
        return FindingsRecorded(
            topic=self._topic,
            findings=tuple(self.findings),
            gap=(gap or "").strip() or None,
            sources=tuple(page for page in self._pages if isinstance(page, Source)),
            unread=tuple(page for page in self._pages if isinstance(page, Unread)),
        )

    def _passages(self, lead: Lead, remarks: list[str]) -> Iterable[Passage]:
        if lead.tool == "web":
            self._search_web(lead.target, remarks)
        if lead.tool in ("search", "web"):
            return [passage for passage in self.library.search(lead.target) if passage not in self._seen]
        target = lead.target.strip()
        if lead.tool == "fetch" and not self.library.named(target):
            # A URL that a model made up could carry the text of the user's sources to a stranger.
            task = (self._tools.run.task.goal, *(each.text for each in self._tools.run.requirements))
            if target in self._hits or self.library.mentions(target) or any(target in text for text in task):
                self._fetch(target, remarks)
            else:
                remarks.append(f"{target[:200]} is not fetched: no source or search result has that URL.")
        if source := self.library.named(target):
            passages = self.library.passages(source)
            return passages[min(max(lead.part or 1, 1), len(passages)) - 1 :]
        if lead.tool == "read":
            remarks.append(f"No source is named {target[:200]}.")
        return ()

    def _search_web(self, query: str, remarks: list[str]) -> None:
        if self._tools.services.settings.search is None:
            remarks.append("There is no web search in this run.")
            return
        hits = shelves.search_web(self._tools, query[:400])
        self._hits.update(hit.url for hit in hits)
        for hit in hits[:_PAGES_FOR_A_SEARCH]:
            self._fetch(hit.url, remarks)
        remarks += (f"Not fetched yet: {h.url} {h.title}: {h.snippet}" for h in hits[_PAGES_FOR_A_SEARCH:])

    def _fetch(self, url: str, remarks: list[str]) -> None:
        if self.library.named(url) or any(page.name == url for page in self._pages):
            return
        self._pages.append(page := shelves.fetch_page(self._tools, url))
        if isinstance(page, Source):
            self.library.add(page)
        else:
            remarks.append(f"{url} could not be read: {page.reason}.")
