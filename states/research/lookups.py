"""A research step's way to its sources, the web and the memory. Whatever could change is recorded."""

from collections.abc import Iterable, Sequence
from pathlib import PurePath

from engine.causes import Cause
from engine.core.frozen import Frozen
from engine.core.research.conclusions import Conclusion, Statement
from engine.core.research.events import SourcesRead
from engine.core.research.findings import ResearchFinding, Source, Unread
from engine.core.research.run import ResearchRun
from engine.errors import Halt, IllegalMove
from engine.llm.context import estimate_tokens
from engine.research import sources
from engine.research.fetch import Limits
from engine.research.grounding import Evidence
from engine.research.library import Library
from engine.research.memory import Memory
from engine.research.passages import Passage
from engine.research.recall import Embedder, embedder_of, recall
from engine.research.search import Hit, search
from states.prompts import fence
from states.tools import Tools

_AT_ONCE = 100
"""Sources in one commit."""
_FOR_A_QUESTION = 15
_MOST_RELATED = 200


class Hits(Frozen):
    hits: tuple[Hit, ...]


class Fetched(Frozen):
    page: Source | Unread


class Recalled(Frozen):
    twins: dict[str, str]
    """The findings that memory holds word for word, with the conclusion. These are not new."""
    conclusions: dict[str, tuple[Conclusion, ...]]
    """What each of the others brings to mind."""


class RelatedConclusions(Frozen):
    conclusions: tuple[Conclusion, ...]


def read_sources(tools: Tools[ResearchRun]) -> SourcesRead:
    """The next of the task's sources. Reading twice does no harm, so a killed step just reads again."""
    research, settings = tools.run.research, tools.services.settings
    done = {each.name for each in research.sources} | {each.name for each in research.unread}
    due = [place for place in sources.places(tools.run.task.sources) if place.name not in done]
    read: list[Source] = []
    unread: list[Unread] = []
    for place in due:
        if len(read) == _AT_ONCE:
            break
        got = sources.read(place, _limits(tools), settings, tools.blobs, typed=True)
        if isinstance(got, Source):
            read.append(got)
        else:
            unread.append(got)
    if not (read or research.sources or settings.search):
        causes = " ".join(f"{each.name}: {each.reason}." for each in unread[:5])
        remedy = f"Give the task `sources`, or set `search` in {settings.file}."
        raise Halt(Cause.NOTHING_TO_READ, why=causes or remedy)
    memory_of(tools).trust([source.origin for source in read])
    return SourcesRead(
        sources=tuple(read), unread=tuple(unread), complete=len(read) + len(unread) == len(due)
    )


def library_of(tools: Tools[ResearchRun]) -> Library:
    return Library(tools.run.research.sources, tools.blobs)


def evidence_of(tools: Tools[ResearchRun], library: Library) -> Evidence:
    run = tools.run
    before = (each.goal for each in run.earlier.requests) if run.earlier else ()
    return Evidence(library, (run.task.goal, *(each.text for each in run.requirements), *before))


def memory_of(tools: Tools[ResearchRun]) -> Memory:
    if tools.services.redis is None:
        raise IllegalMove("research needs the store")
    return Memory(tools.services.redis, tools.run.task.memory)


def search_web(tools: Tools[ResearchRun], query: str) -> tuple[Hit, ...]:
    def ask() -> Hits:
        return Hits(hits=tuple(search(tools.services.settings, query, _limits(tools))))

    return tools.look_up("search", query, Hits, ask).hits


def fetch_page(tools: Tools[ResearchRun], url: str) -> Source | Unread:
    return _read(tools, sources.Place(url, url), typed=False)


def add_sources_of(tools: Tools[ResearchRun], library: Library, statements: Iterable[Statement]) -> None:
    """Read the sources of remembered quotes that the task does not name. One out of reach is left out."""
    shut = {each.origin for each in tools.run.research.unread} | memory_of(tools).foreign()
    for origin, name in {each.origin: each.source for each in statements}.items():
        # An earlier task's leave to read a private file or address is not this one's.
        local = not sources.is_url(origin)
        private = local and sources.is_private(PurePath(origin))
        if private or origin in shut or any(source.origin == origin for source in library.sources):
            continue
        page = _read(tools, sources.Place(origin if library.named(name) else name, origin), typed=local)
        if isinstance(page, Source):
            library.add(page.but(found=True))


