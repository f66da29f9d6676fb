"""The two sides of a review, as a base and a snapshot."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from engine.core.ports import Blobs
from engine.core.snapshot import BASE, Base, SnapshotId
from engine.errors import InputError
from engine.files.entries import Entry, File, check_paths, is_within, join, read_file
from engine.files.secrets import is_fixture, is_secret
from engine.intake.conversions import checked_out
from engine.review.revisions import Revisions
from engine.snapshots.base import base_of, open_base
from engine.snapshots.checkout import Checkout
from engine.snapshots.git import SUBMODULE, Repository, is_top
from engine.snapshots.ignore import IgnoreRules, decode_patterns
from engine.snapshots.snapshot import Snapshot

FileStream = Iterator[tuple[str, File]]


class ReviewedTrees(NamedTuple):
    base: Base
    head: SnapshotId
    withheld: tuple[str, ...]
    unseen_submodules: tuple[str, ...]


def take_trees(
    repository: Repository, root: Path, between: Revisions, home: Path, blobs: Blobs
) -> ReviewedTrees:
    """`root` is the project's folder. The base keeps it as its path, so it lends what is installed there."""
    subfolder = "/".join(root.relative_to(repository.top).parts)
    old_secrets: dict[str, Entry] = {}
    new_secrets: dict[str, Entry] = {}
    before = _without_secrets(_committed(repository, between.merge_base, subfolder), old_secrets)
    rules = _rules(repository, between.merge_base, subfolder)
    base = base_of(before, rules, root, between.merge_base, home, blobs)
    stored = open_base(base, home, blobs)
    after = (
        _committed(repository, between.head_commit, subfolder)
        if between.head
        else _working(repository, between.head_commit, root, subfolder, home)
    )
    changes: dict[str, File | None] = dict.fromkeys(stored.entries)
    for path, file in _without_secrets(after, new_secrets):
        if file.entry == stored.entries.get(path):
            del changes[path]
        else:
            changes[path] = file
    stored.credentials.keep(changes.values())
    withheld = {path for path, _ in old_secrets.items() ^ new_secrets.items()}
    moved = _moved_submodules(repository, between, subfolder)
    unseen = tuple(folder for folder in moved if not any(is_within(path, folder) for path in changes))
    return ReviewedTrees(
        base, Snapshot(stored, blobs, BASE).with_files(changes), tuple(sorted(withheld)), unseen
    )


def _moved_submodules(repository: Repository, between: Revisions, subfolder: str) -> list[str]:
    sides = (between.merge_base, between.head_commit) if between.head else ("--cached", between.merge_base)
    options = ("--raw", "-z", "--no-renames", "--relative", "--ignore-submodules=none")
    listing = repository.ask("diff", *options, *sides, cwd=repository.top / subfolder)
    words = os.fsdecode(listing).split("\0")[:-1]
    return [
        path for facts, path in zip(words[::2], words[1::2], strict=True) if facts.split()[1] == SUBMODULE
    ]


def _committed(repository: Repository, commit: str, subfolder: str) -> FileStream:
    """As git would check them out. A file that is checked out unchanged is read from there."""
    entries = repository.committed(commit, subfolder, submodules=True)
    check_paths(entries)
    folder, unchanged, stored = repository.top / subfolder, repository.unchanged(subfolder), {}
    if _attribute_files(entries) != _attribute_files(unchanged):
        unchanged = {}  # The user's files were checked out under other rules.
    for path, entry in entries.items():
        if entry.mode == SUBMODULE:
            yield from ((join(path, name), file) for name, file in _submodule(folder / path, entry.oid))
        elif unchanged.get(path) == entry and (file := read_file(folder / path)):
            yield path, file
        else:
            stored[path] = entry
    yield from checked_out(repository, commit, subfolder, stored).items()


def _attribute_files(entries: Mapping[str, Entry]) -> dict[str, Entry]:
    return {path: entry for path, entry in entries.items() if path.rpartition("/")[2] == ".gitattributes"}


def _submodule(folder: Path, commit: str) -> FileStream:
    if folder.is_symlink() or not is_top(folder):
        return
    if not Repository(folder).commit(commit):
        raise InputError(f"The submodule {folder} lacks commit {commit[:10]}. Run `git fetch` in it.")
    yield from _committed(Repository(folder), commit, "")


def _working(repository: Repository, commit: str, root: Path, subfolder: str, home: Path) -> FileStream:
    present = set()
    for path, file in Checkout(root, home).files():
        present.add(path)
        yield path, file
    # What git still tracks is not deleted: a checkout leaves out secrets, and a sparse one whole folders.
    unchanged, absent = repository.unchanged(subfolder), {}
    for path in set(repository.tracked(subfolder)) - present:
        if found := read_file(root / path):
            yield path, found
        elif path in unchanged and unchanged[path].mode != SUBMODULE:
            absent[path] = unchanged[path]
    yield from checked_out(repository, commit, subfolder, absent).items()


def _without_secrets(files: FileStream, secrets: dict[str, Entry]) -> FileStream:
    for path, file in files:
        if is_secret(path, file.data) and not is_fixture(path):
            secrets[path] = file.entry
        else:
            yield path, file


def _rules(repository: Repository, commit: str, subfolder: str) -> IgnoreRules:
    """The base's own, because they say which of the user's files commands may read."""
    entries = {}
    for path, entry in repository.committed(commit, "").items():
        folder, _, name = path.rpartition("/")
        if name == ".gitignore" and (is_within(folder, subfolder) or is_within(subfolder, folder)):
            entries[folder] = entry
    texts = {folder: decode_patterns(file.data) for folder, file in repository.files(entries).items()}
    texts[""] = repository.excludes() + texts.get("", "")
    return IgnoreRules({folder: text for folder, text in texts.items() if text}, subfolder)
