"""A diff from outside, as a base and a snapshot. The user's checkout is only read."""

import os
import re
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from engine.core.ports import Blobs
from engine.core.snapshot import BASE, Base, SnapshotId
from engine.errors import InputError
from engine.files.entries import File, read_file, write_file
from engine.workspace.base import StoredBase, open_base, store_base
from engine.workspace.git import git
from engine.workspace.snapshots import Snapshot

Files = Mapping[str, File | None]

_RESULT_ID = re.compile(rb"^index [0-9a-f]+\.\.([0-9a-f]+)", re.MULTILINE)


def with_diff(
    base: Base, diff: bytes, home: Path, blobs: Blobs, *, apart_from: Callable[[str], bool]
) -> tuple[Base, SnapshotId]:
    """The tree before the diff, and the snapshot after it, whichever of the two the checkout holds."""
    stored = open_base(base, home, blobs)
    forward, backward = _apply(stored, diff), _apply(stored, diff, "--reverse")
    if not isinstance(backward, str) and (isinstance(forward, str) or _is_applied(stored, diff, backward)):
        files = ((path, backward.get(path, stored.file(path))) for path in {*stored.entries, *backward})
        base = base.but(tree=store_base(((path, file) for path, file in files if file), stored.rules, home))
        forward = {path: stored.file(path) for path in backward}
    if isinstance(forward, str):
        raise InputError(f"The diff neither applies to {base.path}, nor is it applied there.\n{forward}")
    before = Snapshot(open_base(base, home, blobs), blobs, BASE)
    snapshot = before.with_files({path: file for path, file in forward.items() if not apart_from(path)})
    if snapshot == BASE:
        raise InputError(f"The diff changes nothing{' but cards' * any(map(apart_from, forward))}.")
    return base, snapshot


def _is_applied(stored: StoredBase, diff: bytes, touched: Files) -> bool:
    """Lines that are only added or only removed can fit either way. Git's diffs name the result."""
    results = tuple(name.decode() for name in _RESULT_ID.findall(diff))
    return any(stored.entries[path].oid.startswith(results) for path in touched if path in stored.entries)


def _apply(stored: StoredBase, diff: bytes, *options: str) -> Files | str:
    """The touched files afterwards, or git's complaint."""
    with tempfile.TemporaryDirectory() as scratch:
        top, patch = Path(scratch, "tree"), Path(scratch, "diff")
        top.mkdir()
        patch.write_bytes(diff)
        git("init", "--quiet", "--template=", cwd=top)
        names = set()
        for way in ((), ("--reverse",)):  # A rename is listed by one of its names each way.
            listed = git("apply", "--numstat", "-z", *way, patch, cwd=top)
            if listed.returncode:
                raise InputError(
                    f"This is not a unified diff: {listed.stderr.decode(errors='replace').strip()}"
                )
            names |= {os.fsdecode(row).split("\t", 2)[2] for row in listed.stdout.split(b"\0") if row}
        # Git writes paths from its top, and the project may be a folder below that.
        prefix = f"{stored.rules.subfolder}/"
        prefix = prefix if all(name.startswith(prefix) for name in names) else ""
        paths = {name.removeprefix(prefix): top / name for name in names}
        for path, place in paths.items():
            if file := stored.file(path):
                write_file(place, file)
        done = git("apply", "--whitespace=nowarn", *options, patch, cwd=top)
        if done.returncode:
            return done.stderr.decode(errors="replace").strip()
        return {path: read_file(place) for path, place in paths.items()}
