"""Compressed formats are read in a process of their own, where a file cannot exhaust or crash a worker."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Literal

from engine.research.extract.plain import Unreadable, joined, too_large

_SECONDS = 120
_BASE_MEMORY = 256 * 2**20
_MEMORY_PER_BYTE = 60
"""A tree of XML is many times larger than its text."""
_REFUSED = 3
_START = f"import sys; sys.path.append(sys.argv[1]); from {__name__} import main; main(*sys.argv[2:])"


def read(form: Literal["pdf", "office"], data: bytes, size: int) -> str:
    command = [sys.executable, "-P", "-c", _START, str(Path(__file__).parents[3]), form, str(size)]
    # openpyxl imports NumPy where that is installed, which would reserve memory for every core.
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, input=data, capture_output=True, env=environment, check=False)
    if done.returncode == 0:
        return done.stdout.decode()
    if done.returncode == _REFUSED:
        raise Unreadable(done.stdout.decode())
    if done.returncode == -signal.SIGXCPU:
        raise Unreadable(f"reading it took over {_SECONDS} seconds")
    raise too_large(size, "it is damaged, or unpacks to")


def text_of(form: str, data: bytes, size: int) -> str:
    from engine.research.extract import office, pdf

    return joined(pdf.pages(data) if form == "pdf" else office.lines(data, size), size)


def main(form: str, size: str) -> None:
    memory = _BASE_MEMORY + _MEMORY_PER_BYTE * int(size)
    limits = {resource.RLIMIT_DATA: memory, resource.RLIMIT_CPU: _SECONDS, resource.RLIMIT_CORE: 0}
    for kind, most in limits.items():
        with suppress(ValueError):  # The system's own limit is lower.
            resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))
    try:
        text, status = text_of(form, sys.stdin.buffer.read(), int(size)), 0
    except Unreadable as error:
        text, status = str(error), _REFUSED
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.exit(status)
