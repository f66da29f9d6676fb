"""Bringing a snapshot into the user's checkout, by a three-way merge against the base."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engine.errors import EngineError
from engine.files.entries import EXECUTABLE, LINK, File, parents, read_file, remove, write_file
from engine.workspace.checkout import Checkout
from engine.workspace.git import git, is_url
from engine.workspace.snapshots import Snapshot


class Applied(NamedTuple):
    paths: tuple[str, ...]
    """What was written or deleted. Empty if the checkout had the changes already."""
    differs: bool
    """The checkout is not the verified tree, because the user has changed it too."""


class _Conflict(Exception):
    pass


def apply(snapshot: Snapshot, repo: str, home: Path) -> Applied:
    root = Path(repo)
    if is_url(repo) or not root.is_dir():
        raise EngineError(
            f"{repo} is not a checkout on this machine. Pipe `engine diff` into `git apply` in a clone of it."
        )
    try:
        writes = _merged(snapshot, root)
        _write_all(root, writes)
    except OSError as error:
        raise EngineError(f"Could not apply the changes to {root}: {error}") from error
    try:
        now = {path: file.entry for path, file in Checkout(root, home).files()}
    except EngineError:  # The changes are in. A file that cannot be read was not there to be verified.
        return Applied(tuple(writes), differs=True)
    return Applied(tuple(writes), now != {path: snapshot.entry(path) for path in snapshot.paths})


def _merged(snapshot: Snapshot, root: Path) -> dict[str, File | None]:
    deleted = {path for path, change in snapshot.changes.items() if not change}
    spellings = {path.casefold(): path for path in deleted}
    writes, conflicts = {}, []
    for path in sorted(snapshot.changes):
        theirs = snapshot.file(path)
        try:
            ours = _current(root, path, deleted)
            if theirs and (old := spellings.get(path.casefold())) and _is_one_file(root / old, root / path):
                ours = None  # Where case is ignored, deleting the old name takes this file too.
            merged = _merge(snapshot.base.file(path), ours, theirs)
        except _Conflict:
            conflicts.append(path)
            continue
        if merged != ours:
            writes[path] = merged
    if conflicts:
        raise EngineError(
            f"Nothing was applied: your own changes conflict with the run's in {', '.join(conflicts)}. "
            "Set yours aside and apply again, or merge `engine diff` by hand."
        )
    return writes


def _is_one_file(first: Path, second: Path) -> bool:
    with suppress(OSError):
        return os.path.samestat(first.lstat(), second.lstat())
    return False


def _current(root: Path, path: str, deleted: set[str]) -> File | None:
    """The user's file, once it is sure that nothing else of theirs stands in its way."""
    for parent in parents(path):
        if read_file(root / parent):
            if parent in deleted or (path in deleted and not (root / path).exists()):
                return None
            raise _Conflict
    place = root / path
    if path not in deleted and place.is_dir() and not place.is_symlink():
        inside = (inner for inner in place.rglob("*") if inner.is_symlink() or not inner.is_dir())
        if any(str(inner.relative_to(root)) not in deleted for inner in inside):
            raise _Conflict
    return read_file(place)


def _merge(base: File | None, ours: File | None, theirs: File | None) -> File | None:
    if ours in (base, theirs):
        return theirs
    if not (base and ours and theirs) or LINK in (base.mode, ours.mode, theirs.mode):
        raise _Conflict
    mode = theirs.mode if ours.mode == base.mode else ours.mode
    if ours.data in (base.data, theirs.data):
        return File(mode, theirs.data)
    if theirs.data == base.data:
        return File(mode, ours.data)
    with tempfile.TemporaryDirectory() as folder:
        sides = {"ours": ours, "base": base, "theirs": theirs}
        for name, side in sides.items():
            Path(folder, name).write_bytes(side.data)
        merged = git("merge-file", "--stdout", *sides, cwd=Path(folder))
    if merged.returncode:
        raise _Conflict
    return File(mode, merged.stdout)


def _write_all(root: Path, writes: dict[str, File | None]) -> None:
    """Everything that can be foreseen to fail, such as a full disk, fails before the first file changes."""
    if not writes:
        return
    for path in writes:
        folder = next(parent for parent in (root / path).parents if parent.is_dir())
        if not os.access(folder, os.W_OK):
            raise PermissionError(f"{folder} is not writable")
    staging = Path(tempfile.mkdtemp(prefix=".engine-apply-", dir=root))
    try:
        staged = {path: staging / str(number) for number, path in enumerate(writes)}
        for path, file in writes.items():
            if file:
                write_file(staged[path], file)
                _inherit(root / path, staged[path], file)
        for path in (path for path, file in writes.items() if not file):
            (root / path).unlink()
            for parent in reversed(list(parents(path))):
                with suppress(OSError):
                    (root / parent).rmdir()
        for path in (path for path, file in writes.items() if file):
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            if (root / path).is_dir():
                remove(root / path)  # Only empty folders are left in it.
            shutil.move(staged[path], root / path)
    finally:
        remove(staging)


def _inherit(old: Path, new: Path, file: File) -> None:
    """A changed file keeps its owner and its permissions."""
    if file.mode == LINK or old.is_symlink() or not old.is_file():
        return
    status = old.stat()
    permissions = status.st_mode & 0o777
    if (file.mode == EXECUTABLE) != bool(permissions & 0o100):
        readable = permissions & 0o444
        permissions = permissions | readable >> 2 if file.mode == EXECUTABLE else permissions & ~0o111
    new.chmod(permissions)
    with suppress(PermissionError):
        os.chown(new, status.st_uid, status.st_gid)
