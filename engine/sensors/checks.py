"""What the engine's own run of the checks says against the work."""

from collections.abc import Iterator

from engine.core.probe.claim import Claim, accusation
from engine.core.probe.ledger import Gate
from engine.core.probe.subject import Subject
from engine.sensors import Context


def failing_checks(tools: Context, _: Subject) -> Iterator[Claim]:
    run = tools.run
    if (failed := run.work.failed) is None:
        return
    broken = failed.proof.regressions if failed.proof else ()
    for claim in (fault.partition("\n")[0] for fault in failed.faults):
        test = next((name for name in broken if claim.startswith(f"{name} ")), None)
        file = (test or claim).partition("::")[0].partition(" ")[0]
        commands = [command for shown, command in failed.shown_by if shown == claim]
        # A fault that belongs to no one command, such as a changed test, is shown with the first that fails.
        commands += (result.command for result in failed.failures if result.command in run.task.verify)
        yield accusation(
            "regression" if test else "requirement_loss",
            claim,
            path=file if tools.workspace.content(run.snapshot, file) is not None else None,
            command=next(iter(commands or run.task.verify), None) if run.gate is Gate.HANDOFF else None,
        )
    # Where the faults name a command's tests, the command itself need not be named too.
    told = set(run.task.verify) - set(failed.proof.uncounted) if failed.proof and failed.faults else ()
    for result in (each for each in failed.failures if each.command not in told):
        claim = f"`{result.command}` {'still ' * run.work.stuck}fails."
        yield accusation(
            "regression" if result.command in broken else "requirement_loss", claim, command=result.command
        )
