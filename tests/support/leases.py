from contextlib import contextmanager

from engine.store.log import LeasedLog


@contextmanager
def open_log(store, run_id, seconds=3600):
    """Hold the run's lease, with no heartbeat, to advance it in this process."""
    leased = LeasedLog(store.link, store.load(run_id))
    assert leased.acquire(seconds), "the run is held by a worker, or needs none"
    try:
        yield leased
    finally:
        leased.release()
