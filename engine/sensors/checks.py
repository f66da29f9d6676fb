"""What the engine's own run of the checks says against the work."""

from collections.abc import Iterator

from engine.core.probe.claim import Claim, accusation
from engine.core.probe.subject import Subject
from engine.sensors import Context


def failing_checks(tools: Context, _: Subject) -> Iterator[Claim]:
    run = tools.run
    if (failed := run.work.failed) is None:
        return
    yield from (accusation("requirement_loss", fault) for fault in failed.faults)
    for result in failed.failures:
        claim = f"`{result.command}` {'still ' * run.work.stuck}fails."
        yield accusation("requirement_loss", claim, command=result.command)
