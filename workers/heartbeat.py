"""A worker's second thread: it renews the lease, hears of a cancel, and reconciles the queue."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing

from redis import RedisError

from engine.errors import EngineError
from engine.store.link import Link, stamp
from workers.job import JobRunner
from workers.pool import OUTAGE_SECONDS, TICK_SECONDS

BEAT_SECONDS = 1

_log = logging.getLogger(__name__)


class Heartbeat(threading.Thread):
    def __init__(
        self, runner: JobRunner, *, predecessor: str, show_life: Callable[[], None], leave: Callable[[], None]
    ):
        super().__init__(name="heartbeat", daemon=True)
        self._runner = runner
        self._pool = runner.pool
        self._link = Link(runner.store.redis)
        self._link.try_again = lambda *_: False
        self._dead = f"{predecessor}/" if predecessor else ""
        self._show_life = show_life
        self._leave = leave
        self._heard_at = time.monotonic()
        self.finished = False
        """Whether the worker leaves because its pool has nothing more to do."""

    def run(self) -> None:
        try:
            self._keep_listening()
        finally:
            self._leave()

    def _keep_listening(self) -> None:
        grace = 0.0
        while not self._is_over():
            try:
                self._listen(reconcile_from=time.monotonic() + grace)
            except (RedisError, EngineError, OSError):
                # Leases ran out while Redis was away. Their holders get a moment to renew them.
                grace = 2 * BEAT_SECONDS
                time.sleep(TICK_SECONDS)

    def _listen(self, reconcile_from: float) -> None:
        due = 0.0
        with closing(self._link.redis.pubsub(ignore_subscribe_messages=True)) as channel:
            channel.subscribe(self._link.channel(self._pool.queue))
            while not self._is_over():
                if (now := time.monotonic()) >= due:
                    due = now + BEAT_SECONDS
                    if held := self._runner.held:
                        held.renew(self._link)
                    if now >= reconcile_from:
                        self._reconcile()
                    self._show_life()
                    self._heard_at = now
                message, held = channel.get_message(timeout=TICK_SECONDS), self._runner.held
                if message and held and message["data"] == held.lease.encode():
                    held.stop.set()

    def _is_over(self) -> bool:
        """Asks the worker to leave when it is time. The lease is kept up until it has."""
        if not self._runner.closing:
            if not self._pool.shared and time.monotonic() - self._heard_at > OUTAGE_SECONDS:
                _log.error(
                    "Redis has not served for %d s. `engine resume` continues the runs.", OUTAGE_SECONDS
                )
                self._finish()
            elif self._pool.must_stop():
                self._finish()
        return self._runner.closing and self._runner.held is None

    def _reconcile(self) -> None:
        # In this order: a submitter may queue its run and exit at any moment.
        starter_lived = self._pool.starter_lives()
        live, idle_ms = self._link.command("reconcile", self._pool.queue, stamp(), self._dead)
        self._dead = ""
        idle_seconds = None if idle_ms < 0 else idle_ms / 1000
        if not live and self._pool.is_finished(idle_seconds, starter_lived=starter_lived):
            self._finish()

    def _finish(self) -> None:
        self.finished = True
        self._leave()
