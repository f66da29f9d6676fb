"""Naming folders of installed files, so that a change to any file changes the name."""

import hashlib
import json
import os
import stat
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engine.core.frozen import digest
from engine.errors import Interrupted
from engine.files.leftovers import CACHES, LITTER
from engine.files.rewrite import write_whole
from engine.snapshots.checkout import SETTLED_SECONDS, listing

_PASSED_OVER = {".git", *CACHES, *LITTER}
_NO_PART_OF_A_PACKAGE = (
    # Installers write the time into these, or a hash of a file that has the time.
    *(".dist-info/RECORD", ".dist-info/uv_cache.json", "node_modules/.modules.yaml"),
    *("node_modules/.pnpm-workspace-state.json", "node_modules/.pnpm-workspace-state-v1.json"),
    # These hold downloads, logs, manuals and what a tool remembers of its last run.
    *("/.npm", "/.cache/pip", "/.cache/uv", "/share/doc", "/share/man", "/.cargo/registry", "/pkg/mod"),
    *("node_modules/.cache", "node_modules/.vite", "node_modules/.vite-temp"),
)
_LAST_NAMES = {path.rpartition("/")[2] for path in _NO_PART_OF_A_PACKAGE}
_KIND_AND_MAY_RUN = 0o170100

_File = tuple[str, os.stat_result]
"""With its name in its folder."""


class _Glance(NamedTuple):
    changed_at: int
    """When the folder last gained or lost an entry."""
    name: str
    """Of the sizes and times of its files."""
    inner: list[str]


class Survey:
    """One look at some folders."""

    def __init__(
        self,
        memo: Path | None,
        skip: Collection[Path],
        stop: threading.Event,
        earlier: "Survey | None" = None,
    ) -> None:
        """`memo` is a file that spares the next survey from reading the files that `stat` shows unchanged.

        With an `earlier` survey, this one only has to tell whether something has been installed since.
        """
        self._glanced: dict[str, _Glance] = dict(earlier._glanced) if earlier else {}
        self.last_change = 0
        """The latest time, in nanoseconds, at which a file that was seen was written or moved."""
        self._memo, self._skip, self._stop = memo, set(map(str, skip)), stop
        self._settled = time.time_ns() - SETTLED_SECONDS * 10**9
        self._known: dict[str, str] = {}
        self._learned: dict[str, str] = {}
        with suppress(OSError, ValueError):
            self._known = json.loads(memo.read_bytes()) if memo else {}

    def by_content(self, root: Path, largest: float = float("inf")) -> str:
        """The same for every copy of the folder. A file of more than `largest` bytes goes by its time."""
        names = (
            (folder.removeprefix(str(root)), self._content(folder, files, largest))
            for folder, files in self._folders(root)
        )
        return digest(*names)

    def by_size_and_time(self, root: Path) -> str:
        """For a machine's own software, which is too large to read and comes with the machine's image."""
        if not os.path.isdir(root):  # noqa: PTH112 (never raises)
            return digest(*(_sizes_and_times(folder, files) for folder, files in self._folders(root)))
        names, folders = [], [str(root)]
        while folders:
            glance = self._glance_at(folders.pop())
            names.append(glance.name)
            folders += glance.inner
        return digest(*names)

    def _glance_at(self, folder: str) -> _Glance:
        """Installing adds or replaces files. One that is edited in place never gets its earlier time back."""
        changed_at = 0
        with suppress(OSError):
            changed_at = os.stat(folder).st_mtime_ns  # noqa: PTH116 (a `Path` for each folder is slow)
        if not (known := self._glanced.get(folder)) or known.changed_at != changed_at:
            files, inner = self._look_into(folder)
            known = self._glanced[folder] = _Glance(changed_at, _sizes_and_times(folder, files), inner)
        return known

    def remember(self) -> None:
        if self._memo and self._learned != self._known:
            write_whole(self._memo, json.dumps(self._learned).encode())

    def _content(self, folder: str, files: list[_File], largest: float) -> str:
        stamp = digest(
            folder, [(name, facts.st_ino, facts.st_size, facts.st_ctime_ns) for name, facts in files]
        )
        contents = (_read(Path(folder, name), facts, largest) for name, facts in files)
        content = self._known.get(stamp) or digest(*contents)
        if all(facts.st_ctime_ns < self._settled for _, facts in files):
            self._learned[stamp] = content
        return content

    def _folders(self, root: Path) -> Iterator[tuple[str, list[_File]]]:
        """Each folder with its files. `root` may be a file too. No link below it is followed."""
        if not os.path.isdir(root):  # noqa: PTH112 (never raises)
            with suppress(OSError):
                yield str(root.parent), self._noted([(root.name, root.lstat())])
            return
        folders = [str(root)]
        while folders:
            files, inner = self._look_into(folder := folders.pop())
            folders += inner
            yield folder, files

    def _look_into(self, folder: str) -> tuple[list[_File], list[str]]:
        """Its files, and the paths of its folders."""
        if self._stop.is_set():
            raise Interrupted
        files, inner = list[_File](), list[str]()
        with listing(folder) as entries:
            for name in sorted(entries.keys() - _PASSED_OVER):
                if name in _LAST_NAMES and f"{folder}/{name}".endswith(_NO_PART_OF_A_PACKAGE):
                    continue
                if not (entry := entries[name]).is_dir(follow_symlinks=False):
                    files.append((name, entry.stat(follow_symlinks=False)))
                elif f"{folder}/{name}" not in self._skip:
                    inner.append(f"{folder}/{name}")
        return self._noted(files), inner

    def _noted(self, files: list[_File]) -> list[_File]:
        self.last_change = max([self.last_change, *(_changed_at(facts) for _, facts in files)])
        return files


def _sizes_and_times(folder: str, files: list[_File]) -> str:
    return digest(folder, [(name, facts.st_mode, facts.st_size, facts.st_mtime_ns) for name, facts in files])


def _changed_at(facts: os.stat_result) -> int:
    """uv and pnpm link one file into many projects, and a new link elsewhere changes nothing here."""
    return facts.st_mtime_ns if facts.st_nlink > 1 else facts.st_ctime_ns


def _read(path: Path, facts: os.stat_result, largest: float) -> tuple[str, int, object]:
    content: object = (facts.st_size, facts.st_mtime_ns)
    with suppress(OSError):
        if stat.S_ISLNK(facts.st_mode):
            content = path.readlink()
        elif not stat.S_ISREG(facts.st_mode):
            content = None
        elif facts.st_size <= largest:
            with path.open("rb") as file:
                content = hashlib.file_digest(file, "sha256").hexdigest()
    return path.name, facts.st_mode & _KIND_AND_MAY_RUN, content
