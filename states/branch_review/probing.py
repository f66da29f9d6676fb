"""A review has one pass, so the critic reads the work even if the tests already speak against it."""

from collections.abc import Sequence

from engine.core.branch_review.run import ReviewRun
from engine.core.events import LedgerRecorded
from engine.core.probe.ledger import Finding
from engine.core.probe.subject import Subject
from states.branch_review.next_push import carry_over
from states.probe.assumed_defect_probe import criticized
from states.probe.carried_over import CarriedOver
from states.probe.ledger import graded
from states.tools import Tools


def probe_review(tools: Tools[ReviewRun], subject: Subject, detected: Sequence[Finding]) -> LedgerRecorded:
    run = tools.run
    if run.options.no_model or (detected and run.options.checks_first):
        return graded(run, subject, detected)
    return criticized(tools, subject, detected, carry_over(tools, subject) if run.reviewed else CarriedOver())