def related(tools: Tools[ResearchRun]) -> tuple[Conclusion, ...]:
    """What the questions and findings recall, and all else from the same reports or the one followed up."""
    run = tools.run

    def ask() -> RelatedConclusions:
        memory, embedder = memory_of(tools), _embedder(tools)
        questions = [run.task.goal, *(each.goal for each in run.plan.units)]
        claims = [finding.claim for finding in run.research.findings]
        lists = (*recall(memory, questions, _FOR_A_QUESTION, embedder), *recall(memory, claims, 5, embedder))
        found = [each for conclusions in lists for each in conclusions]
        before = [each.run_id for each in run.earlier.requests] if run.earlier else []
        for name in dict.fromkeys((*before, *(each.run_id for each in found))):
            found += memory.taught_by(name) if len(set(found)) < _MOST_RELATED else ()
        current = list({each.id: each for each in found if each.status == "current"}.values())
        return RelatedConclusions(conclusions=tuple(map(_brief, current[:_MOST_RELATED])))

    if not memory_of(tools).size():
        return ()
    return tools.look_up("recall", f"{run.task.memory} about the task", RelatedConclusions, ask).conclusions


def recall_for(tools: Tools[ResearchRun], findings: Sequence[ResearchFinding]) -> Recalled:
    def ask() -> Recalled:
        memory = memory_of(tools)
        held = memory.holding([finding.claim for finding in findings])
        twins = {finding.id: name for finding, name in zip(findings, held, strict=True) if name}
        new = [finding for finding in findings if finding.id not in twins]
        texts = [f"{finding.claim}\n{finding.quote}" for finding in new]
        found = zip(new, recall(memory, texts, embedder=_embedder(tools)), strict=True)
        return Recalled(twins=twins, conclusions={each.id: tuple(map(_brief, old)) for each, old in found})

    about = f"{tools.run.task.memory} about {findings[0].id} to {findings[-1].id}"
    return tools.look_up("recall", about, Recalled, ask)


def catalogue(listed: Sequence[Source], tokens: int) -> str:
    """As many of the sources as fit, a line each."""
    lines = []
    for source in listed:
        lines.append(f"{source.name} ({source.lines} lines): {source.title}")
        if (tokens := tokens - estimate_tokens(lines[-1])) < 0:
            lines[-1] = f"… and {len(listed) - len(lines) + 1} more, which a search also covers"
            break
    return "\n".join(lines)


def overview(tools: Tools[ResearchRun], tokens: int) -> str:
    """What a plan has to work with."""
    web = "A web search finds more." if tools.services.settings.search else "There is no web search."
    return f"{catalogue(tools.run.research.sources, tokens)}\n{web}".strip()


def within(passages: Iterable[Passage], tokens: int) -> list[Passage]:
    """The first passage and those after it that fit, with each source's in reading order."""
    kept: list[Passage] = []
    for passage in passages:
        tokens -= estimate_tokens(shown([passage]))
        if tokens < 0 and kept:
            break
        kept.append(passage)
    order = list(dict.fromkeys(passage.source for passage in kept))
    return sorted(kept, key=lambda passage: (order.index(passage.source), passage.part))


def shown(passages: Iterable[Passage]) -> str:
    """The heading is the source's own text, so it goes inside the fence."""
    parts = []
    for each in passages:
        under = "" if each.heading in each.text else f"(under the heading: {each.heading})\n"
        parts.append(f"{each.source}, part {each.part} of {each.parts}\n{fence(under + each.text)}")
    return "\n".join(parts)


def _read(tools: Tools[ResearchRun], place: sources.Place, *, typed: bool) -> Source | Unread:
    def ask() -> Fetched:
        settings = tools.services.settings
        return Fetched(page=sources.read(place, _limits(tools), settings, tools.blobs, typed=typed))

    return tools.look_up("fetch", place.origin, Fetched, ask).page


def _embedder(tools: Tools[ResearchRun]) -> Embedder | None:
    return None if tools.run.options.replay else embedder_of(tools.services.settings, tools.services.stop)


def _limits(tools: Tools[ResearchRun]) -> Limits:
    task = tools.run.task
    budget = task.budget
    return Limits(budget.fetch_seconds, budget.source_megabytes, task.access.network, tools.services.stop)


def _brief(conclusion: Conclusion) -> Conclusion:
    """Its latest history, and one confirmation for each quote."""
    kept = (*conclusion.support, *(each.statement for each in conclusion.changes[-3:]))
    return conclusion.but(
        changes=tuple({c.statement: c for c in conclusion.changes if c.statement in kept}.values())
    )
