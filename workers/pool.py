"""A pool, as its own processes know it: which queue it serves, and when it is finished."""

import os
import time
from typing import NamedTuple

from engine.processes import locks
from engine.store.keys import SHARED_QUEUE

TICK_SECONDS = 0.25
"""How often a pool's processes check whether they must stop."""
FIRST_RUN_SECONDS = 3600
"""How long a private pool waits for a submitter that is alive, but has submitted nothing."""
NEXT_RUN_SECONDS = 10
"""How long it waits for that submitter's next run."""
OUTAGE_SECONDS = 600
"""How long it waits for Redis. A shared pool waits for ever."""


class Pool(NamedTuple):
    queue: str
    lock: int | None
    """Its file under ENGINE_HOME. The workers of an outside Redis have none."""
    starter: int
    """The process that started the pool."""
    allow_unsandboxed: bool
    started_at: float

    @property
    def shared(self) -> bool:
        return self.queue == SHARED_QUEUE

    def must_stop(self) -> bool:
        """Whether `engine stop` was called, or the `engine worker` of a shared pool is gone."""
        if self.lock is not None and locks.is_removed(self.lock):
            return True
        return self.shared and not self.starter_lives()

    def is_finished(self, idle_seconds: float | None, *, starter_lived: bool) -> bool:
        """Whether a queue with no live run will get none. `idle_seconds` is None if it never had one."""
        if self.shared:
            return False
        if not starter_lived:
            return True
        if idle_seconds is None:
            return time.monotonic() - self.started_at > FIRST_RUN_SECONDS
        return idle_seconds > NEXT_RUN_SECONDS

    def starter_lives(self) -> bool:
        try:
            os.kill(self.starter, 0)
        except OSError:
            return False
        return True
