"""Bringing a snapshot into the user's checkout, and taking it out again."""

from pathlib import Path
from typing import NamedTuple

from engine.errors import EngineError, InputError
from engine.workspace.checkout import Checkout
from engine.workspace.git import is_url
from engine.workspace.merge import Step, merge_into
from engine.workspace.snapshots import Snapshot
from engine.workspace.transaction import Journal, locked


class Applied(NamedTuple):
    paths: tuple[str, ...]
    """What was written or deleted. Empty if the checkout had the changes already."""
    differs: bool
    """The result is not the verified tree: the user has changed it too, or a branch leaves their work out."""


def checkout_at(repo: str) -> Path:
    if is_url(repo) or not Path(repo).is_dir():
        raise EngineError(
            f"{repo} is not a checkout on this machine. Pipe `engine diff` into `git apply` in a clone of it."
        )
    return Path(repo)


def apply(snapshot: Snapshot, repo: str, home: Path, run_id: str) -> Applied:
    root, journal = checkout_at(repo), Journal.of(home, run_id)
    try:
        change = {path: Step(snapshot.base.file(path), snapshot.file(path)) for path in snapshot.changes}
        with locked(home, root):
            steps, conflicts = merge_into(root, change, journal.scratch)
            if conflicts:
                raise EngineError(
                    "Nothing was applied: your own changes conflict with the run's in "
                    f"{', '.join(conflicts)}. "
                    "Set yours aside and apply again, or merge `engine diff` by hand."
                )
            journal.apply(root, steps)
    except OSError as error:
        raise EngineError(f"Could not apply the changes to {root}: {error}") from error
    try:
        now = {path: file.entry for path, file in Checkout(root, home).files()}
    except EngineError:  # The changes are in. A file that cannot be read was not there to be verified.
        return Applied(tuple(steps), differs=True)
    return Applied(tuple(steps), now != {path: snapshot.entry(path) for path in snapshot.paths})


def undo(repo: str, home: Path, run_id: str) -> tuple[str, ...]:
    """Takes back what `apply` wrote, which leaves what the user had already. Returns the paths changed."""
    root, journal = checkout_at(repo), Journal.of(home, run_id)
    try:
        with locked(home, root):
            if not (applied := journal.applied()):
                raise InputError(
                    f"Nothing to undo: run {run_id} was not applied to {root}, or is undone already. "
                    "A branch that `--branch` made is removed with `git branch -D NAME`."
                )
            steps, conflicts = merge_into(root, applied.reverse, journal.scratch)
            if conflicts:
                raise EngineError(
                    "Nothing was undone: your later edits conflict with the run's in "
                    f"{', '.join(conflicts)}. Set yours aside and undo again, or take the change out by hand."
                )
            journal.undo(applied, steps)
    except OSError as error:
        raise EngineError(f"Could not undo the changes in {root}: {error}") from error
    return tuple(steps)
