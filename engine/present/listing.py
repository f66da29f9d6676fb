"""The list of runs."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from engine.core.events import Submitted
from engine.core.kinds import KINDS
from engine.core.run import Run
from engine.errors import EngineError
from engine.review.dismissals import with_present_dismissals
from engine.review.outcome import Verdict, review_of
from engine.store import codec, keys
from engine.store.blobs import RunBlobs
from engine.store.runs import Store, Summary
from engine.stored_runs import StoredRuns


class Listed(NamedTuple):
    run: Summary
    scripted: bool
    problems: int | None = None
    """How many a finished review has open. It is `done` whether or not it has any."""
    verdict: Verdict | None = None


def listing(
    client: StoredRuns, limit: int | None = None, wanted: Callable[[Summary], bool] | None = None
) -> list[Listed]:
    """The newest runs first."""
    store = client.store
    summaries = (
        list(filter(wanted, client.store.summaries()))[:limit] if wanted else client.store.summaries(limit)
    )
    firsts = store.link.for_each(summaries, lambda pipe, run: pipe.xrange(keys.log(run.run_id), count=1))

    def listed(run: Summary, first: Any) -> Listed:
        events = codec.decode(run.run_id, [fields[b"event"] for _, fields in first], RunBlobs(store.link))
        scripted = any(isinstance(event, Submitted) and event.options.replay for event in events)
        if KINDS[run.kind].only_judges and run.status == "done":
            with suppress(EngineError):  # One log that cannot be read must not hide every run.
                home = client.settings.home
                if review := review_of(with_present_dismissals(_finished(store, run), home)):
                    return Listed(run, scripted, len(review.problems), review.verdict)
        return Listed(run, scripted)

    return [listed(run, first) for run, first in zip(summaries, firsts, strict=True)]


def with_open_problems(client: StoredRuns, wanted: Callable[[Summary], bool]) -> list[Listed]:
    reviews = listing(
        client, None, lambda run: KINDS[run.kind].only_judges and run.status == "done" and wanted(run)
    )
    return [each for each in reviews if each.problems]


@lru_cache(maxsize=1024)  # The dashboard asks again every few seconds.
def _finished(store: Store, run: Summary) -> Run:
    """Without the recorded replies and test runs, which are most of a run and which the list never shows."""
    return store.load(run.run_id).but(journal={}, tested={})
