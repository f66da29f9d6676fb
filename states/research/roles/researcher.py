"""The researcher: reads passages on one question, and offers findings. The engine keeps those it can locate.

Each round is a fresh prompt, with the findings so far and passages not yet seen. So its size does not grow
with the sources or with the rounds.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import Any, Literal

from pydantic import Field

from engine.core.frozen import Frozen
from engine.core.research.events import FindingsRecorded
from engine.core.research.findings import Conflict, Source, Unread
from engine.core.research.run import ResearchRun
from engine.llm.replies import UnusableReply
from engine.research.passages import Passage
from states.conversation import Conversation, Refused, Role
from states.research import lookups
from states.research.intake import FindingIntake, Offer
from states.tools import Tools

_MOST_LOOKS = 4
_PAGES_FOR_A_SEARCH = 3


class Lead(Frozen):
    tool: Literal["search", "read", "web", "fetch"]
    target: str = Field(description="keywords, a source's name, or a URL")
    part: int | None = Field(default=None, description="for read")


class Round(Frozen):
    findings: list[Offer] = Field(default_factory=list)
    look: list[Lead] = Field(default_factory=list, description="empty when you are done")
    gap: str | None = Field(default=None, description="when done: what the sources leave unanswered")


RESEARCHER = Role("executor", "research/roles/researcher", Round)


def research(
    tools: Tools[ResearchRun], topic: str, question: str, conflict: Conflict | None = None
) -> FindingsRecorded:
    run, inquiry = tools.run, _Inquiry(tools, topic)
    web = tools.services.settings.search is not None
    leads = [Lead(tool="search", target=question), *[Lead(tool="web", target=question)] * web]
    if conflict:
        leads.append(Lead(tool="search", target=f"{conflict.conclusion.claim} {conflict.conclusion.quote}"))
    looks, retries = run.task.budget.looks, run.task.budget.retries

    def prompt(refused: Sequence[str]) -> dict[str, Any]:
        return dict(
            run=run,
            question=question,
            conflict=conflict,
            web=web,
            catalogue=lookups.catalogue(inquiry.library.sources, tools.room("executor", 0.1, 1200)),
            earlier=run.research.findings,
            findings=inquiry.intake.findings,
            tried=inquiry.tried,
            refused=refused,
            remarks=inquiry.remarks,
            passages=lookups.shown(inquiry.passages),
            looks=looks,
            room=tools.room("executor", 0.1, 1500),
        )

    def respond(reply: Round) -> FindingsRecorded | None:
        nonlocal looks, retries
        if not all(offer.claim.strip() for offer in reply.findings):
            raise UnusableReply("Each finding needs a `claim`.")
        refused = [why for offer in reply.findings if (why := inquiry.take(offer))]
        if reply.look and looks:
            looks -= 1
            inquiry.follow(reply.look[:_MOST_LOOKS])
        elif refused and retries:  # The last passages stay, so that a quote can be copied again.
            retries -= 1
        else:
            return inquiry.recorded(reply.gap)
        conversation.start(**prompt(refused))
        return None

    inquiry.follow(leads)
    conversation = Conversation(tools, RESEARCHER, **prompt(()))
    return conversation.hold(respond)


class _Inquiry:
    """What one question has turned up so far."""

    def __init__(self, tools: Tools[ResearchRun], topic: str) -> None:
        self.library = lookups.library_of(tools)
        self.intake = FindingIntake(tools, self.library)
        self.tried: list[Lead] = []
        self.passages: list[Passage] = []
        self.remarks: list[str] = []
        """What the last leads gave besides passages."""
        self._tools = tools
        self._topic = topic
        self._pages: list[Source | Unread] = []
        self._seen: dict[Passage, None] = {}
        self._hits: set[str] = set()

    def follow(self, leads: Sequence[Lead]) -> None:
        """Finds passages for each lead in turn."""
        self.tried += leads
        self.remarks = []
        turns = zip_longest(*[self._passages(lead) for lead in leads])
        found = dict.fromkeys(filter(None, chain.from_iterable(turns)))
        self.passages = lookups.within(found, self._tools.room("executor", 0.5, 7000))
        self._seen.update(dict.fromkeys(self.passages))

    def take(self, offer: Offer) -> str | None:
        """Keep the finding, or say why not."""
        try:
            self.intake.take(offer, self._topic, self._seen)
        except Refused as why:
            return str(why)
        return None

    def recorded(self, gap: str | None) -> FindingsRecorded:
        return FindingsRecorded(
            topic=self._topic,
            findings=tuple(self.intake.findings),
            gap=(gap or "").strip() or None,
            sources=tuple(page for page in self._pages if isinstance(page, Source)),
            unread=tuple(page for page in self._pages if isinstance(page, Unread)),
        )

    def _passages(self, lead: Lead) -> Iterable[Passage]:
        if lead.tool == "web":
            self._search_web(lead.target)
        if lead.tool in ("search", "web"):
            return [passage for passage in self.library.search(lead.target) if passage not in self._seen]
        target = lead.target.strip()
        if lead.tool == "fetch" and not self.library.named(target):
            # A URL that a model made up could carry the text of the user's sources to a stranger.
            task = (self._tools.run.task.goal, *(each.text for each in self._tools.run.requirements))
            if target in self._hits or self.library.mentions(target) or any(target in text for text in task):
                self._fetch(target)
            else:
                self.remarks.append(
                    f"{target[:200]} is not fetched: no source or search result has that URL."
                )
        if source := self.library.named(target):
            passages = self.library.passages(source)
            return passages[min(max(lead.part or 1, 1), len(passages)) - 1 :]
        if lead.tool == "read":
            self.remarks.append(f"No source is named {target[:200]}.")
        return ()

    def _search_web(self, query: str) -> None:
        if self._tools.services.settings.search is None:
            self.remarks.append("There is no web search in this run.")
            return
        hits = lookups.search_web(self._tools, query[:400])
        self._hits.update(hit.url for hit in hits)
        for hit in hits[:_PAGES_FOR_A_SEARCH]:
            self._fetch(hit.url)
        self.remarks += (
            f"Not fetched yet: {h.url} {h.title}: {h.snippet}" for h in hits[_PAGES_FOR_A_SEARCH:]
        )

    def _fetch(self, url: str) -> None:
        if self.library.named(url) or any(page.name == url for page in self._pages):
            return
        self._pages.append(page := lookups.fetch_page(self._tools, url))
        if isinstance(page, Source):
            self.library.add(page)
        else:
            self.remarks.append(f"{url} could not be read: {page.reason}.")
