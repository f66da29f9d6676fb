"""The grading table: from what the engine saw of a claim's evidence, to its status."""

from typing import Literal, NamedTuple

from engine.core.code.diffs import is_prose
from engine.core.frozen import Frozen
from engine.core.probe.claim import Claim
from engine.core.probe.ledger import Basis, Gate, Label, Status
from engine.core.probe.reproduction import fail_alike, flaw
from engine.core.snapshot import CommandResult

Soundness = Literal["yes", "no", "unsure"]
"""The verifier's answer about located evidence. Every question is put so that "yes" means sound work."""

Expectation = Literal[
    "required", "contradicts_task", "worked_before", "intended_change", "too_strict", "unspecified", "unsure"
]
"""The verifier's answer about what a reproduction expects."""

WORTH_HOLDING = 7
"""Of 10. Nearly every change leaves some rare input wrong, so a review does not fail for less."""
WORTH_HOLDING_IF_IT_WORKED = 4
"""Someone may rely on what worked, so only a contrived or cosmetic break of it is minor."""


class Seen(Frozen):
    """What the engine has seen of one claim's evidence so far."""

    unlocated: str | None
    """Why the quote or the requirement is not there. None when it is."""
    detected: bool = False
    """Raised by one of the engine's own sensors, from what the engine saw itself."""
    in_review: bool = False
    """The work is someone else's, who is owed a reproduction of anything said against their code."""
    result: CommandResult | None = None
    ran_the_change: bool | None = None
    """For a command that passes: whether it ran the changed code, and not an old build of it, say."""
    control: CommandResult | None = None
    """For a command that never returns: the same one, with the code under test taken away."""
    on_base: CommandResult | None = None
    verdict: Soundness | Expectation | Literal["no verifier"] | None = None
    hold: int | None = None
    """In a review: how sure the verifier is, of 10, that a maintainer would hold the change back for it."""
    coherence: Soundness | Literal["no verifier"] | None = None
    """For a claim with a question: whether the requirements can be met without the user's answer."""

    @property
    def needs_the_user(self) -> bool:
        return self.coherence == "no"


class Grade(NamedTuple):
    status: Status
    reason: str
    basis: Basis | None = None
    label: Label | None = None


Need = Literal["result", "reach", "control", "on_base", "soundness", "expectation", "coherence"]
"""What the engine must see next. Asking for one thing at a time spends nothing on a claim already lost."""

_CONFIRMED = Grade(Status.ISSUE, "The cited text is there, and the verifier confirmed the claim.", "located")


def grade(claim: Claim, gate: Gate, seen: Seen) -> Grade | Need:
    if seen.detected:
        return Grade(Status.ISSUE, "The engine observed this itself, without a model.", "detector")
    if claim.mark == "watchlist":
        return _suspicion("The critic only asked that it be watched.")
    if claim.mark == "pass":
        return _cleared(claim, seen)
    if not claim.evidence.command:
        return _located(claim, gate, seen)
    if seen.result is None:
        return "result"
    if seen.result.passed and gate is Gate.HANDOFF and seen.ran_the_change is None:
        return "reach"
    if seen.result.passed and seen.ran_the_change is False:
        return _suspicion("The command passed, but it did not run the changed code, so it refutes nothing.")
    if seen.result.passed:
        return Grade(Status.FALSE_ALARM, "The command should have failed, and it passed.")
    if gate is Gate.HANDOFF and seen.on_base is None:
        return "on_base"
    # Nothing is wrong with a command that passes on the base, even if it now fails to import.
    sound = bool(seen.on_base and seen.on_base.passed)
    if not sound and (reason := flaw(seen.result)):
        return _suspicion(f"The reproduction is broken: {reason}.")
    # A failure says where it came from. A hang says nothing, so it must be shown to depend on the code.
    if seen.result.timed_out and not sound and seen.control is None:
        return "control"
    if seen.control and seen.control.timed_out:
        return _suspicion("The reproduction is broken: it hangs without the code under test too.")
    # Until a unit's code is verified, a failure shows only that the work is not done yet.
    if gate is not Gate.HANDOFF:
        return _located(claim, gate, seen)
    outcome = _reproduced(seen)
    confirmed = isinstance(outcome, Grade) and outcome.status is Status.ISSUE
    threshold = WORTH_HOLDING_IF_IT_WORKED if sound else WORTH_HOLDING
    if confirmed and seen.hold is not None and seen.hold < threshold:
        reason = "Reproduced and confirmed, but too rare or too mild to hold the change back."
        return Grade(Status.SUSPICION, reason, label="minor")
    return "coherence" if confirmed and claim.question and seen.coherence is None else outcome


