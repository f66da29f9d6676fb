"""How bases are stored on this host's disk. Similar bases share their files.

    bases/TREE/index.json   the entry of each file in `files`, and the ignore rules
    bases/TREE/files/       the whole tree; or, with `under`, only the files that differ from that base's
    bases/TREE/under        a symlink to the base that this one is a layer over
    bases/TREE/from-SOURCE  exists if the base was taken from that folder on this host, and not rebuilt
    bases/TREE/credentials/ the credentials that a change adds, which its snapshots leave out
    latest/SOURCE           names the last base of a folder or URL, so that the next can share its files

A file that the last base has too is never written again: it is left to the layer below, or hard-linked.
"""

import hashlib
import json
import os
import sys
import tempfile
import time
from array import array
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from engine.causes import Cause
from engine.core.frozen import digest
from engine.errors import Halt
from engine.files import secrets
from engine.files.entries import Entry, File, folders_of, publish, read_file, remove, write_file
from engine.files.locks import workspaces_locked
from engine.files.secrets import is_fixture, is_secret
from engine.snapshots.checkout import Checkout
from engine.snapshots.credentials import Credentials
from engine.snapshots.ignore import IgnoreRules

UNDER = "under"
LAYER_SHARE = 0.02
"""The largest share of a tree's files that a layer may hold.

Each later layer has to repeat them, so when more files differ, a whole tree is stored instead.
"""


def bases_folder(home: Path) -> Path:
    return home / "workspace/bases"


class StoredBase:
    def __init__(self, folder: Path, under: "StoredBase | None") -> None:
        self.tree = folder.name
        self.under = under
        self._root = folder / "files"
        self.layers: tuple[Path, ...] = (*under.layers, self._root) if under else (self._root,)
        """The folders that make up the tree, from the bottom."""

    @cached_property
    def _index(self) -> dict[str, Any]:
        index: dict[str, Any] = json.loads(self._root.with_name("index.json").read_bytes())
        files = index["files"]
        for path, (mode, oid) in files.items():  # In place, since it is large.
            files[path] = Entry(sys.intern(mode), oid)
        return index

    @cached_property
    def entries(self) -> dict[str, Entry]:
        own: dict[str, Entry] = self._index["files"]
        return self.under.entries | own if self.under else own

    @cached_property
    def rules(self) -> IgnoreRules:
        return IgnoreRules(self._index["ignore"], self._index["subfolder"])

    @cached_property
    def credentials(self) -> Credentials:
        return Credentials(self.entries, self.file, self._root.with_name("credentials"))

    @property
    def secret_fixtures(self) -> list[str]:
        return list(self._index["secret_fixtures"])

    def _holder(self, path: str) -> Path:
        return self.under._holder(path) if self.under and path not in self._index["files"] else self._root

    def place(self, path: str) -> Path:
        """Where the file lies. Other bases may share it."""
        return self._holder(path) / path

    def file(self, path: str) -> File | None:
        if path not in self.entries:
            return None
        if file := read_file(self.place(path)):
            return file
        raise Halt(Cause.BASE_DAMAGED, path=path, folder=self._holder(path).parent)

    def link(self, paths: Iterable[str], root: Path) -> None:
        """Puts these files under `root`, and dates them now, as copies would be."""
        paths = list(paths)
        for folder in sorted(folders_of(paths)):
            (root / folder).mkdir(exist_ok=True)
        for path in paths:
            try:
                os.link(f"{self._holder(path)}/{path}", f"{root}/{path}", follow_symlinks=False)
                os.utime(f"{root}/{path}", follow_symlinks=False)
            except OSError:  # Not every file system has hard links.
                if file := self.file(path):
                    write_file(root / path, file)

    @contextmanager
    def in_one_folder(self, home: Path) -> Iterator[Path]:
        """Gives one folder that holds the whole tree. The caller must not write to it."""
        if not self.under:
            yield self._root
            return
        with staging(home) as folder:
            self.link(self.entries, folder)
            yield folder

    def sign_of(self, checkout: str) -> Path:
        """A file that is there if the base was taken from that folder on this very host."""
        return self._root.with_name(f"from-{digest(checkout)}")

    def outdate_builds(self, checkout: Path) -> None:
        """Gives the current time to each file that the user has changed since the base was taken.

        Otherwise `make` would take the user's build of their newer file for a build of ours.
        """
        taken, now = (self.layers[0].parent / "index.json").stat().st_mtime_ns, time.time_ns()
        for path in self.entries:
            with suppress(OSError):
                if os.lstat(f"{checkout}/{path}").st_ctime_ns < taken:
                    continue
            with suppress(FileNotFoundError):
                os.utime(self.place(path), ns=(now, now), follow_symlinks=False)

    @cached_property
    def names(self) -> dict[str, set[str]]:
        """The entries of each folder."""
        names: dict[str, set[str]] = {"": set()}
        for path in (*self.entries, *folders_of(self.entries)):
            folder, _, name = path.rpartition("/")
            names.setdefault(folder, set()).add(name)
        return names


def find_base(tree: str, home: Path) -> StoredBase | None:
    folder, under = bases_folder(home) / tree, None
    try:
        if (folder / UNDER).is_symlink() and not (under := find_base((folder / UNDER).readlink().name, home)):
            return None
        return _load(folder, under, (folder / "index.json").stat().st_mtime_ns)
    except FileNotFoundError:
        return None


