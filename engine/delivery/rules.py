"""Which runs may be applied to a checkout, and which may be taken out of it again."""

from collections.abc import Callable, Sequence
from pathlib import Path

from engine.core.kinds import KINDS
from engine.core.run import Run
from engine.delivery.applying import is_applied
from engine.errors import InputError


def require_a_verified_change(run: Run) -> None:
    if KINDS[run.task.kind].only_judges:
        raise InputError(
            f"Run {run.id} is a review, and has changed nothing. "
            f"To mend what it found: engine review --run {run.id} --fix"
        )
    if run.status != "done":
        raise InputError(
            f"Run {run.id} is {run.status}, so its changes are not verified. "
            f"To take them all the same: engine diff {run.id} | git apply"
        )


def require_nothing_applied_on_top(
    run: Run, newest_first: Sequence[str], load: Callable[[str], Run], home: Path
) -> None:
    """`newest_first` has the ids of all runs. Only one that is newer than `run` can build on it."""
    applied = [run_id for run_id in newest_first if is_applied(home, run_id)]
    newer = applied[: applied.index(run.id)] if run.id in applied else []
    for later in map(load, newer):
        if later.base and any(start.run_id == run.id for start in later.base.starts):
            raise InputError(
                f"Nothing was undone: run {later.id} builds on this one, and is applied too. "
                f"First: engine undo {later.id}"
            )
