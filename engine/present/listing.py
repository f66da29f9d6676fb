"""The list of runs."""

from collections.abc import Callable
from typing import Any

from engine.api import Client
from engine.core.events import Submitted
from engine.store import codec, keys
from engine.store.blobs import RunBlobs
from engine.store.runs import Summary


def listing(
    client: Client, limit: int | None = None, wanted: Callable[[Summary], bool] | None = None
) -> list[tuple[Summary, bool]]:
    """The newest runs first, each with whether its replies are scripted, which its first event tells."""
    store = client.store
    summaries = list(filter(wanted, client.runs()))[:limit] if wanted else client.runs(limit)
    firsts = store.link.for_each(summaries, lambda pipe, run: pipe.xrange(keys.log(run.run_id), count=1))

    def is_scripted(run_id: str, rows: Any) -> bool:
        events = codec.decode(run_id, [fields[b"event"] for _, fields in rows], RunBlobs(store.link))
        return any(isinstance(event, Submitted) and event.options.replay for event in events)

    return [(run, is_scripted(run.run_id, rows)) for run, rows in zip(summaries, firsts, strict=True)]
