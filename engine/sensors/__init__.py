"""What raises claims without a model. A sensor only says what it sees; `grade()` gives the status."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Protocol, TypeVar

from engine.core.code.comparison import Results
from engine.core.probe.claim import Claim
from engine.core.probe.subject import Subject
from engine.core.run import Run
from engine.core.snapshot import SnapshotId
from engine.workspace import Workspace


class Context(Protocol):
    """The part of a step's tools that a sensor needs."""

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
        only: Collection[str] = (),
        rerun: int = 0,
        seconds: float | None = None,
        access: bool = True,
    ) -> list[Results]: ...


C = TypeVar("C", bound=Context)
Sensor = Callable[[C, Subject], Iterable[Claim]]
"""The critic is one too, and needs more of the tools."""
