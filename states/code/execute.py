"""EXECUTE: the executor works on the unit in hand. What it leaves is judged by its diff alone."""

from engine.core.code import ratchet
from engine.core.code.run import CodeRun
from engine.sensors import scope
from states.code.roles.executor import build
from states.code.roles.outside import delegate
from states.tools import Events, Tools


def step(tools: Tools[CodeRun]) -> Events:
    if tools.run.work.finished:  # It has been through the write gate since.
        return []
    agent = tools.services.settings.executor
    built = delegate(tools, agent) if agent else build(tools)
    if built.obstacle:
        return [built.but(snapshot=ratchet.kept(tools.run, passed=False))]
    waits = scope.trespasses(tools, built.snapshot) or scope.pending_risk(tools, built.snapshot)
    return [built.but(pending=bool(waits))]
