"""Finding the secret files in a folder that commands may read.

This runs before every command, so a folder is listed again only if an entry was added, removed or renamed.
"""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from engine.files.entries import is_git_folder, join, scan
from engine.files.secrets import SECRET_FOLDERS, SNIFF_BYTES, is_secret, is_secret_file, sniff

LEVELS_AMONG_PROGRAMS = 3
_PACKAGE_FOLDERS = {"node_modules", "site-packages", "dist-packages"}
_SETTLED_NANOSECONDS = 2 * 10**9
"""The listing of a younger folder is not cached, because it could change again and keep its timestamp."""

_Listing = tuple[list[str], list[str]]
"""The secrets in a folder, and its other subfolders."""


def secrets_in(root: Path, top: str) -> Iterator[str]:
    """Finds every secret file in a folder of the project, however large it is. Paths start at `root`."""
    folders = [top]
    while folders:
        folder = folders.pop()
        in_a_package = not _PACKAGE_FOLDERS.isdisjoint(folder.split("/")[:-1])
        secrets, subfolders = _listing(root, folder, in_a_package)
        yield from secrets
        folders += subfolders


def secrets_among_programs(root: Path) -> Iterator[Path]:
    """Finds the secret files near the top of a folder such as /opt, which may hold millions of files."""
    folders = [""]
    for _ in range(LEVELS_AMONG_PROGRAMS):
        listings = [_listing(root, folder, True) for folder in folders]
        yield from (root / path for secrets, _ in listings for path in secrets)
        folders = [folder for _, subfolders in listings for folder in subfolders]


def _listing(root: Path, folder: str, installed: bool) -> _Listing:
    try:
        changed = os.lstat(f"{root}/{folder}").st_ctime_ns
    except OSError:
        return [], []
    is_settled = time.time_ns() - changed > _SETTLED_NANOSECONDS
    return (_list if is_settled else _list.__wrapped__)(root, folder, installed, changed)


@lru_cache(maxsize=200_000)
def _list(root: Path, folder: str, installed: bool, _changed: int) -> _Listing:
    """Installed software needs the keys and key stores that it ships, so there only `.env` files count."""
    secrets, subfolders = [], []
    for entry in scan(root / folder):
        name, path = entry.name, join(folder, entry.name)
        if entry.is_dir(follow_symlinks=False):
            if name in SECRET_FOLDERS:
                secrets.append(path)
            elif name != "__pycache__" and not is_git_folder(name):
                subfolders.append(path)
        elif (name.startswith(".env") and is_secret(name)) if installed else _is_secret(root, path, entry):
            secrets.append(path)
    return secrets, subfolders


def _is_secret(root: Path, path: str, entry: os.DirEntry[str]) -> bool:
    """A key may have any name, but it is small. So a folder of images or data need not be read."""
    with suppress(OSError):
        if entry.stat().st_size <= SNIFF_BYTES:
            return is_secret(path, sniff(root / path))
    return is_secret_file(root, path)
