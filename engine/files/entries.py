"""Files as git sees them: a path, a mode and the hash of the content."""

import hashlib
import io
import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

from engine.errors import EngineError

PLAIN: Final = "100644"
EXECUTABLE: Final = "100755"
LINK: Final = "120000"


class Entry(NamedTuple):
    mode: str
    oid: str


class File(NamedTuple):
    mode: str
    data: bytes
    """For a symlink, its target."""

    @property
    def entry(self) -> Entry:
        digest = hashlib.sha1(b"blob %d\0" % len(self.data), usedforsecurity=False)
        digest.update(self.data)
        return Entry(self.mode, digest.hexdigest())


# These two run for each file of a tree, where making a Path costs more than the system calls.


def read_file(path: str | Path) -> File | None:
    """None unless a file or a symlink is there. A symlink is not followed."""
    try:
        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode):
            return File(LINK, os.readlink(os.fsencode(path)))  # noqa: PTH115 (a Path would be normalised)
        if stat.S_ISREG(mode):
            with io.FileIO(path) as file:
                return File(EXECUTABLE if mode & stat.S_IXUSR else PLAIN, file.readall())
    except (FileNotFoundError, NotADirectoryError):
        pass
    return None


def write_file(path: str | Path, file: File) -> None:
    """Creates a file that is not there yet, and its folders."""
    try:
        _create(path, file)
    except FileNotFoundError:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        _create(path, file)


def _create(path: str | Path, file: File) -> None:
    if file.mode == LINK:
        Path(path).symlink_to(os.fsdecode(file.data))
        return
    permissions = 0o777 if file.mode == EXECUTABLE else 0o666
    descriptor, rest = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, permissions), memoryview(file.data)
    try:
        while rest:
            rest = rest[os.write(descriptor, rest) :]
    finally:
        os.close(descriptor)


def publish(folder: Path, name: Path) -> None:
    """Gives a finished folder its name, unless another process has made the same thing meanwhile."""
    try:
        folder.rename(name)
    except OSError:
        if not name.exists():
            raise


def parents(path: str) -> Iterator[str]:
    """The folders above `path`, outermost first, without the root."""
    end = path.find("/")
    while end >= 0:
        yield path[:end]
        end = path.find("/", end + 1)


def folders_of(paths: Iterable[str]) -> set[str]:
    direct = {path.rpartition("/")[0] for path in paths}
    return {parent for folder in direct if folder for parent in parents(folder + "/")}


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def is_git_folder(name: str) -> bool:
    # Any case: on some file systems `.GIT/hooks` is `.git/hooks`.
    return name.lower() == ".git"


def check_paths(paths: Collection[str]) -> None:
    """Stored paths may come from an imported run, and are about to be written to."""
    for path in paths:
        parts = path.split("/")
        if any(part in ("", ".", "..") or is_git_folder(part) for part in parts):
            raise EngineError(f"The stored run is damaged: {path!r} is not a path inside a repository.")
        if any(parent in paths for parent in parents(path)):
            raise EngineError(f"The stored run is damaged: {path!r} lies inside another of its files.")


def scan(folder: Path) -> list[os.DirEntry[str]]:
    """Nothing for a folder that is gone, or that belongs to someone else, like a container's volume."""
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []


def remove(path: Path) -> None:
    """Removes whatever is there, also what a command or overlayfs has made read-only."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        _unlock(path)
        shutil.rmtree(path, ignore_errors=True)


def _unlock(folder: Path) -> None:
    with suppress(OSError):
        folder.chmod(0o700)
    for entry in scan(folder):
        if entry.is_dir(follow_symlinks=False):
            _unlock(Path(entry))
