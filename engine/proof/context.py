"""What gathering needs from the step that it is part of."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from engine.core.code.comparison import Results
from engine.core.proof.request import EVERYTHING, TestRequest
from engine.core.run import Run
from engine.core.snapshot import SnapshotId
from engine.workspace import Workspace


class Context(Protocol):
    @property
    def run(self) -> Run: ...

    @property
    def workspace(self) -> Workspace: ...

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
    ) -> list[Results]: ...

    def test_soon(
        self,
        snapshot: SnapshotId,
        commands: Sequence[str],
        request: TestRequest,
        seconds: float | None = None,
    ) -> None: ...


class RehearsingContext(Context, Protocol):
    """The step's own context. Unlike that of a rehearsal, it can start a rehearsal."""

    def rehearsing(self, work: Callable[[Context], object]) -> AbstractContextManager[None]:
        """Does the work on the free cores while the block lasts, so that its runs are ready afterwards."""
