"""The `engine` command: a thin front end over `engine.Client`."""

import io
import os
import sys
from pathlib import Path

from engine.errors import EngineError, Halt, InputError
from engine.hook.passes import engine_home
from engine.recovery import recover_checkouts
from engine.wiring import Wiring


def main(wiring: Wiring) -> None:
    from engine.cli.app import app
    from engine.cli.output import say

    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # It was closed, as by `>&-`.
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # Not every terminal knows every character.
    try:
        recover_checkouts(Path(engine_home()))
        app(prog_name="engine", obj=wiring)
    except (EngineError, Halt) as error:
        say(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
