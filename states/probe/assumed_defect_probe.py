"""ASSUMED_DEFECT_PROBE: assume a serious defect, look for proof, and grade what is offered."""

from engine.core.probe.ledger import Gate
from states.probe.evidence import detected, examine
from states.probe.gates import Gates
from states.probe.ledger import graded
from states.probe.roles.critic import find_defects
from states.tools import Events, Tools


def step(gates: Gates, tools: Tools) -> Events:
    run, subject = tools.run, gates.subject_of(tools)
    sensors = gates.detectors.get(run.gate, ())
    findings = [detected(tools, subject, claim) for sensor in sensors for claim in sensor(tools, subject)]
    if run.gate is Gate.IMPASSE and run.work.obstacle:
        claims = [run.work.obstacle]
    elif findings and (run.gate is not Gate.IMPASSE or run.work.repair_from or run.only_unproved):
        claims = []  # The detectors have settled what comes next. A critic's time is better spent on that.
    else:
        claims = find_defects(tools, subject)
    return [graded(run, subject, [*findings, *(examine(tools, subject, claim) for claim in claims)])]
