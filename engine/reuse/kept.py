"""The results that are kept for later runs: one file for each, in a folder that no command can see."""

import time
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from engine.core.code.results import Report
from engine.core.frozen import Frozen
from engine.core.snapshot import CommandResult
from engine.files.entries import remove, scan
from engine.files.rewrite import write_whole

LIFE_SECONDS = 7 * 24 * 60 * 60
"""The date is one thing that a test can depend on and that no name holds."""


class Kept(Frozen):
    run_id: str
    """Of the run that made it."""
    made_at: float
    conditions: str
    history: str | None
    """The name of git's history, if the run's commands looked at it. Any other result outlasts a commit."""
    results: tuple[CommandResult, ...]
    reports: tuple[Report | None, ...]


class KeptResults:
    def __init__(self, home: Path) -> None:
        self._folder = home / "results"

    def get(self, key: str) -> Kept | None:
        """A file that is damaged, or in another release's format, only costs a test run."""
        with suppress(OSError, ValidationError):
            kept = Kept.model_validate_json((self._folder / key).read_bytes())
            return kept if time.time() - kept.made_at < LIFE_SECONDS else None
        return None

    def put(self, key: str, kept: Kept) -> None:
        write_whole(self._folder / key, kept.model_dump_json().encode(), mode=0o600)

    def drop(self, key: str) -> None:
        with suppress(OSError):
            (self._folder / key).unlink()

    def trim(self, megabytes: float, older_than: float = 0) -> int:
        """Removes those that are too old, and then the oldest that do not fit. Returns the bytes freed."""
        files = []
        for entry in scan(self._folder):
            with suppress(FileNotFoundError):  # Another run may be trimming too.
                files.append((entry.stat().st_mtime, entry.stat().st_size, Path(entry)))
        room, freed, cutoff = megabytes * 1e6, 0, max(older_than, time.time() - LIFE_SECONDS)
        for written, size, path in sorted(files, reverse=True):
            room -= size
            if room < 0 or written <= cutoff:
                remove(path)
                freed += size
        return freed
