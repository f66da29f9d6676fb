"""How a review starts, and what events mean to it."""

from engine.core import events as e
from engine.core import tested
from engine.core.branch_review.run import ReviewRun
from engine.core.machine import State
from engine.core.probe.ledger import Gate
from engine.core.snapshot import BASE, SnapshotId


def first_state(change: SnapshotId) -> State:
    """With no change there is nothing to test, and the probe reads the author's plan."""
    return State.ASSUMED_DEFECT_PROBE if change == BASE else State.VERIFY_WITH_REAL_SIGNAL


def start(event: e.Submitted) -> ReviewRun:
    return ReviewRun.submitted(
        event,
        state=first_state(event.head),
        gate=Gate.PLAN if event.head == BASE else Gate.HANDOFF,
        snapshot=event.head,
        reviewed=event.reviewed,
        previous_review=event.previous_review,
        dismissals=event.dismissals,
    )


def fold(run: ReviewRun, event: e.Event) -> ReviewRun:
    run = tested.fold(run, event)
    match event:
        case e.Verified():
            # If the tests have run before, the user has since changed how, and what was found then is void.
            return run.but(verification=event.verification, issues=())
        case e.Ended():
            return run.but(failing_when_cancelled=event.failing)
        case e.LedgerRecorded(ledger=ledger) if not ledger.gathered:
            # Each reading starts afresh, so only the issues that it raises itself are open.
            return run.but(issues=tuple(issue for issue in run.issues if issue.finding in ledger.findings))
        case e.Resumed() if run.block and (event.answer or (event.checks and run.verification)):
            # All that has been judged so far was judged without this answer, or by the old commands.
            packet = run.block.packet.but(state=first_state(run.snapshot))
            return run.but(block=run.block.but(packet=packet), journal={})
    return run
