"""A folder for each kind of task, and in it a module for each state."""

from contextlib import closing
from importlib import import_module
from typing import Any

from engine.core.advance import Outcome, advance, halt
from engine.core.kind import require
from engine.core.machine import State, Trigger
from engine.core.ports import RunLog
from engine.core.task import KindName
from engine.errors import Halt
from states.tools import Services, Step, Tools

__all__ = ["Services", "steps_of", "take_step"]

_FOLDERS: dict[KindName, str] = {"code": "code", "research": "research", "review": "branch_review"}


def steps_of(kind: KindName) -> dict[State, Step[Any]]:
    """Imported on first use, so that a run does not wait for the libraries of other kinds."""
    steps: dict[State, Step[Any]] = import_module(f"states.{_FOLDERS[kind]}").STEPS
    return steps


def take_step(log: RunLog, services: Services) -> None:
    """Do the work of the run's present state, and commit where it leads."""
    try:
        if log.run.steering and not log.run.journal:  # Between two steps.
            outcome = Outcome(imposed=Trigger.STEERED)
        else:
            with closing(Tools(log, services)) as tools:
                outcome = Outcome(steps_of(log.run.task.kind)[log.run.state](tools))
    except Halt as stop:
        outcome = halt(log.run, stop)
    events = advance(log.run, outcome)
    require(events, "a step records something, or leads on")
    log.append(events)
