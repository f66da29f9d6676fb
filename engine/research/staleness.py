"""Checking whether a memory's conclusions are still in their sources, and which have been corrected."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from redis import Redis

from engine.core.memory_log import MemoryBlobs
from engine.core.research.conclusions import Conclusion, Statement
from engine.core.research.findings import Source, Unread
from engine.core.run import Run
from engine.core.task import Budget
from engine.research import sources
from engine.research.fetch import Limits
from engine.research.grounding import NEGATION, left_out
from engine.research.library import Library, Located
from engine.research.memory import Memory
from engine.research.report import Correction
from engine.settings import Settings

Freshness = Literal["stands", "unknown", "stale"]

FOREIGN = "the source came with an imported memory, so it is not read until a task names it in `sources`"


class Checked(NamedTuple):
    id: str
    status: Freshness
    claim: str
    reason: str


def source_of(library: Library, said: Statement) -> Source | None:
    return next((source for source in library.sources if source.origin == said.origin), None)


def still_there(library: Library, source: Source, said: Statement) -> Located | None:
    """Where the quote is. `up to 100` is not in `up to 1000`, nor `support X` in `does not support X`."""
    if (found := library.locate(said.quote, [source])) is None:
        return None
    before, after = left_out(found)
    turned = before and not (NEGATION.search(before) and NEGATION.search(said.claim))
    return None if turned or (after and not after.isalpha()) else found


def freshness(library: Library, conclusion: Conclusion) -> Freshness:
    return _best(_freshness(library, said) for said in conclusion.support)


def check_memory(memory: Memory, settings: Settings) -> list[Checked]:
    """Checks each current conclusion. Each source is read once, and released before others are read."""
    current = [each for each in memory if each.status == "current"]
    by_origin = defaultdict(list)
    for conclusion in current:
        for said in conclusion.support:
            by_origin[said.origin].append((conclusion.id, said))
    seen: dict[str, list[tuple[Freshness, str]]] = defaultdict(list)
    limits = Limits(Budget().fetch_seconds, Budget().source_megabytes)
    foreign = memory.foreign()
    for origin, quoted in by_origin.items():
        blobs = MemoryBlobs()
        typed = not sources.is_url(origin) or not all(said.found for _, said in quoted)
        place = sources.Place(origin, origin, FOREIGN if origin in foreign else None)
        page = sources.read(place, limits, settings, blobs, typed=typed)
        library = Library([page] if isinstance(page, Source) else [], blobs)
        why = page.reason if isinstance(page, Unread) else "the quote is gone"
        for name, said in quoted:
            seen[name].append((_freshness(library, said), f"{page.origin}: {why}"))
    checked = []
    for each in current:
        status = _best(status for status, _ in seen[each.id])
        reasons = dict.fromkeys(why for _, why in seen[each.id] if status != "stands")
        checked.append(Checked(each.id, status, each.claim, "; ".join(reasons)))
    return checked


def corrected_since(redis: Redis, run: Run) -> list[Correction]:
    """The run's conclusions that no longer stand, each with what stands in its place today."""
    memory = Memory(redis, run.task.memory)
    return [
        Correction(old, _heirs(memory, old)) for old in memory.taught_by(run.id) if old.status != "current"
    ]


def _heirs(memory: Memory, old: Conclusion) -> list[Conclusion]:
    found = {old.id: old}
    while due := [name for each in found.values() for name in each.successors if name not in found]:
        found |= {name: memory.get(name) for name in due}
    return [each for each in found.values() if each.status == "current"]


def _freshness(library: Library, said: Statement) -> Freshness:
    if (source := source_of(library, said)) is None:
        return "unknown"
    return "stands" if still_there(library, source, said) else "stale"


def _best(each: Iterable[Freshness]) -> Freshness:
    """One quote that stands is enough, and a source that could not be read may have it."""
    return min(each, key=("stands", "unknown", "stale").index)
