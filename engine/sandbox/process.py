"""One child process: its output kept in bounded memory, and nothing of it left running."""

import os
import re
import selectors
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engine.errors import Interrupted

HEAD_BYTES = 16_000
TAIL_BYTES = 48_000
"""More is kept of the end than of the start, because test runners print their summary last."""
POLL_SECONDS = 0.05
DRAIN_SECONDS = 1.0
SHUTDOWN_SECONDS = 0.5
NOT_STARTED = "The command could not be started"

_ESCAPE_SEQUENCE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Outcome(NamedTuple):
    exit_code: int
    output: str
    timed_out: bool = False
    seconds: float = 0


def interpreter() -> str:
    return shutil.which("bash", path="/bin:/usr/bin") or "/bin/sh"


def execute(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    seconds: float,
    stop: threading.Event | None,
    open_input: bool = False,
) -> Outcome:
    """With `open_input`, standard input stays open and silent until this call or this process ends."""
    if stop and stop.is_set():
        raise Interrupted
    started = time.monotonic()
    try:
        child = subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE if open_input else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:  # The command is too long, or has a NUL in it.
        return Outcome(126, f"{NOT_STARTED}: {error}")
    assert child.stdout
    timed_out = False
    with child, selectors.DefaultSelector() as selector:
        output = _Output(child.stdout.fileno(), selector)
        try:
            while not timed_out and child.poll() is None:
                if stop and stop.is_set():
                    raise Interrupted
                if not output.read():
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(POLL_SECONDS)
                timed_out = time.monotonic() - started > seconds and child.poll() is None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
            # The pipe closes when the last descendant is dead. Outside a sandbox, one may have got away.
            deadline = time.monotonic() + DRAIN_SECONDS
            while output.read() and time.monotonic() < deadline:
                pass
    # A machine that shuts down signals the command and its worker at once. That must not count as a result.
    if child.returncode == -signal.SIGTERM and stop and stop.wait(SHUTDOWN_SECONDS):
        raise Interrupted
    code = child.returncode if child.returncode >= 0 else 128 - child.returncode
    return Outcome(code, output.text(), timed_out, round(time.monotonic() - started, 3))


class _Output:
    def __init__(self, pipe: int, selector: selectors.BaseSelector) -> None:
        self._pipe, self._selector = pipe, selector
        self._kept = bytearray()
        self._cut = 0
        selector.register(pipe, selectors.EVENT_READ)

    def read(self) -> bool:
        """Waits briefly for more. False once the pipe is closed."""
        if not self._selector.select(POLL_SECONDS):
            return True
        chunk = os.read(self._pipe, 1 << 16)
        self._kept += chunk
        if (excess := len(self._kept) - HEAD_BYTES - TAIL_BYTES) > 0:
            del self._kept[HEAD_BYTES : HEAD_BYTES + excess]
            self._cut += excess
        return bool(chunk)

    def text(self) -> str:
        note = f"\n[{self._cut:,} bytes of output left out]\n".encode() if self._cut else b""
        text = (self._kept[:HEAD_BYTES] + note + self._kept[HEAD_BYTES:]).decode(errors="replace")
        text = _ESCAPE_SEQUENCE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
        return _CONTROL.sub("\ufffd", text)
