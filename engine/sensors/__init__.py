"""What raises claims without a model. A sensor only says what it sees; `grade()` gives the status."""

from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

from engine.core.probe.claim import Claim
from engine.core.probe.subject import Subject
from engine.core.run import Run
from engine.workspace import Workspace


class Context(Protocol):
    """The part of a step's tools that a sensor needs."""

    @property
    def run(self) -> Run: ...

    @property
    def workspace(self) -> Workspace: ...


C = TypeVar("C", bound=Context)
Sensor = Callable[[C, Subject], Iterable[Claim]]
"""The critic is one too, and needs more of the tools."""
