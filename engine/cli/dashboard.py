"""The command that serves the dashboard."""

import signal
from typing import Annotated

import typer

import engine
from engine.cli.options import group
from engine.cli.output import out, say

commands, command = group("Operate")


@command()
def dashboard(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="P", help="Default: 9181, or any free port if that is taken."),
    ] = None,
) -> None:
    """Serve pages that follow and steer runs, with the RQ dashboard beside them, until interrupted."""
    from engine.web.server import Dashboard

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    served = Dashboard(engine.Client(), port)
    out(served.address)
    say("Whoever has this address can read and steer your runs. Ctrl-C stops the dashboard, and no run.")
    served.serve()
