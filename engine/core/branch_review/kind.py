"""A review: its table, its decision, and the promises that are its own."""

from engine.core.branch_review.fold import fold, start
from engine.core.branch_review.run import ReviewRun
from engine.core.code.audit import audit_checks
from engine.core.events import Built, Event, PlanDrafted, Verified
from engine.core.kind import Kind, require
from engine.core.machine import State, Trigger
from engine.core.probe.decision import Decision, ask_the_user, bound_to, listing, look_again
from engine.core.probe.ledger import Action, Finding, Gate
from engine.core.probe.reproduction import fail_alike, flaw
from engine.core.table import PROBING, Table, on_decision, recorded

# Whatever is decided, acting on it is left to the work's author.
TABLE = Table(
    (State.VERIFY_WITH_REAL_SIGNAL, Trigger.CHECKS_RAN, State.ASSUMED_DEFECT_PROBE, recorded(Verified)),
    *PROBING,
    on_decision(Trigger.PASS, State.DONE),
    on_decision(Trigger.REPAIR, State.DONE),
    on_decision(Trigger.PATCH_PLAN, State.DONE),
    on_decision(Trigger.SPLIT, State.DONE),
)


def _mend_broken_commands(run: ReviewRun) -> Decision | None:
    """The critic is told not to try its commands first, so it gets one chance to mend them."""
    ledger = run.ledgers[-1]
    if not ledger.gathered and (found := list(filter(_has_a_broken_command, ledger.unsettled))):
        reason = f"A reproduction seems to be broken, so the critic looks again at {listing(found)}"
        return Decision(Trigger.NEEDS_EVIDENCE, reason)
    return None


def _has_a_broken_command(finding: Finding) -> bool:
    now, before = finding.result, finding.on_base
    return bool(now and before and not before.passed and (flaw(now) or fail_alike(now, before)))


def _tell_the_author(run: ReviewRun) -> Decision | None:
    """The gravest kind of issue says what the author should do first."""
    is_a_plan = run.gate is Gate.PLAN
    if found := bound_to(run, Action.ROLL_BACK):
        return Decision(Trigger.PATCH_PLAN, f"The approach is wrong: {listing(found)}")
    # A defect that is reproduced before there is any change is one for the planned work to mend.
    if not is_a_plan and (found := bound_to(run, Action.REPAIR)):
        return Decision(Trigger.REPAIR, f"Reproduced {listing(found)}")
    work = "plan" if is_a_plan else "change"
    if found := bound_to(run, Action.SPLIT):
        return Decision(Trigger.SPLIT, f"The {work} does too much at once: {listing(found)}")
    if found := bound_to(run, Action.REVISE):
        return Decision(Trigger.PATCH_PLAN, f"The {work} must be revised for {listing(found)}")
    return None


def _admit(run: ReviewRun, event: Event) -> None:
    require(not isinstance(event, Built | PlanDrafted), "a review plans nothing and writes nothing")
    if isinstance(event, Verified):
        audit_checks(run, event.verification)


def _admit_done(run: ReviewRun) -> None:
    require(run.ledgers, "a review ends with a ledger")


REVIEW = Kind(
    TABLE,
    start,
    fold,
    (ask_the_user, _mend_broken_commands, _tell_the_author, look_again),
    _admit,
    _admit_done,
    has_repository=True,
    only_judges=True,
    required_keys={},
    unused_keys={"plan": "is not read by a review. `engine probe` takes a plan."},
)
