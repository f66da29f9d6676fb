"""What the engine's own run of the checks says against the work."""

from collections.abc import Iterator

from engine.core.probe.claim import Claim, accusation
from engine.core.probe.subject import Subject
from engine.sensors import Context


def failing_checks(tools: Context, _: Subject) -> Iterator[Claim]:
    run = tools.run
    if (failed := run.work.failed) is None:
        return
    yield from (accusation("requirement_loss", fault.partition("\n")[0]) for fault in failed.faults)
    # Where the faults name a command's tests, the command itself need not be named too.
    told = set(run.task.verify) - set(failed.proof.uncounted) if failed.proof and failed.faults else ()
    for result in (each for each in failed.failures if each.command not in told):
        claim = f"`{result.command}` {'still ' * run.work.stuck}fails."
        yield accusation("requirement_loss", claim, command=result.command)
