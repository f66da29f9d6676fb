"""The grading table: from what the engine saw of a claim's evidence, to its status."""

from typing import Literal, NamedTuple

from engine.core.code.diffs import is_prose
from engine.core.frozen import Frozen
from engine.core.probe.claim import Claim
from engine.core.probe.ledger import Basis, Gate, Status
from engine.core.probe.reproduction import as_predicted, flaw, prints
from engine.core.snapshot import CommandResult

Soundness = Literal["yes", "no", "unsure"]
"""The verifier's answer about located evidence. Every question is put so that "yes" means sound work."""

Expectation = Literal["required", "forbidden", "unspecified", "unsure"]
"""The verifier's answer about what a reproduction expects."""


class Seen(Frozen):
    """What the engine has seen of one claim's evidence so far."""

    unlocated: str | None
    """Why the quote or the requirement is not there. None when it is."""
    detected: bool = False
    """Raised by one of the engine's own sensors, from what the engine saw itself."""
    result: CommandResult | None = None
    control: CommandResult | None = None
    """For a command that never returns: the same one, with the code under test taken away."""
    on_base: CommandResult | None = None
    verdict: Soundness | Expectation | Literal["no verifier"] | None = None
    coherence: Soundness | Literal["no verifier"] | None = None
    """For a claim with a question: whether the requirements can be met without the user's answer."""

    @property
    def needs_the_user(self) -> bool:
        return self.coherence == "no"


class Grade(NamedTuple):
    status: Status
    reason: str
    basis: Basis | None = None


Need = Literal["result", "control", "on_base", "soundness", "expectation", "coherence"]
"""What the engine must see next. Asking for one thing at a time spends nothing on a claim already lost."""

_CONFIRMED = Grade(Status.ISSUE, "Located, and the verifier confirmed it.", "located")


def grade(claim: Claim, gate: Gate, seen: Seen) -> Grade | Need:
    if seen.detected:
        return Grade(Status.ISSUE, "The engine's own detector fired.", "detector")
    if claim.mark == "watchlist":
        return _suspicion("The critic only asked that it be watched.")
    if claim.mark == "pass":
        if seen.unlocated:
            return _suspicion(f"The critic cleared it, but {seen.unlocated}.")
        return Grade(Status.FALSE_ALARM, "The critic cleared it, and the evidence is there.")
    if not claim.evidence.command:
        return _located(claim, gate, seen)
    if seen.result is None:
        return "result"
    if seen.result.passed and prints(seen.result, claim.evidence.prediction):
        return _suspicion("The command printed what was predicted, but it passed, so it tests nothing.")
    if seen.result.passed:
        return Grade(Status.FALSE_ALARM, "The command was predicted to fail, and it passed.")
    if reason := flaw(seen.result):
        return _suspicion(f"The reproduction is broken: {reason}.")
    if not as_predicted(seen.result, claim.evidence.prediction):
        return _suspicion("The command failed, but not as predicted.")
    # A failure says where it came from. A hang says nothing, so it must be shown to depend on the code.
    if seen.result.timed_out and seen.control is None:
        return "control"
    if seen.control and seen.control.timed_out:
        return _suspicion("The reproduction is broken: it hangs without the code under test too.")
    # Until a unit's code is verified, a failure shows only that the work is not done yet.
    if gate is not Gate.HANDOFF:
        return _located(claim, gate, seen)
    outcome = _reproduced(seen)
    confirmed = isinstance(outcome, Grade) and outcome.status is Status.ISSUE
    return "coherence" if confirmed and claim.question and seen.coherence is None else outcome


def _located(claim: Claim, gate: Gate, seen: Seen) -> Grade | Need:
    if seen.unlocated:
        return _suspicion(f"Not located: {seen.unlocated}.")
    # A question that the requirements already answer leaves a claim like any other.
    if claim.question and seen.coherence is None:
        return "coherence"
    if seen.needs_the_user:
        return _CONFIRMED
    if gate is Gate.HANDOFF and _says_code_misbehaves(claim):
        return _suspicion("The code has passed its checks, and this was not reproduced.")
    match seen.verdict:
        case None:
            return "soundness"
        case "no":
            return _CONFIRMED
        case "yes":
            return Grade(Status.FALSE_ALARM, "The verifier refuted it.")
        case "no verifier":
            return _suspicion("Located, but there is no verifier to confirm it.")
        case _:
            return _suspicion("Located, but the verifier was unsure.")


def _says_code_misbehaves(claim: Claim) -> bool:
    return claim.defect_class not in ("test_gap", "overreach") and not is_prose(claim.evidence.path or "")


def _reproduced(seen: Seen) -> Grade | Need:
    match seen.verdict:
        case None:
            return "expectation"
        case "required":
            return Grade(
                Status.ISSUE, "Reproduced, and a requirement asks for what it expects.", "reproduced"
            )
        case "forbidden":
            return Grade(Status.FALSE_ALARM, "The requirements go against what the reproduction expects.")
        case "unsure":
            return _suspicion("Reproduced, but the verifier was unsure what is required.")
    if seen.on_base is None:
        return "on_base"
    if seen.on_base.passed:
        return Grade(Status.ISSUE, "Reproduced, and the same command passes on the base.", "regression")
    if seen.verdict == "no verifier":
        return _suspicion(
            "It fails on the base as well, and there is no verifier to say that it is required."
        )
    return _suspicion("It fails on the base as well, and no requirement covers it: not this task's defect.")


def _suspicion(reason: str) -> Grade:
    return Grade(Status.SUSPICION, reason)
