"""What follows a probe. Each kind lists its rules, and no model has a say here."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from engine.causes import Cause
from engine.core.machine import Trigger
from engine.core.probe.ledger import Action, Finding
from engine.core.run import AnyRun, Run
from engine.errors import Halt


class Decision(NamedTuple):
    choice: Trigger
    reason: str
    rollback: bool = False
    question: str | None = None
    stop: Halt | None = None
    """For `blocked`, its cause."""


DecisionRule = Callable[[AnyRun], Decision | None]


def decide(run: AnyRun, rules: Iterable[DecisionRule[AnyRun]]) -> Decision:
    """The first rule that applies decides. If none does, the work passes."""
    decisions = (decision for rule in rules if (decision := rule(run)))
    return next(decisions, Decision(Trigger.PASS, "No issue was confirmed."))


def ask_the_user(run: Run) -> Decision | None:
    if found := bound_to(run, Action.ASK_USER):
        return blocked_by(Halt(Cause.QUESTION, findings=listing(found)), found[0].question)
    return None


def look_again(run: Run) -> Decision | None:
    ledger = run.ledgers[-1]
    is_unchanged = ledger.pointer.snapshot == run.pointer.snapshot
    if ledger.unsettled and ledger.risk and not ledger.gathered and is_unchanged:
        reason = f"The work is high risk, so the critic looks again at {listing(ledger.unsettled)}"
        return Decision(Trigger.NEEDS_EVIDENCE, reason)
    return None


def bound_to(run: Run, action: Action) -> list[Finding]:
    return [finding for finding in run.outstanding if finding.action is action]


def limit_reached(name: str, limit: int, evidence: str) -> Decision:
    return blocked_by(Halt(Cause.LIMIT, name=name, limit=limit, detail=evidence))


def blocked_by(stop: Halt, question: str | None = None) -> Decision:
    return Decision(Trigger.BLOCKED, str(stop), question=question, stop=stop)


def listing(findings: Iterable[Finding]) -> str:
    return " ".join(f"{finding.id}: {finding.claim}" for finding in findings)
