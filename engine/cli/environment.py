"""The flags that say what the project's commands need. `review`, `run` and `resume` share them."""

from pathlib import Path
from typing import Annotated

import typer

from engine.cli.options import texts

Verify = Annotated[
    list[str] | None,
    texts("COMMAND", "The command that runs the tests. By default it comes from engine.yaml, or is guessed."),
]
Setup = Annotated[
    list[str] | None, texts("COMMAND", "The command that installs dependencies. It may use the network.")
]
Build = Annotated[
    list[str] | None,
    texts("COMMAND", "The command that builds the project. It has no network. Give '' for none."),
]
Services = Annotated[
    list[str] | None,
    typer.Option(
        "--service",
        metavar="NAME",
        help="Start a server for the tests: postgres, redis, mysql or mariadb. May be repeated.",
    ),
]
Network = Annotated[bool, typer.Option("--network", help="Let the tests and other commands use the network.")]
Env = Annotated[
    list[str] | None,
    texts("NAME[=VALUE]", "Pass one of your environment variables to commands, or set one to VALUE."),
]
Paths = Annotated[
    list[Path] | None,
    typer.Option(
        "--path",
        metavar="PATH",
        help="Let commands use a file or folder that the sandbox hides. May be repeated.",
    ),
]
