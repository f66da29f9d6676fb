"""A folder for each kind of task, and in it a module for each state."""

from engine.core.advance import Outcome, advance, halt
from engine.core.kind import require
from engine.core.machine import State, Trigger
from engine.core.ports import RunLog
from engine.core.task import KindName
from engine.errors import Halt
from states import branch_review, code, research
from states.tools import Services, Step, Tools

__all__ = ["Services", "take_step"]

STEPS: dict[KindName, dict[State, Step]] = {
    "code": code.STEPS,
    "research": research.STEPS,
    "review": branch_review.STEPS,
}


def take_step(log: RunLog, services: Services) -> None:
    """Do the work of the run's present state, and commit where it leads."""
    try:
        if log.run.steering and not log.run.journal:  # Between two steps.
            outcome = Outcome(imposed=Trigger.STEERED)
        else:
            outcome = Outcome(STEPS[log.run.task.kind][log.run.state](Tools(log, services)))
    except Halt as stop:
        outcome = halt(log.run, stop)
    events = advance(log.run, outcome)
    require(events, "a step records something, or leads on")
    log.append(events)
