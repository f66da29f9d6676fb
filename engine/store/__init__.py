"""The event log in Redis."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engine.store.runs import Entry, Store, Summary, open_store

__all__ = ["Entry", "Store", "Summary", "open_store"]


def __getattr__(name: str) -> object:
    # A client starts its workers before it pays for importing redis, so that both import at once.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from engine.store import runs

    return getattr(runs, name)
