"""Starts a pool's workers, and replaces any that dies. It never talks to Redis, so nothing holds it up."""

import faulthandler
import gc
import json
import logging
import os
import select
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, NoReturn

from engine.errors import EngineError
from engine.processes import launch, locks
from workers.pool import TICK_SECONDS, Pool
from workers.prctl import die_with_parent, name_process

WorkerLife = Callable[[Pool, str, str], bool]
"""A worker's life, given its own name and that of the one it replaces. True if no successor is needed."""

GRACE_SECONDS = 15
"""How long workers get to hand their runs back before they are killed."""
RESPITE_SECONDS = 0.5
"""The least time between two starts in one place, so that a worker which cannot start does not spin."""
FALSE_STARTS = 6
"""After so many in a row, a private pool gives a place up. A run that kills its workers is blocked sooner."""
STARTED_SECONDS = 60
"""A worker that has lived this long has made no false start."""

_LEFT_EARLY = 75
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_STOPS = {signal.SIGTERM, signal.SIGINT}
_log = logging.getLogger(__name__)


class _Place(NamedTuple):
    """One worker's place in the pool: who had it last, and since when."""

    name: str = ""
    since: float = -RESPITE_SECONDS
    false_starts: int = 0


class Supervisor:
    def __init__(self, pool: Pool, count: int, work: WorkerLife | None) -> None:
        """Workers are forked to do `work`. Without it, each is a new program."""
        self._pool = pool
        self._work = work
        self._vacant = [_Place()] * count
        self._workers: dict[int, _Place] = {}
        self._kill_at: float | None = None
        self._signalled = False
        self._wake, self._waker = os.pipe()

    def run(self) -> None:
        os.set_blocking(self._waker, False)
        signal.set_wakeup_fd(self._waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in _STOPS:
            signal.signal(number, self._on_signal)
        while self._workers or self._vacant:
            if self._signalled or self._pool.must_stop():
                self._wind_down()
            for place in [
                place for place in self._vacant if time.monotonic() - place.since >= RESPITE_SECONDS
            ]:
                self._fill(place)
            if (self._workers or self._vacant) and select.select([self._wake], [], [], TICK_SECONDS)[0]:
                os.read(self._wake, 4096)
            self._reap()

    def _on_signal(self, *_: object) -> None:
        self._signalled = True

    def _wind_down(self) -> None:
        self._vacant.clear()
        if self._kill_at is None:
            self._kill_at = time.monotonic() + GRACE_SECONDS
            self._tell_all(signal.SIGTERM)
            self._tell_all(signal.SIGCONT)
        elif time.monotonic() > self._kill_at:
            self._tell_all(signal.SIGKILL)

    def _tell_all(self, number: int) -> None:
        for pid in self._workers:
            os.kill(pid, number)

    def _reap(self) -> None:
        for pid in list(self._workers):
            exited, status = os.waitpid(pid, os.WNOHANG)
            if not exited:
                continue
            place, code = self._workers.pop(pid), os.waitstatus_to_exitcode(status)
            if code not in (0, _LEFT_EARLY):
                _log.warning(
                    "Worker %d %s.", pid, f"got signal {-code}" if code < 0 else f"exited with {code}"
                )
            # SIGKILL comes from outside, and says nothing of how the next worker will fare.
            false_start = code != -signal.SIGKILL and time.monotonic() - place.since < STARTED_SECONDS
            place = place._replace(false_starts=place.false_starts + 1 if false_start else 0)
            # A private pool's worker leaves of its own accord when the queue is finished.
            if self._pool.shared or (code and place.false_starts < FALSE_STARTS):
                self._vacant.append(place)
            elif code:
                _log.error("%d workers in a row ended soon after their start.", FALSE_STARTS)

    def _fill(self, vacant: _Place) -> None:
        name = os.urandom(8).hex()
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)  # The worker unblocks them when it can handle them.
        try:
            pid = self._start(name, vacant.name)
            self._vacant.remove(vacant)
            self._workers[pid] = vacant._replace(name=name, since=time.monotonic())
        except OSError as error:
            _log.warning("Cannot start a worker: %s.", error.strerror)
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)

    def _start(self, name: str, predecessor: str) -> int:
        if not self._work:
            command = launch.command("worker", json.dumps(self._pool), name, predecessor)
            return os.posix_spawn(command[0], command, os.environ)
        if (pid := os.fork()) == 0:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            os.close(self._wake)
            os.close(self._waker)
            be_worker(self._work, self._pool, name, predecessor)
        return pid


def be_worker(work: WorkerLife, pool: Pool, name: str, predecessor: str) -> NoReturn:
    code = 1
    try:
        name_process("engine-worker")
        # A private pool has nobody to start it again, so its workers carry on as orphans.
        if pool.shared:
            die_with_parent(signal.SIGTERM)
        code = 0 if work(pool, name, predecessor) else _LEFT_EARLY
    except BaseException:
        _log.exception("A worker crashed.")
    finally:
        os._exit(code)


def _load(*, warm: bool) -> WorkerLife:
    """Import the product. Frozen, its pages are never touched by the collector, and stay shared."""
    gc.disable()  # Imports make many objects and no garbage.
    from engine.settings import load_settings
    from workers import job, worker

    settings = load_settings()
    if warm:
        job.warm_up()
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()
    return lambda pool, name, predecessor: worker.Worker(pool, settings, name, predecessor).work()


def load_and_work(pool: Pool, name: str, predecessor: str) -> bool:
    try:
        work = _load(warm=False)
    except EngineError as error:
        _log.error("%s", error)  # Another worker would meet the same settings, so this is no crash.
        return True
    return work(pool, name, predecessor)


def _work_to_fork(pool: Pool, count: int) -> WorkerLife | None:
    if sys.platform != "linux":
        # The system libraries of macOS crash in a child that was forked without exec.
        from engine.settings import load_settings

        load_settings()  # Bad ones end the pool here, and not each worker in turn.
        return None
    # A lone worker has nobody to share with. It imports only what its run needs, and we stay small.
    return _load(warm=True) if count > 1 or pool.shared else load_and_work


def start_logging() -> None:
    faulthandler.enable(2)  # A compiled library that crashes says nothing of its own.
    logging.basicConfig(format="%(asctime)s [%(process)d] %(message)s", level=logging.WARNING)
    logging.getLogger("workers").setLevel(logging.INFO)
    logging.raiseExceptions = False  # The log may be on the very disk that is full.


def main(arguments: list[str]) -> None:
    name_process("engine-pool")
    start_logging()
    queue, (count, lock, starter, allow_unsandboxed) = arguments[0], map(int, arguments[1:])
    pool = Pool(queue, lock if lock >= 0 else None, starter, bool(allow_unsandboxed), time.monotonic())
    if pool.shared:
        die_with_parent(signal.SIGTERM)
    try:
        work = _work_to_fork(pool, count)
    except EngineError as error:
        sys.exit(str(error))
    Supervisor(pool, count, work).run()
    if pool.lock is not None:
        locks.remove(Path(os.environ["ENGINE_HOME"]), queue, pool.lock)
    os._exit(0)  # Taking the imports apart again would only keep `engine stop` waiting.