@lru_cache(maxsize=4)
def _load(folder: Path, under: StoredBase | None, _made: int) -> StoredBase:
    """`_made` is in the cache's key, since a base that is deleted and taken again may have other layers."""
    return StoredBase(folder, under)


class _Latest(NamedTuple):
    base: StoredBase | None
    stamps: dict[str, int]
    """The `Checkout.stamps` with which files of that base were last seen."""


def latest_file(home: Path, source: str) -> Path:
    # The name depends on our rules for secrets, so that every file is read again when an upgrade changes
    # them.
    return home / "workspace/latest" / digest(source, Path(secrets.__file__).read_bytes())


def write_note(home: Path, name: str, tree: str, text: bytes) -> None:
    """Saves a note about one base. `engine gc` deletes it together with that base."""
    file = latest_file(home, name)
    file.parent.mkdir(exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
        draft.write(f"{tree}\n".encode() + text)
    Path(draft.name).replace(file)


def read_note(home: Path, name: str) -> tuple[StoredBase | None, bytes]:
    with suppress(OSError, ValueError):
        tree, _, text = latest_file(home, name).read_bytes().partition(b"\n")
        return find_base(tree.decode(), home), text
    return None, b""


def _latest(home: Path, source: str) -> _Latest:
    with suppress(ValueError):
        base, stamps = read_note(home, source)
        if base:
            return _Latest(base, dict(zip(sorted(base.entries), array("q", stamps), strict=True)))
    return _Latest(None, {})


def store_checkout(checkout: Checkout, home: Path) -> StoredBase:
    """Reads only the files that were touched since the last base of this folder."""
    with workspaces_locked(home):
        source, stamps = str(checkout.root), checkout.stamps
        last, seen = _latest(home, source)
        touched = [path for path, stamp in stamps.items() if not stamp or seen.get(path) != stamp]
        touched += stamps.keys() & set(last.secret_fixtures if last else ()).difference(touched)
        untouched = dict(last.entries) if last else {}
        for path in (*touched, *untouched.keys() - stamps.keys()):
            untouched.pop(path, None)
        base = _store(untouched, checkout.files(touched), checkout.rules, last, home)
        _remember(base, stamps, home, source)
        return base


def store_base(files: Iterable[tuple[str, File]], rules: IgnoreRules, home: Path, source: str) -> StoredBase:
    """`source` is the folder or URL of which these files are a version."""
    with workspaces_locked(home):
        last, seen = _latest(home, source)
        base = _store({}, files, rules, last, home)
        same = last.entries.items() & base.entries.items() if last else ()
        _remember(base, {path: seen[path] for path, _ in same}, home, source)
        return base


def _remember(base: StoredBase, stamps: Mapping[str, int], home: Path, source: str) -> None:
    packed = array("q", [stamps.get(path, 0) for path in sorted(base.entries)])
    write_note(home, source, base.tree, packed.tobytes())


def _store(
    entries: dict[str, Entry],
    files: Iterable[tuple[str, File]],
    rules: IgnoreRules,
    last: StoredBase | None,
    home: Path,
) -> StoredBase:
    """Stores a base that has `files`, and also those files of `last` that `entries` lists."""
    shared = last.entries if last else {}
    with staging(home) as folder:
        root, written, fixtures = folder / "files", set(), []
        root.mkdir()
        for path, file in files:
            entries[path] = entry = file.entry
            if shared.get(path) != entry:
                write_file(f"{root}/{path}", file)
                written.add(path)
            if is_fixture(path) and is_secret(path, file.data):
                fixtures.append(path)
        index = _index(entries, fixtures, rules)
        tree = hashlib.sha256(index).hexdigest()[:32]
        if found := find_base(tree, home):
            return found
        if last:
            own, under = entries, last.under or last
            changed = {path for path, _ in entries.items() ^ under.entries.items()}
            differing = {path: entries[path] for path in changed if path in entries}
            # A layer never deletes a file, since that would also hide the user's ignored files at that path.
            if len(changed) == len(differing) <= 1 + LAYER_SHARE * len(entries):
                own, index = differing, _index(differing, fixtures, rules)
                (folder / UNDER).symlink_to(f"../{under.tree}")
            last.link(own.keys() - written, root)
        (folder / "index.json").write_bytes(index)
        target = folder.with_name(tree)
        if target.exists() and not find_base(tree, home):  # The base below this layer was deleted.
            remove(target)
        publish(folder, target)
    if not (stored := find_base(tree, home)):
        raise FileNotFoundError(f"{target} was deleted")
    return stored


def _index(entries: Mapping[str, Entry], fixtures: Iterable[str], rules: IgnoreRules) -> bytes:
    index = {
        "files": entries,
        "secret_fixtures": sorted(fixtures),
        "ignore": rules.texts,
        "subfolder": rules.subfolder,
    }
    return json.dumps(index, sort_keys=True, separators=(",", ":")).encode()


@contextmanager
def staging(home: Path) -> Iterator[Path]:
    with workspaces_locked(home):
        bases_folder(home).mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="staging-", dir=bases_folder(home)))
        try:
            yield folder
        finally:
            remove(folder)
