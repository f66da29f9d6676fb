"""Saving a user's file safely, in the same encoding and with the same line ends as before."""

import os
import tempfile
from pathlib import Path

from engine.errors import EngineError
from engine.files.text import Decoded, decode


def save_like(path: Path, text: str) -> None:
    """Keeps the file's line ends and its form of Unicode."""
    saved = decode(path.read_bytes() if path.exists() else b"") or Decoded("")
    write_whole(path, saved.bom + text.replace("\n", saved.newline).encode(saved.encoding, errors="replace"))


def write_whole(path: Path, data: bytes, mode: int = 0o644) -> None:
    """Replaces the file in one step. A link is followed, and an existing file keeps its mode."""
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
