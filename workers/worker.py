"""One worker process: RQ's worker, in a loop that outlasts Redis."""

import _thread
import logging
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from redis import RedisError
from rq import SimpleWorker
from rq.exceptions import InvalidJobOperation
from rq.job import Job
from rq.serializers import JSONSerializer

from engine.settings import Settings
from engine.store import embedded, link
from engine.store.link import Unavailable
from engine.store.runs import Store
from workers import job
from workers.heartbeat import Heartbeat
from workers.pool import Pool

RQ_HEARTBEAT_SECONDS = 20
PARTING_SECONDS = 3
"""How long a worker that is leaving waits for Redis to take its last commit."""

_log = logging.getLogger(__name__)


class _Leave(BaseException):
    """Ends the wait for a job. Not an `Exception`, so that nothing on the way swallows it."""


class _OurJob(Job):
    @property
    def func(self) -> Callable[..., None]:
        """RQ would import and call whatever a job names, outside any sandbox."""
        if self.func_name != "workers.job.advance_run":
            raise ValueError(f"{self.func_name} is not a job of Probe Engine")
        return job.advance_run

    def delete(self, *arguments: Any, **options: Any) -> None:
        """The store drops a job that another has replaced. RQ would take that for the job's failure."""
        try:
            super().delete(*arguments, **options)
        except InvalidJobOperation:
            (options.get("pipeline") or self.connection).delete(self.key)


class Worker:
    def __init__(self, pool: Pool, settings: Settings, name: str, predecessor: str = "") -> None:
        store = Store(link.connect(settings.redis_url) if settings.redis_url else embedded.connect(settings))
        store.link.try_again = self._wait_for_redis
        self._runner = job.JobRunner(pool, settings, store, name)
        self._heartbeat = Heartbeat(
            self._runner, predecessor=predecessor, show_life=self._show_life, leave=self._ask_to_leave
        )
        self._rq: SimpleWorker | None = None
        self._job: Job | None = None
        self._waiting = False
        self._shown_at = time.monotonic()
        self._left_at: float | None = None
        self._complaint = ""

    def work(self) -> bool:
        """False if it left before its pool was finished, as on a signal."""
        job.runner.set(self._runner)
        for name in ("rq.worker", "rq.job"):
            logging.getLogger(name).setLevel(logging.WARNING)
        signal.signal(signal.SIGTERM, self._on_signal)
        signal.signal(signal.SIGINT, self._on_signal)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        self._heartbeat.start()
        # RQ's own loop quits when Redis does, and its pub/sub thread can hang the exit for a minute.
        with suppress(_Leave, Unavailable):
            while self._left_at is None:
                self._runner.store.link.call(self._take_job)
        self._waiting = False
        if self._rq:
            with suppress(RedisError, Unavailable):
                self._rq.register_death()  # type: ignore[no-untyped-call]
        return self._heartbeat.finished

    def _take_job(self) -> None:
        rq = self._rq = self._rq or self._register()
        try:
            self._waiting = True
            if self._left_at is not None:
                raise _Leave
            delivery = rq.dequeue_job_and_maintain_ttl(RQ_HEARTBEAT_SECONDS)
        finally:
            self._waiting = False
        self._complaint = ""
        if delivery:
            self._job = delivery[0]
            try:
                rq.execute_job(*delivery)
            finally:
                self._job = None
                rq.executions.clear()

    def _register(self) -> SimpleWorker:
        rq = SimpleWorker(
            self._runner.pool.queue,
            name=self._runner.name,
            connection=self._runner.store.redis,
            serializer=JSONSerializer,
            job_class=_OurJob,
            worker_ttl=RQ_HEARTBEAT_SECONDS + 15,
            maintenance_interval=60,
        )
        rq.max_connection_wait_time = 1
        with suppress(ValueError):  # It is registered already if the reply was lost.
            rq.register_birth()  # type: ignore[no-untyped-call]
        return rq

    def _show_life(self) -> None:
        """Keeps a long job from being shown as abandoned. Only the lease decides who holds the run."""
        if (
            time.monotonic() - self._shown_at > RQ_HEARTBEAT_SECONDS
            and (rq := self._rq)
            and (held := self._job)
        ):
            self._shown_at = time.monotonic()
            for execution in list(rq.executions.values()):
                rq.maintain_heartbeats(held, execution)

    def _wait_for_redis(self, trouble: Unavailable, _seconds: float) -> bool:
        """A worker holds on to what it has not committed for as long as Redis is away or refuses."""
        if str(trouble) != self._complaint:
            self._complaint = str(trouble)
            _log.warning("%s Waiting for it.", trouble)
        return self._left_at is None or time.monotonic() - self._left_at < PARTING_SECONDS

    def _ask_to_leave(self) -> None:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

    def _on_signal(self, *_: Any) -> None:
        if self._left_at is None:
            self._left_at = time.monotonic()
            self._runner.closing = True
            # Not from here: the code that the signal interrupted may hold the lock of the stop event.
            _thread.start_new_thread(self._runner.close, ())
        if self._waiting:
            raise _Leave
