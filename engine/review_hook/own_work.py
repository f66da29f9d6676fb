"""Telling the agent's work from everything else that has changed in the checkout since the prompt.

The review compares the working tree with a base. That base is the working tree as it was at the prompt,
with all the changes for which the agent is not responsible. What is left between the two is its own work.
"""

import os
from collections.abc import Collection
from typing import NamedTuple

from engine.review_hook.trees import FileVersion, Moment, Trees


class Sides(NamedTuple):
    """The two trees that the review compares."""

    base: str
    head: str


def sides_of(trees: Trees, start: Moment, now: Moment, edited_by_others: Collection[str]) -> Sides:
    if now.tree == start.tree and now.commit == start.commit:
        return Sides(now.tree, now.tree)
    changed = trees.differences(start.tree, now.tree)
    # A file that is still there has not been deleted, even if git has since been told to ignore it.
    missing = [path for path, (_, new) in changed.items() if not new.exists]
    if ignored := [path for path in missing if os.path.lexists(trees.top / path)]:
        now = trees.now(also=ignored)
    base = _without_shelved_work(trees, start, now)
    base = _with_commits_of_others(trees, base, start, now)
    remaining = trees.differences(base, now.tree)
    theirs = {path: new for path, (_, new) in remaining.items() if path in edited_by_others}
    return Sides(trees.edited(base, theirs), now.tree)


def branches_left_behind(trees: Trees, start: Moment, now: Moment) -> list[str]:
    """The branches on which the agent made commits that the working tree no longer has."""
    visited = set(_entries_since(trees, "HEAD", start.time)) - {start.commit, now.commit}
    if not visited:
        return []
    listed = trees.ask(
        *("for-each-ref", "--format=%(committerdate:unix) %(refname:short)", "--no-merged=HEAD"),
        *(f"--points-at={commit}" for commit in visited),
        "refs/heads",
    )
    rows = (row.partition(" ") for row in listed.splitlines())
    return [branch for made, _, branch in rows if int(made) >= start.time]


def _without_shelved_work(trees: Trees, start: Moment, now: Moment) -> str:
    """The tree at the prompt, less the user's uncommitted changes that the agent has put away safely.

    It may have stashed them, or committed them to a branch that it then left. That is not undoing them.
    """
    shelved: set[str] = set()
    for stash in _entries_since(trees, "refs/stash", start.time):
        untracked = trees.resolve(f"{stash}^3")
        shelved |= {*trees.differences(f"{stash}^", stash), *trees.differences(None, untracked)}
    left_at = trees.resolve(start.branch) if start.branch and start.branch != now.branch else None
    if left_at and trees.ask("merge-base", left_at, "HEAD") != left_at:
        shelved |= set(trees.differences(start.commit, left_at))
    shelved &= set(trees.differences(start.tree, now.tree))
    uncommitted = trees.differences(start.commit, start.tree)
    return trees.edited(start.tree, {path: old for path, (old, _) in uncommitted.items() if path in shelved})


def _with_commits_of_others(trees: Trees, base: str, start: Moment, now: Moment) -> str:
    """Adds what the agent brought in by switching to another branch, by pulling or by rebasing."""
    foundation = _newest_commit_of_others(trees, start, now)
    if foundation is None or foundation == start.commit:
        return base
    since = start.commit
    if start.commit and start.branch and start.branch == now.branch:
        # The branch is the same, so if it has lost commits, as by a reset, that is the agent's doing.
        since = trees.ask("merge-base", start.commit, foundation) or start.commit
    ours = trees.differences(since, base)
    files = {
        path: _merged(trees, old, ours[path].new, new) if path in ours else new
        for path, (old, new) in trees.differences(since, foundation).items()
    }
    return trees.edited(base, files)


def _newest_commit_of_others(trees: Trees, start: Moment, now: Moment) -> str | None:
    """The commit on which the agent's own commits stand. Its own are those made since the prompt."""
    if now.commit is None or now.commit == start.commit:
        return now.commit
    known = [f"^{start.commit}"] if start.commit else []
    listed = trees.line("rev-list", "--first-parent", "--timestamp", "--parents", now.commit, *known)
    foundation: str | None = now.commit
    for made, _, *parents in map(str.split, listed.splitlines()):
        if int(made) < start.time:
            break
        foundation = parents[0] if parents else None
    return foundation


def _merged(trees: Trees, original: FileVersion, ours: FileVersion, theirs: FileVersion) -> FileVersion:
    """Where the two conflict, theirs is taken, so that the agent's resolution is part of the review."""
    from engine.delivery.merge import MergeConflict, merge_file
    from engine.files.entries import File
    from engine.snapshots.git import SUBMODULE

    versions = (original, ours, theirs)
    if not all(version.exists and version.mode != SUBMODULE for version in versions):
        return theirs
    files = [File(version.mode, trees.run("cat-file", "blob", version.oid)) for version in versions]
    try:
        merged = merge_file(files[0], files[1], files[2], trees.folder)
    except MergeConflict:
        return theirs
    assert merged
    return FileVersion(merged.mode, trees.line("hash-object", "-w", "--stdin", given=merged.data))


def _entries_since(trees: Trees, ref: str, time: int) -> list[str]:
    """The commits to which git's log of the ref says that it has been moved."""
    return trees.ask("rev-list", "--walk-reflogs", f"--max-age={time}", ref, "--").split()
