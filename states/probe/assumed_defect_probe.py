"""ASSUMED_DEFECT_PROBE: assume a serious defect, look for proof, and grade what is offered."""

from engine.core.advance import Outcome
from engine.core.probe.ledger import Gate
from states.code.subject import subject_of
from states.probe.detectors import detect
from states.probe.evidence import examine, settled
from states.probe.ledger import graded
from states.probe.roles.critic import find_defects
from states.tools import Tools


def step(tools: Tools) -> Outcome:
    run, subject = tools.run, subject_of(tools)
    detected = detect(tools)
    if run.gate is Gate.IMPASSE and run.work.obstacle:
        claims = [run.work.obstacle]
    elif detected and (run.gate is not Gate.IMPASSE or run.work.repair_from):
        claims = []  # The detectors have settled what comes next. A critic's time is better spent on that.
    else:
        claims = find_defects(tools, subject, settled(tools))
    return graded(run, subject, [*detected, *(examine(tools, subject, claim) for claim in claims)])
