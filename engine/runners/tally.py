"""Counting tests as they finish, from the reports that our plugins are still writing."""

import json
import os
from contextlib import suppress
from pathlib import Path

from engine.core.proof.progress import SuiteProgress
from engine.files.entries import scan
from engine.runners.reading import LINE_BYTES, Project

MOST_FAILING = 5


class Tally:
    """One thread runs the commands and calls `follow`, while another calls `read`."""

    def __init__(self) -> None:
        self._source: tuple[Path, Project] | None = None
        self._offsets: dict[Path, int] = {}
        self._done: set[tuple[str, str]] = set()
        self._failing: dict[str, None] = {}
        self._total = 0

    def follow(self, folder: Path, project: Project) -> None:
        self._source = folder, project

    def read(self, purpose: str) -> SuiteProgress:
        if self._source:
            folder, project = self._source
            for path in (Path(entry) for entry in scan(folder) if "." in entry.name):
                with suppress(OSError):  # The call may have ended meanwhile.
                    self._read_on(path, project)
        done, failing = len(self._done), tuple(self._failing)[:MOST_FAILING]
        # A runner's total leaves out subtests, so the count may pass it.
        total = max(self._total, done) if self._total else None
        return SuiteProgress(purpose=purpose, done=done, total=total, failing=failing)

    def _read_on(self, path: Path, project: Project) -> None:
        # The tests can write in this folder too, so an entry may be a link or a pipe.
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            file.seek(self._offsets.get(path, 0))
            while (line := file.readline(LINE_BYTES)).endswith(b"\n"):
                self._offsets[path] = file.tell()
                with suppress(ValueError, LookupError, TypeError, RecursionError):
                    self._count(json.loads(line), project)

    def _count(self, record: dict[str, str], project: Project) -> None:
        if "total" in record:
            self._total += int(record["total"])
            return
        outcome, file, name = record["outcome"], record["file"], record["name"]
        self._done.add((file, name))
        if outcome == "failed":
            self._failing["::".join(filter(None, (file and project.relative(file), name)))] = None
