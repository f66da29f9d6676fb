"""Changing a user's file and leaving the rest of it as it was saved."""

import os
import tempfile
from pathlib import Path

from engine.errors import EngineError

_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")


def save_like(path: Path, before: str, after: str) -> None:
    """Write `after` with the encoding and line ends that `before` has in the file. Otherwise as UTF-8."""
    saved = path.read_bytes() if path.exists() else b""
    ways = [
        (code, mark, end) for code in _ENCODINGS for mark in ("", "\ufeff") for end in ("\n", "\r\n", "\r")
    ]
    fitting = (way for way in ways if _encoded(before, *way) == saved)
    write_whole(path, _encoded(after, *next(fitting, ("utf-8", "", "\r\n" if b"\r\n" in saved else "\n"))))


def _encoded(text: str, code: str, mark: str, end: str) -> bytes:
    return (mark + text.replace("\n", end)).encode(code, errors="replace")


def write_whole(path: Path, data: bytes, mode: int = 0o644) -> None:
    """A reader sees the old content or the new. A link is followed, and a file keeps its mode."""
    target = Path(os.path.realpath(path))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.write_bytes(data)
            draft.chmod(target.stat().st_mode if target.exists() else mode)
            draft.replace(target)
    except OSError as error:
        raise EngineError(f"Cannot write {path}: {error.strerror}.") from error
