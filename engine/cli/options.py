"""What several commands share."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import engine
from engine.core import sandboxes
from engine.errors import EngineError, InputError
from engine.present.text import one_line

_COMPLETED_RUNS = 200
_UNSAFE = re.compile(r"[^\w .,-]")


def _run_names(incomplete: str) -> list[tuple[str, str]]:
    from engine.processes import server_files

    names = [("last", "the newest run")]
    with suppress(EngineError):
        client = engine.Client()
        # A press of Tab should not install a server where nothing has ever run.
        if client.settings.redis_url or (client.settings.home / server_files.FOLDER).exists():
            runs = client.runs(_COMPLETED_RUNS)
            # Shells evaluate the descriptions, so only harmless characters of a goal go into them.
            names += [
                (run.run_id, f"{run.status}, {_UNSAFE.sub('', one_line(run.title))[:60]}") for run in runs
            ]
    return [(name, about) for name, about in names if name.startswith(incomplete)]


RunName = Annotated[
    str,
    typer.Argument(
        metavar="RUN",
        help="A run's id, the first characters of its id, or `last` for the newest run.",
        autocompletion=_run_names,
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON on standard output.")]
Detach = Annotated[
    bool,
    typer.Option("--detach", help="Print the run's id and return, while the run goes on in the background."),
]
Model = Annotated[
    str | None, typer.Option(metavar="NAME", help="Use this model instead of the one in your settings.")
]
Sandbox = Annotated[
    sandboxes.Sandbox | None,
    typer.Option(help="The sandbox that commands run in. With `none`, they can do whatever you can."),
]
Approve = Annotated[
    bool,
    typer.Option("--approve", help="Wait for you to approve or correct the plan before any work is done."),
]
Record = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Save the model's replies in this file, for --replay.")
]
Replay = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Call no model, and read its replies from this file instead."),
]


def texts(metavar: str, about: str) -> typer.models.OptionInfo:
    return typer.Option(metavar=metavar, help=f"{about} May be repeated.")  # type: ignore[no-any-return]


def as_typed(argument: str) -> str:
    """Bytes that the locale cannot read arrive as surrogates, which can be neither stored nor sent."""
    try:
        return argument.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise InputError(f"{argument!r} is not valid UTF-8. Check the terminal's encoding.") from None


Command = Callable[..., None]


def group(panel: str) -> tuple[typer.Typer, Callable[..., Callable[[Command], Command]]]:
    """A module's commands, and the decorator that adds one to them under a heading of `--help`."""
    commands = typer.Typer()
    return commands, partial(commands.command, rich_help_panel=panel)
