"""What the engine's own run of the checks says against the work, as claims for the ledger."""

from collections.abc import Iterator

from engine.core.code.verification import Verification
from engine.core.probe.claim import Claim, accusation
from engine.core.probe.ledger import Gate
from engine.core.probe.subject import Subject
from engine.core.proof.faults import Fault
from engine.core.snapshot import CommandResult
from engine.core.tested import TestedRun
from engine.present.faults import sentence
from engine.sensors import Sensed
from engine.store.upgrades import with_todays_kind

_WORKED_BEFORE = (
    "regression",
    "hidden_failure",
    "unreliable",
    "unasked_behaviour",
    "test_dropped",
    "build_fails",
)


class FaultClaim(Claim):
    fault: Fault
    result: CommandResult | None
    """What the evidence's command gave, if that is one of the checks that failed."""


def failing_checks(tools: Sensed[TestedRun], _: Subject) -> Iterator[Claim]:
    run = tools.run
    # Only a review brings failing checks to this gate. It has excused any command that fails on the base too.
    is_finished_work = run.gate is Gate.HANDOFF
    if not (failed := run.failed):
        return
    for stored in _faults(failed):
        fault = with_todays_kind(stored, tools.workspace.files(run.snapshot))
        worked_before = fault.kind in _WORKED_BEFORE or (fault.kind == "command_fails" and is_finished_work)
        command = fault.command or next(iter(run.task.verify), None)
        claim = accusation(
            "regression" if worked_before else "requirement_loss",
            sentence(fault),
            path=fault.path,
            command=command if is_finished_work or fault.kind == "command_fails" else None,
        )
        result = next((each for each in failed.failures if each.command == claim.evidence.command), None)
        yield FaultClaim(**dict(claim), fault=fault, result=result)


def _faults(failed: Verification) -> Iterator[Fault]:
    """The judge has spoken for the commands of `verify`. Any other check that fails speaks for itself."""
    yield from failed.faults
    for check in failed.checks:
        if not check.passed and not (check.kind == "verify" and failed.faults):
            yield Fault(kind="command_fails", command=check.result.command, output=check.result.output)
