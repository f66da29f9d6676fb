"""Running a command line program for one model call, so that the call can be cancelled."""

import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from engine.errors import Interrupted
from engine.hook.hosts import MODEL_CALL_VARIABLE

_POLL_SECONDS = 0.05
_SECONDS_TO_EXIT = 2


class Finished(NamedTuple):
    exit_code: int
    output: str
    errors: str

    @property
    def last_words(self) -> str:
        """What to show of a program that did not report its failure in the expected form."""
        return (self.errors.strip() or self.output.strip())[-2000:] or f"it exited with {self.exit_code}"


def find_program(name: str) -> str | None:
    # A relative entry of PATH names the working directory, which may be the repository under review.
    folders = [folder for folder in os.get_exec_path() if Path(folder).is_absolute()]
    return shutil.which(name, path=os.pathsep.join(folders))


class CliLauncher:
    def __init__(self, program: str, scratch: Path, deadline: float, stop: threading.Event) -> None:
        self._program = program
        self._scratch = scratch
        self._deadline = deadline
        self._stop = stop
        self._empty_folder = scratch / "empty"
        self._empty_folder.mkdir()

    def save(self, name: str, text: str) -> str:
        """Write a file for the program to read, outside its working folder, and return the path."""
        (self._scratch / name).write_bytes(text.encode(errors="replace"))
        return str(self._scratch / name)

    def run(self, arguments: Sequence[str], env: Mapping[str, str], prompt: str = "") -> Finished:
        """Raises `TimeoutError` at the deadline, and `Interrupted` when the run is cancelled."""
        if self._stop.is_set():
            raise Interrupted("stopped before a model call")
        if not (program := find_program(self._program)):
            raise FileNotFoundError(f"`{self._program}` is not on PATH")
        # The prompt is no argument, since those are limited in size and other users can see them. Files
        # take the place of pipes, which a process that the program leaves behind could hold open.
        with (
            Path(self.save("prompt", prompt)).open("rb") as given,
            tempfile.TemporaryFile(dir=self._scratch) as output,
            tempfile.TemporaryFile(dir=self._scratch) as errors,
        ):
            # The engine's hooks do nothing when they see the variable, so no review starts another one.
            process = subprocess.Popen(
                [program, *arguments],
                cwd=self._empty_folder,
                env={**env, "PWD": str(self._empty_folder), MODEL_CALL_VARIABLE: "1"},
                stdin=given,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
            try:
                return Finished(self._wait(process), _text(output), _text(errors))
            finally:
                _end(process)

    def _wait(self, process: subprocess.Popen[bytes]) -> int:
        while True:
            with suppress(subprocess.TimeoutExpired):
                return process.wait(_POLL_SECONDS)
            if self._stop.is_set():
                raise Interrupted("stopped during a model call")
            if time.monotonic() >= self._deadline:
                raise TimeoutError


def _end(process: subprocess.Popen[bytes]) -> None:
    """End the program and all that it started. It gets a moment first, as it may be saving a new sign-in."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, number)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS_TO_EXIT)


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")
