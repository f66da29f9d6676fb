"""Whom a code run's probe hears, once the detectors have spoken."""

from collections.abc import Sequence

from engine.core.code.run import CodeRun
from engine.core.events import LedgerRecorded
from engine.core.probe.ledger import Finding, Gate
from engine.core.probe.subject import Subject
from states.probe.assumed_defect_probe import criticized, criticized_unless_detected
from states.probe.carried_over import CarriedOver
from states.probe.evidence import examine
from states.probe.ledger import graded
from states.tools import Tools


def probe_code(tools: Tools[CodeRun], subject: Subject, detected: Sequence[Finding]) -> LedgerRecorded:
    run = tools.run
    if run.gate is Gate.IMPASSE and run.work.obstacle:
        return graded(run, subject, [*detected, examine(tools, subject, run.work.obstacle)])
    if run.gate is Gate.IMPASSE and not (run.work.repair_from or run.only_unproved):
        # The detectors say only that the checks fail. The critic may find why the unit cannot pass them.
        return criticized(tools, subject, detected, CarriedOver())
    return criticized_unless_detected(tools, subject, detected)
