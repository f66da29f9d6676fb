"""The list of runs."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from engine.api import Client
from engine.core.events import Submitted
from engine.errors import EngineError
from engine.review.outcome import review_of
from engine.store import codec, keys
from engine.store.blobs import RunBlobs
from engine.store.runs import Store, Summary


class Listed(NamedTuple):
    run: Summary
    scripted: bool
    problems: int | None
    """How many a finished review found. It is `done` whether or not it found any."""


def listing(
    client: Client, limit: int | None = None, wanted: Callable[[Summary], bool] | None = None
) -> list[Listed]:
    """The newest runs first."""
    store = client.store
    summaries = list(filter(wanted, client.runs()))[:limit] if wanted else client.runs(limit)
    firsts = store.link.for_each(summaries, lambda pipe, run: pipe.xrange(keys.log(run.run_id), count=1))

    def listed(run: Summary, first: Any) -> Listed:
        events = codec.decode(run.run_id, [fields[b"event"] for _, fields in first], RunBlobs(store.link))
        scripted = any(isinstance(event, Submitted) and event.options.replay for event in events)
        if run.kind == "review" and run.status == "done":
            with suppress(EngineError):  # One log that cannot be read must not hide every run.
                return Listed(run, scripted, _problems(store, run))
        return Listed(run, scripted, None)

    return [listed(run, first) for run, first in zip(summaries, firsts, strict=True)]


@lru_cache(maxsize=4096)  # The dashboard asks again every few seconds.
def _problems(store: Store, run: Summary) -> int | None:
    review = review_of(store.load(run.run_id))
    return len(review.problems) if review else None
