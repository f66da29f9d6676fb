"""The closure gate: every issue is bound to an action. `Run.has_carried_out` says when that closes it."""

from engine.core.probe.claim import Claim
from engine.core.probe.ledger import Action, Basis, Gate


def bind(claim: Claim, gate: Gate, basis: Basis | None) -> Action:
    """The action that a confirmed claim commits the run to."""
    if basis == "detector" and gate is Gate.IMPASSE:
        return Action.PASS_CHECK
    reproduced = basis != "located" and bool(claim.evidence.command)
    if claim.question:
        return Action.ASK_USER
    # Only a reproduction may throw away code that has passed its checks.
    if claim.level == "plan" and (reproduced or gate is not Gate.HANDOFF):
        return Action.ROLL_BACK
    if gate is Gate.WRITE:
        return Action.DROP_PENDING
    if reproduced:
        return Action.REPAIR
    return Action.SPLIT if claim.proposed_action == "split_unit" else Action.REVISE
