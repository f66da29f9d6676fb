"""Turning a diff into a base and a snapshot. The user's checkout is only read."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from engine.core.ports import Blobs
from engine.core.snapshot import BASE, Base, SnapshotId
from engine.errors import InputError
from engine.files.entries import PLAIN, File, check_paths, read_file, write_file
from engine.snapshots.base import open_base
from engine.snapshots.git import Repository, git
from engine.snapshots.snapshot import Snapshot
from engine.snapshots.stored import StoredBase, store_base

PatchedFiles = Mapping[str, File | None]

_IDS = re.compile(rb"^index ([0-9a-f]+)\.\.([0-9a-f]+)", re.MULTILINE)
_SECTION = re.compile(rb"^(?=diff --git )", re.MULTILINE)
_HEADER = re.compile(
    rb"^diff --git (.+)\n(?:(?:\w+ mode|similarity) .+\n)*(?:(?:rename|copy) from (.+)\n\w+ to (.+))?",
    re.MULTILINE,
)
_BINARY = re.compile(rb"\Adiff --git .+\n(?:\w.*\n)*?Binary files .+ differ$", re.MULTILINE)
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")
_COLOURED_HEADER = re.compile(rb"^\x1b\[[\d;]*m(diff --git|@@) ", re.MULTILINE)


def with_diff(
    base: Base, diff: bytes, home: Path, blobs: Blobs, *, apart_from: Callable[[str], bool]
) -> tuple[Base, SnapshotId]:
    """The tree before the diff, and the snapshot after it. The checkout may have the diff applied or not."""
    stored = open_base(base, home, blobs)
    diff = _COLOUR.sub(b"", diff) if _COLOURED_HEADER.search(diff) else diff
    depth = ("-p0",) if _has_no_prefix(diff) else ()
    sections = _SECTION.split(diff)
    earlier, forward = _binary_sides(base, stored, [s for s in sections if _BINARY.search(s)], depth)
    text = b"".join(section for section in sections if not _BINARY.search(section))
    if not earlier or _SECTION.search(text):
        applied, reverted = _apply(stored, text, depth), _apply(stored, text, depth, "--reverse")
        if not isinstance(reverted, str) and (
            isinstance(applied, str) or _is_applied(stored, text, reverted)
        ):
            earlier, applied = {**earlier, **reverted}, {path: stored.file(path) for path in reverted}
        if isinstance(applied, str):
            raise InputError(
                f"The diff does not apply to {base.path}, and has not been applied there either.\n{applied}"
            )
        forward = {**forward, **applied}
    if earlier:
        files = ((path, earlier.get(path, stored.file(path))) for path in {*stored.entries, *earlier})
        present = ((path, file) for path, file in files if file)
        base = base.but(tree=store_base(present, stored.rules, home, base.path).tree)
    before = Snapshot(open_base(base, home, blobs), blobs, BASE)
    snapshot = before.with_files({path: file for path, file in forward.items() if not apart_from(path)})
    if snapshot == BASE:
        raise InputError(f"The diff changes nothing{' but cards' * any(map(apart_from, forward))}.")
    return base, snapshot


def _is_applied(stored: StoredBase, diff: bytes, touched: PatchedFiles) -> bool:
    """A diff that only adds or only removes lines may apply in both directions.

    Git's diffs give the id of each file's new content, which settles it.
    """
    results = tuple(name.decode() for _, name in _IDS.findall(diff))
    return any(stored.entries[path].oid.startswith(results) for path in touched if path in stored.entries)


def _has_no_prefix(diff: bytes) -> bool:
    """Whether the diff was made with --no-prefix, so that its header has no a/ and b/ before the names."""
    if not (header := _HEADER.search(diff)):
        return False
    names, old, new = header.groups()
    half = names[: len(names) // 2]
    return names == b"%s %s" % ((old, new) if old else (half, half))


def _binary_sides(
    base: Base, stored: StoredBase, sections: Sequence[bytes], depth: Sequence[str]
) -> tuple[PatchedFiles, PatchedFiles]:
    """The binary files before and after the diff.

    For these a diff gives only the ids of the contents, so they are looked up in the checkout and in git.
    If neither has a content, the checkout's file is used.
    """
    repository = Repository.around(Path(base.path))

    def content(path: str, oid: str) -> File | None:
        file = stored.file(path)
        if not oid.strip("0"):
            return None
        if (file and file.entry.oid.startswith(oid)) or not repository:
            return file
        data = repository.ask("cat-file", "blob", oid)
        return File(file.mode if file else PLAIN, data) if data else file

    before: dict[str, File | None] = {}
    after: dict[str, File | None] = {}
    for section in sections:
        if ids := _IDS.search(section):
            with _scratch(section) as (top, patch):
                [new], [old] = (_names(top, patch, *depth, *way) for way in ((), ("--reverse",)))
            old, new = (name.removeprefix(f"{stored.rules.subfolder}/") for name in (old, new))
            check_paths({old, new})
            before |= {new: None, old: content(old, ids[1].decode())}
            after |= {old: None, new: content(new, ids[2].decode())}
    return before, after


def _apply(stored: StoredBase, diff: bytes, depth: Sequence[str], *options: str) -> PatchedFiles | str:
    """The files that the diff touches, as they are afterwards. If it does not apply, git's error."""
    with _scratch(diff) as (top, patch):
        # Git lists a renamed file by its new name, and with --reverse by its old one.
        names = _names(top, patch, *depth) | _names(top, patch, *depth, "--reverse")
        # A diff's paths start at the top of the repository, and the project may be a folder below that.
        prefix = f"{stored.rules.subfolder}/"
        prefix = prefix if all(name.startswith(prefix) for name in names) else ""
        paths = {name.removeprefix(prefix): top / name for name in names}
        for path, place in paths.items():
            if file := stored.file(path):
                write_file(place, file)
        done = git("apply", "--whitespace=nowarn", *depth, *options, patch, cwd=top)
        if done.returncode:
            return done.stderr.decode(errors="replace").strip()
        return {path: read_file(place) for path, place in paths.items()}


@contextmanager
def _scratch(diff: bytes) -> Iterator[tuple[Path, Path]]:
    """An empty repository, and the diff as a file beside it."""
    with tempfile.TemporaryDirectory() as scratch:
        top, patch = Path(scratch, "tree"), Path(scratch, "diff")
        top.mkdir()
        patch.write_bytes(diff)
        git("init", "--quiet", "--template=", cwd=top)
        yield top, patch


def _names(top: Path, patch: Path, *options: str) -> set[str]:
    listed = git("apply", "--numstat", "-z", *options, patch, cwd=top)
    if listed.returncode:
        raise InputError(f"This is not a unified diff: {listed.stderr.decode(errors='replace').strip()}")
    return {os.fsdecode(row).split("\t", 2)[2] for row in listed.stdout.split(b"\0") if row}
