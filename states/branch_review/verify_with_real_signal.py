"""VERIFY_WITH_REAL_SIGNAL: run the checks on the base and on the change."""

from functools import partial

from engine.core.events import Verified
from engine.sensors.base import BaseRun
from engine.sensors.trial import Trial
from states.probe.roles import rulings
from states.tools import Events, Tools


def step(tools: Tools) -> Events:
    base = BaseRun(tools)
    trial = Trial(tools, base, base.known | base.red, partial(rulings.on_changed_tests, tools))
    if not all(each.result.passed for each in trial.results) and (obstacle := base.obstacle()):
        raise obstacle
    return [Verified(verification=trial.verification(), kept=tools.run.snapshot)]
