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
        case e.Resumed() if event.checks and run.verification and run.block:
            packet = run.block.packet.but(state=State.VERIFY_WITH_REAL_SIGNAL)
            return run.but(block=run.block.but(packet=packet), journal={})
    return run
