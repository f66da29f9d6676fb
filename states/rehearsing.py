"""Finding out which test runs a step will need, while it is still waiting for a long one.

Which narrow run comes next depends on the results of those before it, so they cannot all be announced at
once. A rehearsal goes through them in a thread of its own, on the free cores. It records nothing and decides
nothing: the step asks for the same runs afterwards, and finds them made.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from engine.core.code.comparison import Results
from engine.core.proof.request import EVERYTHING, TestRequest
from engine.core.run import Run
from engine.core.snapshot import SnapshotId
from engine.errors import EngineError, Halt, Interrupted
from engine.proof.context import Context
from engine.workspace import Workspace
from states.reuse import TestCall
from states.suite_runs import SuiteRuns

DELAY_SECONDS = 2
"""A suite that has ended by then leaves no time to make use of."""


@dataclass(frozen=True)
class Rehearsal:
    """A `Context` whose test runs do not enter the journal."""

    run: Run
    workspace: Workspace
    runs: SuiteRuns
    _over: Future[Any] = field(default_factory=Future)

    @contextmanager
    def going_through(self, work: Callable[[Context], object]) -> Iterator[None]:
        """Does the work until the block ends. A run that it has begun by then goes on."""

        def go_through() -> None:
            # The step will meet the same error itself, if it matters.
            with suppress(Interrupted, EngineError, Halt, OSError):
                if not wait([self._over], DELAY_SECONDS).done:
                    work(self)

        thread = threading.Thread(target=go_through, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._over.set_result(None)
            thread.join()

    def test(
        self,
        purpose: str,
        snapshot: SnapshotId,
        commands: Sequence[str],
        *,
        request: TestRequest = EVERYTHING,
        rerun: int = 0,
        seconds: float | None = None,
        access: bool = True,
    ) -> list[Results]:
        call = TestCall.of(self.run.task, snapshot, commands, request, rerun, seconds, access=access)
        if not self._over.done() and (made := self.runs.start_early(call)):
            wait([made, self._over], return_when=FIRST_COMPLETED)
            if not self._over.done():
                return [Results(*each) for each in made.result().ran]
        raise Interrupted

    def test_soon(
        self,
        snapshot: SnapshotId,
        commands: Sequence[str],
        request: TestRequest,
        seconds: float | None = None,
    ) -> None:
        if not self._over.done():
            call = TestCall.of(self.run.task, snapshot, commands, request, 0, seconds, access=True)
            self.runs.start_early(call)