def _cleared(claim: Claim, seen: Seen) -> Grade | Need:
    if claim.evidence.command:
        if seen.result is None:
            return "result"
        if not seen.result.passed:
            return _suspicion("The critic cleared it, but the command that it cites fails.")
    if seen.unlocated and (claim.evidence.quote or not claim.evidence.command):
        return _suspicion(f"The critic cleared it, but {seen.unlocated}.")
    return Grade(Status.FALSE_ALARM, "The critic cleared it, and the evidence is there.")


def _located(claim: Claim, gate: Gate, seen: Seen) -> Grade | Need:
    if seen.unlocated:
        return _suspicion(f"The evidence was not found: {seen.unlocated}.")
    # A question that the requirements already answer leaves a claim like any other.
    if claim.question and seen.coherence is None:
        return "coherence"
    if seen.needs_the_user:
        return _CONFIRMED
    if gate is Gate.HANDOFF and _needs_a_reproduction(claim, seen):
        return _suspicion("The code has passed its checks, and this was not reproduced.")
    match seen.verdict:
        case None:
            return "soundness"
        case "no":
            return _CONFIRMED
        case "yes":
            return Grade(Status.FALSE_ALARM, "The verifier refuted it.")
        case "no verifier":
            return _suspicion("The cited text is there, but there is no verifier to confirm the claim.")
        case _:
            return _suspicion("The cited text is there, but the verifier was unsure.")


def _needs_a_reproduction(claim: Claim, seen: Seen) -> bool:
    about_the_plan = claim.defect_class in ("test_gap", "overreach") and not seen.in_review
    return not about_the_plan and not is_prose(claim.evidence.path or "")


def _reproduced(seen: Seen) -> Grade | Need:
    assert seen.result and seen.on_base
    worked = seen.on_base.passed
    match seen.verdict:
        case None:
            return "expectation"
        case "required":
            reason = "Reproduced, and a requirement asks for what it expects."
            return Grade(Status.ISSUE, reason, "reproduced", "regression" if worked else "unmet")
        case "intended_change":
            return Grade(Status.FALSE_ALARM, "The behaviour has changed, as the requirements ask.")
        case "contradicts_task":
            return Grade(Status.FALSE_ALARM, "The requirements go against what the reproduction expects.")
        case "too_strict":
            return _suspicion("The reproduction fails, but it would also fail on other correct work.")
        case "unsure":
            return _suspicion("Reproduced, but the verifier was unsure what is required.")
    if worked:
        reason = "Reproduced, the same command passes on the base, and no requirement asks for that change."
        return Grade(Status.ISSUE, reason, "regression", "regression")
    if seen.verdict == "no verifier":
        return _suspicion(
            "It fails on the base as well, and there is no verifier to say that it is required."
        )
    reason = "It fails on the base as well, and no requirement covers it, so it is not this task's defect."
    # On the base it may only lack what the change adds.
    return Grade(
        Status.SUSPICION, reason, label="pre-existing" if fail_alike(seen.result, seen.on_base) else None
    )


def _suspicion(reason: str) -> Grade:
    return Grade(Status.SUSPICION, reason)
