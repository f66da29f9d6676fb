"""What commands get of `.git`: builds ask git for their version, but must not find remotes and tokens."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from engine.files.entries import PLAIN, File, scan, write_file
from engine.files.secrets import sniff

_OWN = re.compile(r"HEAD|index|sharedindex\..+")
_SHARED = re.compile(r"refs|packed-refs|reftable|shallow|info")
_FORMAT = re.compile(rb"\s*(\[(core|extensions)\]$|(repository|object)format|refstorage)")
_LONG_AGO = (10**9, 10**9)


class History(NamedTuple):
    own: Path
    shared: Path
    """The same folder, except in a linked worktree."""

    @property
    def objects(self) -> Path:
        return self.shared / "objects"

    @property
    def config(self) -> File:
        lines = sniff(self.shared / "config").splitlines(keepends=True)
        return File(PLAIN, b"".join(filter(_FORMAT.match, lines)))

    def withheld(self) -> list[str]:
        names = {entry.name for entry in scan(self.own)} - {"objects", "config"}
        return [name for name in names if not (_OWN.fullmatch(name) or _SHARED.fullmatch(name))]

    def copy_to(self, folder: Path) -> None:
        """All but the objects, which are too large."""
        write_file(folder / "config", self.config)
        for source, wanted in ((self.own, _OWN), (self.shared, _SHARED)):
            for entry in scan(source):
                if wanted.fullmatch(entry.name):
                    copy = shutil.copytree if entry.is_dir() else shutil.copy2
                    with suppress(shutil.Error, PermissionError, FileNotFoundError):  # Git may be at work.
                        copy(entry.path, folder / entry.name)


def find_history(checkout: Path) -> History | None:
    git = checkout / ".git"
    if git.is_symlink():
        return None
    if (git / "objects").is_dir():
        return History(git, git)
    own = _named_in(git, checkout)
    # The way back shows that it is a worktree, and not a file that points at another project.
    if not own or _named_in(own / "gitdir", own) != git:
        return None
    shared = _named_in(own / "commondir", own)
    return History(own, shared) if shared and (shared / "refs/heads").is_dir() else None


@contextmanager
def noting_reads(history: History, root: Path, note: Path) -> Iterator[None]:
    """Makes the file `note` if the commands that run in `root` meanwhile look at the history.

    Git and its libraries begin by reading HEAD. So the commands get a copy of that file, whose time of last
    access shows whether they did. On a disk that keeps no such time, they are taken to have read it.
    """
    head = root / ".git/HEAD"
    head.parent.mkdir(parents=True, exist_ok=True)
    head.write_bytes(sniff(history.own / "HEAD"))
    with head.open("rb") as file:  # The folder may be moved before the call is over.
        os.utime(head, _LONG_AGO)
        file.read()
        shows_reads = head.stat().st_atime != _LONG_AGO[0]
        os.utime(head, _LONG_AGO)
        try:
            yield
        finally:
            if not shows_reads or os.fstat(file.fileno()).st_atime != _LONG_AGO[0]:
                note.touch()


def _named_in(file: Path, start: Path) -> Path | None:
    name = os.fsdecode(sniff(file)).removeprefix("gitdir: ").strip()
    return (start / name).resolve() if name.isprintable() and name else None
