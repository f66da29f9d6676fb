"""Getting workers for a run, and following it while they work.

Imports are made where they are needed, since a submission starts its workers before it loads anything else.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from engine.errors import EngineError, InputError
from engine.files.locks import workspaces_locked
from engine.processes import pools
from engine.settings import load_settings
from engine.store import keys
from engine.stored_runs import StoredRuns

if TYPE_CHECKING:
    from engine.core.advance import Outcome
    from engine.core.events import Options
    from engine.core.run import Run
    from engine.core.task import KindName
    from engine.intake.submission import Intake, StrPath
    from engine.store.log import LogEntry
    from engine.view import RunView

MOST_WORKERS = 8
"""For one submission. More runs than this take turns."""

_UNSERVED_SECONDS = 10


class Dispatcher(StoredRuns):
    """What `Client` is built on. Our own front ends use it too, but it is no part of the public API."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = {**os.environ, **env}
        super().__init__(load_settings(self._env))
        self._log_start: int | None = None

    def require_model(self, model: str | None) -> None:
        """Refuses now a code run that would be refused later."""
        from engine.core.events import Options

        self._require_models("code", Options(model=model))

    def follow(self, run_id: str, tick: float = 0.5) -> Iterator[tuple[LogEntry | None, Run]]:
        """Each entry of the log with the run after it, until the run rests. A quiet `tick` gives no entry."""
        from engine.core.events import Submitted
        from engine.core.fold import fold, start

        run, last_served = None, time.monotonic()
        while run is None or run.live:
            entries = self.store.entries(run_id, run.seq if run else 0, wait=tick if run else 0)
            for entry in entries:
                if isinstance(entry.event, Submitted):
                    run = start(entry.event)
                elif run:
                    run = fold(run, [entry.event])
                if run:
                    yield entry, run
            if run is None:
                raise InputError(f"There is no run {run_id}. `engine list` shows them all.")
            if entries or self.settings.redis_url or self.store.served(run_id):
                last_served = time.monotonic()
            elif time.monotonic() - last_served > _UNSERVED_SECONDS:
                raise EngineError(
                    f"Run {run_id} has no workers left. "
                    f"{pools.last_words(self.settings, self._log_start)}\n`engine resume {run_id}` starts "
                    "new ones."
                )
            if not entries:
                yield None, run

    def _queue_one(self, intake: Intake, options: Options, replay: StrPath | None, queue: str) -> str:
        from engine.intake.submission import checked

        return checked(self.settings, [intake], options, replay).commit(self.settings, self.store, queue)[0]

    def _steer(self, run: Run, act: Callable[[Run], Outcome]) -> RunView:
        from engine.view import RunView

        act(run)  # Refuses a wrong move before any worker is started for it.
        self._require_models(run.task.kind, run.options)
        with workspaces_locked(self.settings.home):
            return RunView.of(self.store.steer(run.id, act, queue=self._queue_for(1)))

    def _require_models(self, kind: KindName, options: Options) -> None:
        from engine.intake.submission import require_models

        if not self.settings.redis_url:  # Shared workers bring their own.
            require_models(self.settings, kind, options)

    @contextmanager
    def _workers_for(self, runs: int) -> Iterator[str]:
        """Their queue. They are sent away if the submission is refused."""
        queue = self._queue_for(runs)
        try:
            yield queue
        except BaseException:
            if queue != keys.SHARED_QUEUE:
                pools.dismiss(self.settings, queue)
            raise

    def _queue_for(self, runs: int) -> str:
        if self.settings.redis_url:
            return keys.SHARED_QUEUE
        queue = keys.new_queue()
        self._log_start = pools.start(self.settings, queue, min(runs, MOST_WORKERS), self._env)
        return queue
