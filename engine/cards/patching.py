"""A diff from outside, as a base and a snapshot. The user's checkout is only read."""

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
from engine.workspace.base import open_base
from engine.workspace.git import Repository, git
from engine.workspace.snapshots import Snapshot
from engine.workspace.stored import StoredBase, store_base

Files = Mapping[str, File | None]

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
    """The tree before the diff, and the snapshot after it, whichever of the two the checkout holds."""
    stored = open_base(base, home, blobs)
    diff = _COLOUR.sub(b"", diff) if _COLOURED_HEADER.search(diff) else diff
    depth = ("-p0",) if _has_no_prefix(diff) else ()
    sections = _SECTION.split(diff)
    earlier, forward = _binary_sides(base, stored, [s for s in sections if _BINARY.search(s)], depth)
    text = b"".join(section for section in sections if not _BINARY.search(section))
    if not earlier or _SECTION.search(text):
        ahead, back = _apply(stored, text, depth), _apply(stored, text, depth, "--reverse")
        if not isinstance(back, str) and (isinstance(ahead, str) or _is_applied(stored, text, back)):
            earlier, ahead = {**earlier, **back}, {path: stored.file(path) for path in back}
        if isinstance(ahead, str):
            raise InputError(f"The diff neither applies to {base.path}, nor is it applied there.\n{ahead}")
        forward = {**forward, **ahead}
    if earlier:
        files = ((path, earlier.get(path, stored.file(path))) for path in {*stored.entries, *earlier})
        present = ((path, file) for path, file in files if file)
        base = base.but(tree=store_base(present, stored.rules, home, base.path).tree)
    before = Snapshot(open_base(base, home, blobs), blobs, BASE)
    snapshot = before.with_files({path: file for path, file in forward.items() if not apart_from(path)})
    if snapshot == BASE:
        raise InputError(f"The diff changes nothing{' but cards' * any(map(apart_from, forward))}.")
    return base, snapshot


def _is_applied(stored: StoredBase, diff: bytes, touched: Files) -> bool:
    """Lines that are only added or only removed can fit either way. Git's diffs name the result."""
    results = tuple(name.decode() for _, name in _IDS.findall(diff))
    return any(stored.entries[path].oid.startswith(results) for path in touched if path in stored.entries)


def _has_no_prefix(diff: bytes) -> bool:
    """Git's prefixes differ from each other, so without them a header has just the names that follow it."""
    if not (header := _HEADER.search(diff)):
        return False
    names, old, new = header.groups()
    half = names[: len(names) // 2]
    return names == b"%s %s" % ((old, new) if old else (half, half))


def _binary_sides(
    base: Base, stored: StoredBase, sections: Sequence[bytes], depth: Sequence[str]
) -> tuple[Files, Files]:
    """Before and after. "Binary files differ" has only the contents' ids, which the checkout or git may know.

    A content that neither knows is taken to be what the checkout has.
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


def _apply(stored: StoredBase, diff: bytes, depth: Sequence[str], *options: str) -> Files | str:
    """The touched files afterwards, or git's complaint."""
    with _scratch(diff) as (top, patch):
        # A rename is listed by one of its names each way.
        names = _names(top, patch, *depth) | _names(top, patch, *depth, "--reverse")
        # Git writes paths from its top, and the project may be a folder below that.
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
