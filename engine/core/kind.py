"""What the core must know of a kind of task. `states` has each kind's steps, and `present` its view."""

from collections.abc import Callable, Mapping, Sequence
from typing import Generic, NamedTuple

from engine.core.events import Event, Submitted
from engine.core.probe.decision import DecisionRule
from engine.core.run import AnyRun
from engine.core.table import Table
from engine.errors import IllegalMove


class Kind(NamedTuple, Generic[AnyRun]):
    table: Table
    start: Callable[[Submitted], AnyRun]
    fold: Callable[[AnyRun, Event], AnyRun]
    """What an event means to this kind, once what it means to every run is folded in."""
    rules: Sequence[DecisionRule[AnyRun]]
    """What follows a probe, in the order in which they are tried."""
    admit: Callable[[AnyRun, Event], None]
    """Raises unless the kind's promises allow the event."""
    admit_done: Callable[[AnyRun], None]
    has_repository: bool
    required_keys: Mapping[str, str]
    unused_keys: Mapping[str, str]
    """Keys of a task file, each with what to tell a user who lacks or gives it."""
    only_judges: bool = False
    """It judges the work of others, and so needs no planner or executor, and has no result to go on from."""
    writes_code: bool = False


def require(holds: object, promise: str) -> None:
    if not holds:
        raise IllegalMove(promise)
