"""Which of a home's pools are alive.

A pool's processes share one locked file. The kernel drops the lock when the last of them dies, however it
dies, and removing the file asks them to leave. So no process id is kept, and none can go stale.
"""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

from engine.processes.folders import private_folder

FOLDER = "crews"
"""Every version must look in the same place, to stop the pools that another one started."""


def create(home: Path, queue: str) -> int:
    """A locked file, for every process of the pool to inherit."""
    folder = private_folder(home, FOLDER)
    # It gets its name only when it is locked, or it could be taken for a dead pool's.
    unnamed = folder / f".{os.urandom(4).hex()}"
    lock = os.open(unnamed, os.O_CREAT | os.O_RDWR, 0o600)
    fcntl.flock(lock, fcntl.LOCK_EX)
    unnamed.rename(folder / f"{queue}{unnamed.name}")
    return lock


def remove(home: Path, queue: str, lock: int) -> None:
    for path in files(home, queue):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(lock)):
                path.unlink()


def files(home: Path, queue: str = "[!.]*") -> list[Path]:
    return list((home / FOLDER).glob(f"{queue}.*"))


def has_pool(home: Path, queue: str) -> bool:
    return any(map(_is_held, files(home, queue)))


def is_removed(lock: int) -> bool:
    return os.fstat(lock).st_nlink == 0


def is_free(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    return True


def _is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return not is_free(file.fileno())
    except FileNotFoundError:
        return False
