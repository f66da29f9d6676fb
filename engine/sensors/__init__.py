"""What raises claims without a model. A sensor only says what it sees; `grade()` gives the status."""

from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

from engine.core.probe.claim import Claim
from engine.core.probe.subject import Subject
from engine.core.run import AnyRun, Run
from engine.workspace import Workspace

_Run_co = TypeVar("_Run_co", bound=Run, covariant=True)


class Sensed(Protocol[_Run_co]):
    """What a sensor may look at. It runs no command."""

    @property
    def run(self) -> _Run_co: ...

    @property
    def workspace(self) -> Workspace: ...


Sensor = Callable[[Sensed[AnyRun], Subject], Iterable[Claim]]
