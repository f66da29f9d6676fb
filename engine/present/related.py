"""The other runs that a run's page links to."""

from collections.abc import Iterator
from typing import NamedTuple

from engine.core.events import Submitted
from engine.core.run import Run
from engine.present.kinds import VIEWS
from engine.store.runs import Summary
from engine.stored_runs import StoredRuns


class Related(NamedTuple):
    relation: str
    """The start of a sentence that the other run's id ends."""
    run: Summary


def related_runs(client: StoredRuns, run: Run) -> list[Related]:
    """Those that have been deleted are left out."""
    links = dict.fromkeys(_links(client, run))
    stored = {each.run_id: each for each in client.store.summaries()} if links else {}
    return [Related(relation, stored[name]) for relation, name in links if name in stored and name != run.id]


def mending_runs(client: StoredRuns, review: Run) -> list[Summary]:
    """The newest first. Such a run's goal names the review, so no other run's log needs to be read."""
    found = []
    for candidate in (each for each in client.store.summaries() if review.id in each.goal):
        first = client.store.entries(candidate.run_id)[0].event
        if isinstance(first, Submitted) and first.mends == review.id:
            found.append(candidate)
    return found


def _links(client: StoredRuns, run: Run) -> Iterator[tuple[str, str | None]]:
    if run.earlier:
        yield "Goes on from run", run.earlier.requests[-1].run_id
    yield from VIEWS[run.task.kind].links(client.store, run)
