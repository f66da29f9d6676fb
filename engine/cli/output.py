"""Writing to the terminal. Text from tasks, models and commands stays text."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from engine.present.text import Row, plain

MARGIN = 10


@contextmanager
def flushing_output() -> Iterator[None]:
    """Flushes the output at the end. A closed pipe or another OS error exits without a traceback."""
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except OSError as error:
        reader_left = isinstance(error, BrokenPipeError)
        if not reader_left:
            place = f"{error.filename}: " if error.filename else ""
            with suppress(OSError):
                say(f"error: {place}{error.strerror or error}.")
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:  # Python would try once more at exit, and complain.
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        sys.exit(141 if reader_left else 1)


def out(text: str) -> None:
    """Prints a command's result. It is flushed at once, since the command may go on running."""
    print(plain(text), flush=True)


def say(text: str) -> None:
    """Prints progress or an error, on standard error."""
    print(plain(text), file=sys.stderr, flush=True)


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def is_unicode(stream: TextIO) -> bool:
    return (stream.encoding or "").lower().startswith("utf")


def write(rows: Iterable[Row], stream: TextIO | None = None, *, margin: int = MARGIN) -> None:
    """Coloured and wrapped on a terminal, and plain lines anywhere else."""
    stream = stream or sys.stdout
    if is_terminal(stream):
        from engine.cli import terminal

        terminal.write(terminal.console(stream), rows, margin)
        return
    for row in rows:
        # Later lines are indented too, so that no text can pass itself off as a line of ours.
        label = " " * row.indent if row.label is None else f"{row.label} ".ljust(margin)
        indent = " " * (row.indent + 2 if row.label is None else margin)
        stream.write((label + plain(row.text).replace("\n", "\n" + indent)).rstrip() + "\n")
    stream.flush()
