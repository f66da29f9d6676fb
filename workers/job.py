"""The RQ job: advance one run for a time slice."""

import errno
import logging
import traceback
from collections import OrderedDict
from contextlib import suppress
from contextvars import ContextVar

from redis import RedisError
from rq import get_current_job

from engine import llm
from engine.causes import Cause
from engine.core.advance import Outcome, advance, fail, halt
from engine.core.kinds import KINDS
from engine.core.run import Run
from engine.errors import EngineError, Halt, Interrupted
from engine.settings import Settings
from engine.store import codec
from engine.store.link import Unavailable
from engine.store.log import LEASE_SECONDS, LeasedLog, load
from engine.store.runs import Store
from engine.workspace import Workspace
from states import steps_of
from workers.in_process import services_for, take_steps
from workers.pool import Pool

SLICE_SECONDS = 5
"""How long a run keeps its worker while other runs wait."""
DEATHS = 5
"""How many workers may die on one step before its run is blocked."""
REMEMBERED_RUNS = 64

_log = logging.getLogger(__name__)


class JobRunner:
    """Runs a worker's jobs, and keeps what it needs from one to the next."""

    def __init__(self, pool: Pool, settings: Settings, store: Store, name: str) -> None:
        self.pool = pool
        self.settings = settings
        self.store = store
        self.name = name
        self.held: LeasedLog | None = None
        self.closing = False
        self._folds: OrderedDict[str, Run] = OrderedDict()
        self._unreadable: set[str] = set()

    def close(self) -> None:
        """End the work under way, and take no more."""
        self.closing = True
        if held := self.held:
            held.stop.set()

    def serve(self, run_id: str, job_id: str) -> None:
        if not (run := self._recall(run_id)):
            return
        log = LeasedLog(self.store.link.pinned, run, holder=self.name, slice_seconds=SLICE_SECONDS)
        if self.closing or not log.acquire(LEASE_SECONDS, queue=self.pool.queue, job_id=job_id):
            return
        self.held = log
        try:
            if self.closing:
                log.stop.set()
            with suppress(Interrupted):
                self._work_on(log)
        finally:
            self.held = None
            self._remember(log.run)
            log.release()
        if not log.run.live:
            _log.info("Run %s is %s.", run_id, log.run.status)

    def _work_on(self, log: LeasedLog) -> None:
        workspace = None
        try:
            self._admit(log)
            services = services_for(log, self.settings, self.store.redis, log.stop)
            workspace = services.workspace
            take_steps(log, services)
        except (Interrupted, Unavailable, RedisError) as error:
            raise Interrupted from error
        except Exception as error:
            # Once told to stop, a step may fail for that very reason. A real fault will show again.
            if log.run.live and not log.stop.is_set():
                log.append(advance(log.run, self._outcome_of(error, log.run)))
        finally:
            if workspace:
                self._tidy(log, workspace)

    def _admit(self, log: LeasedLog) -> None:
        if log.deaths >= DEATHS:
            raise Halt(Cause.WORKERS_DIED, count=log.deaths, state=log.run.state)
        if log.run.options.sandbox == "none" and not self.pool.allow_unsandboxed:
            raise Halt(Cause.SANDBOX_REQUIRED)

    def _outcome_of(self, error: Exception, run: Run) -> Outcome:
        settings = self.settings
        if isinstance(error, Halt):
            return halt(run, error)
        if isinstance(error, EngineError):
            return halt(run, Halt(Cause.WORKER_ERROR, error=llm.redact(settings, str(error))))
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return halt(run, Halt(Cause.DISK_FULL, place=error.filename or settings.home))
        detail = llm.redact(settings, "".join(traceback.format_exception(error)))
        _log.error("Run %s failed in %s.\n%s", run.id, run.state, detail)
        return fail(llm.redact(settings, f"Internal error: {type(error).__name__}: {error}"), detail)

    def _tidy(self, log: LeasedLog, workspace: Workspace) -> None:
        with suppress(EngineError, OSError):
            # A cancel is committed by the user, so this worker has yet to read it.
            run = load(self.store.link, log.run.id, log.run) if log.stop.is_set() else log.run
            if not run.live and run.block is None:
                workspace.discard()

    def _recall(self, run_id: str) -> Run | None:
        """The log is read before the lease is taken, so a run that is too new is left for a newer worker."""
        try:
            return load(self.store.link, run_id, self._folds.pop(run_id, None))
        except Unavailable:
            raise
        except EngineError as error:
            if run_id not in self._unreadable:
                self._unreadable.add(run_id)
                _log.warning("%s", error)
            return None

    def _remember(self, run: Run) -> None:
        if run.live:
            self._folds[run.id] = run
            if len(self._folds) > REMEMBERED_RUNS:
                self._folds.popitem(last=False)


runner: ContextVar[JobRunner] = ContextVar("runner")


def warm_up() -> None:
    """Do before the fork what each worker would otherwise do again in its first run."""
    llm.preload()
    codec.build_validators()
    for name, kind in KINDS.items():
        steps_of(name)
        kind.table.machine  # noqa: B018 (built on first use)


def advance_run(run_id: str) -> None:
    """Delivering this twice, or late, does no harm: only the holder of the lease can commit."""
    job = get_current_job()
    with suppress(Unavailable):  # The reconciler queues the run again.
        runner.get().serve(run_id, job.id if job else "")
