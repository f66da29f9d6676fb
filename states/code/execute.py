"""EXECUTE: the executor works on the unit in hand. What it leaves is judged by its diff alone."""

from engine.core.advance import Outcome
from engine.core.machine import Trigger
from states.code import guards
from states.code.roles.executor import build
from states.code.roles.outside import delegate
from states.tools import Tools


def step(tools: Tools) -> Outcome:
    if tools.run.work.finished:  # It has been through the write gate since.
        return Outcome(Trigger.UNIT_FINISHED)
    agent = tools.services.settings.executor
    built = delegate(tools, agent) if agent else build(tools)
    if built.obstacle:
        return Outcome(Trigger.CANNOT_PROCEED, (built,))
    if guards.trespasses(tools, built.snapshot) or guards.pending_risk(tools, built.snapshot):
        return Outcome(Trigger.WRITE_PENDING, (built.but(pending=True),))
    return Outcome(Trigger.UNIT_FINISHED, (built,))
