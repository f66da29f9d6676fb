"""Test runs that start on the free cores before the step asks for them.

A run enters the journal only when the step asks for it, so the journal is the same as without a head start.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Generic, TypeVar

MOST_AT_ONCE = 4
_NICENESS = 5

Result = TypeVar("Result")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class HeadStart(Generic[Result]):
    """One core is kept for the step's own work, except while the step is only waiting."""

    def __init__(self) -> None:
        most = min(cores(), MOST_AT_ONCE)
        self._pool = ThreadPoolExecutor(most, initializer=_give_way)
        self._free = most - 1
        self._queue: dict[str, Callable[[], Result]] = {}
        self._futures: dict[str, Future[Result]] = {}
        self._lock = threading.RLock()

    def start(self, key: str, work: Callable[[], Result]) -> Future[Result]:
        """Puts the work in line for a free core, unless work with this key has been announced before."""
        with self._lock:
            if key not in self._futures:
                self._futures[key], self._queue[key] = Future(), work
                self._add_free_cores(0)
            return self._futures[key]

    def take(self, key: str) -> Future[Result] | None:
        """The work, if it has begun. Otherwise it is dropped, and left to the caller."""
        with self._lock:
            future = self._futures.pop(key, None)
            return None if self._queue.pop(key, None) else future

    def wait_for(self, future: Future[Result]) -> Result:
        """Lends the step's own core to other work until this work is done."""
        if future.done():
            return future.result()
        self._add_free_cores(1)
        try:
            return future.result()
        finally:
            self._add_free_cores(-1)

    def close(self) -> None:
        """Drops the work that has not begun, and waits for the rest."""
        with self._lock:
            self._queue.clear()
        self._pool.shutdown()

    def _add_free_cores(self, count: int) -> None:
        with self._lock:
            self._free += count
            while self._free > 0 and self._queue:
                key = next(iter(self._queue))
                self._free -= 1
                self._pool.submit(self._do, self._queue.pop(key), self._futures[key])

    def _do(self, work: Callable[[], Result], future: Future[Result]) -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
        finally:
            self._add_free_cores(1)


def _give_way() -> None:
    """The run that the step is waiting for comes first. On Linux, a thread's children inherit this."""
    with suppress(OSError):
        thread = threading.get_native_id()
        os.setpriority(os.PRIO_PROCESS, thread, os.getpriority(os.PRIO_PROCESS, thread) + _NICENESS)
