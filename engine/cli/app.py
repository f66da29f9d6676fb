"""The commands, by group. Each imports what it needs when it is called, so that `--help` is quick."""

from typing import Annotated

import typer

from engine.cli import configure, dismiss, gate, memory, operate, read, review, run, steer
from engine.cli.help import PlainHelp
from engine.cli.output import flushing_output

app = typer.Typer(
    cls=PlainHelp, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown"
)
for module in (review, configure, dismiss, run, read, memory, steer, gate, operate):
    app.add_typer(module.commands)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"probe-engine {version('probe-engine')}")
        raise typer.Exit


@app.callback()
def _engine(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Review a code change by running its tests, or have a model carry out a coding or research task.

    To begin, type `engine review --no-model` in a git repository. That needs no model and no key.
    """
    # Typer itself would answer a closed pipe with 1, the code of a failed run.
    context.with_resource(flushing_output())
