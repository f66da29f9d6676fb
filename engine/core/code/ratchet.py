"""The ratchet: a repair is kept only if it passes, and makes nothing else worse."""

from collections.abc import Sequence

from engine.core.code.comparison import Results, having
from engine.core.code.run import CodeRun
from engine.core.snapshot import SnapshotId


def kept(run: CodeRun, *, passed: bool) -> SnapshotId:
    """What the run goes on from. A first attempt that fails is worked on further, and a repair is dropped."""
    return run.snapshot if passed else run.work.repair_from or run.snapshot


def guarded(run: CodeRun) -> list[Sequence[str]]:
    """The checks that may not get worse, whether or not they are due. Each group shares a copy."""
    groups: list[Sequence[str]] = [[command] for command in run.progress.reproductions]
    if run.work.repair_from or run.on_last_unit:  # Both may write any unit's files.
        groups += [
            *([unit.check] for unit in run.progress.finished if unit.check not in run.replaced_checks),
            run.task.verify,
        ]
    return groups


def worse(before: Results, now: Results) -> bool:
    if now.result.passed:
        return False
    return before.result.passed or any(now.outcome(name) != "passed" for name in having("passed", [before]))
