"""A review of the working tree, a branch or a range of commits."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from engine.core.events import Submitted
from engine.core.ports import Blobs
from engine.core.reviewed import Reviewed
from engine.core.snapshot import BASE
from engine.core.task import DEFAULTS_FILE, Task
from engine.core.title import first_line
from engine.environment.discovery.guess import with_guesses
from engine.errors import EngineError, InputError, NothingToReview
from engine.files.defaults import with_defaults
from engine.files.entries import join
from engine.files.task import load_defaults
from engine.files.text import read_text, text_of
from engine.files.tree import MAX_BYTES
from engine.intake.submission import Intake, StrPath
from engine.intake.trees import take_trees
from engine.review import requirements
from engine.review.dismissals import dismissals_for
from engine.review.revisions import Revisions, branch_of, find_revisions, repository_around
from engine.snapshots.base import open_base
from engine.snapshots.git import Repository
from engine.snapshots.snapshot import Snapshot


def from_git_range(
    task: Task,
    change: str | None,
    base: str | None,
    repo: StrPath | None,
    *,
    config: Path | None,
    since_prompt: bool,
) -> Intake:
    """The task's goal is empty, to be taken from the first requirement once those are known."""
    top = repository_around(repo or ".").top
    folder = Path(repo).expanduser().resolve() if repo else top
    task = task.but(kind="review", repo=str(folder), base=base, head=change)
    return Intake(task, partial(with_change, config=config, since_prompt=since_prompt))


def with_change(
    event: Submitted, home: Path, blobs: Blobs, config: Path | None = None, since_prompt: bool = False
) -> Submitted:
    """Adds both trees, and what the task leaves open: its goal, its requirements and its settings."""
    task, home = event.task, home.resolve()
    repository, root = repository_around(task.repo), Path(task.repo)
    between = find_revisions(repository, task.base, task.head)
    try:
        base, head, withheld, unseen_submodules = take_trees(repository, root, between, home, blobs)
    except OSError as error:
        raise EngineError(f"Could not copy {root} into {home}: {error}") from error
    if head == BASE and unseen_submodules:
        raise InputError(
            f"The change only moves the submodule {', '.join(unseen_submodules)} to a commit that is not "
            "checked out. Run `git submodule update --init --recursive`, and review again."
        )
    if head == BASE:
        raise NothingToReview(_nothing_to_review(between, withheld))
    if config:
        defaults = load_defaults(read_text(config, MAX_BYTES), str(config))
    else:
        defaults = _defaults(repository, between, base.subfolder)
    own = task
    task, taken = with_defaults(own, defaults)
    reviewed = Reviewed(
        base=between.base,
        head=between.head,
        merge_base=between.merge_base,
        head_commit=between.head_commit if between.head else None,
        since_prompt=since_prompt,
        branch=branch_of(repository, between),
        withheld=withheld,
        unseen_submodules=unseen_submodules,
        config=str(config) if config else None,
        own_env=tuple(own.env),
        own_services=tuple(each.name for each in own.services),
        unused_config=None if config else _unused_config(root / DEFAULTS_FILE, defaults),
    )
    if not (task.goal or task.requirements):
        messages = requirements.from_commits(repository, between)
        task = task.but(requirements=messages or [requirements.UNSTATED])
        reviewed = reviewed.but(requirements_from="commits" if messages else "default")
    stored = open_base(base, home, blobs)
    before = Snapshot(stored, blobs, BASE)
    changed = Snapshot(stored, blobs, head).changed_since(before)
    event = with_guesses(event.but(task=task), before, changed, repository.tracked(base.subfolder))
    task, reviewed = event.task, reviewed.but(verify_guessed="verify" in event.guesses.keys)
    if not task.verify and event.options.no_model:
        raise InputError(
            f"No test command was found on {between.base}, and a review without a model needs one. Name one "
            "with --verify."
        )
    return event.but(
        task=task.but(goal=task.goal or _goal(task, reviewed)),
        base=base,
        head=head,
        reviewed=reviewed,
        from_defaults=taken,
        dismissals=dismissals_for(repository, between.base_tip, home),
    )


def _goal(task: Task, reviewed: Reviewed) -> str:
    """It is also the review's title in the list of runs."""
    if reviewed.requirements_from == "default":
        return f"Review the changes in {reviewed.head or 'the working tree'} against {reviewed.base}."
    return first_line(task.requirements[0])


def _defaults(repository: Repository, between: Revisions, subfolder: str) -> Task:
    """Those of the base's tip, so that a branch chooses none of its own settings."""
    path = join(subfolder, DEFAULTS_FILE)
    name, data = f"{between.base}:{path}", repository.ask("cat-file", "blob", f"{between.base_tip}:{path}")
    return load_defaults(text_of(data, name, MAX_BYTES), name)


def _unused_config(path: Path, used: Task) -> str | None:
    """The working tree's file, as `--config` would name it, if its settings are not those in use."""
    if not path.is_file():
        return None
    with suppress(InputError):  # A file that cannot be read differs too.
        if load_defaults(read_text(path, MAX_BYTES), str(path)) == used:
            return None
    return os.path.relpath(path)


def _nothing_to_review(between: Revisions, withheld: tuple[str, ...]) -> str:
    if withheld:
        return f"There is nothing to review but {', '.join(withheld)}, and files of secrets are never read."
    return (
        f"There is nothing to review: {between.head or 'your working tree'} adds nothing to {between.base}. "
        "Name another base with --base, or a range such as HEAD~1..HEAD."
    )
