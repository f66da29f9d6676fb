"""The command that dismisses a review's findings, and undoes that."""

from typing import Annotated

import typer

import engine
from engine.cli.options import RunName, group
from engine.cli.output import out, say

commands, command = group("Review a change")


@command()
def dismiss(
    run: RunName,
    findings: Annotated[
        list[str],
        typer.Argument(metavar="ID...", help="The ids of the findings, as the review printed them."),
    ],
    undo: Annotated[bool, typer.Option("--undo", help="Bring the findings back.")] = False,
) -> None:
    """Set a review's findings aside, so that they no longer fail your reviews of this repository."""
    from engine.review import dismissals

    client = engine.Client()
    change = dismissals.undo_dismissal if undo else dismissals.dismiss
    lines = change(client.load(run), findings, client.settings.home)
    if undo:
        say("Removed from your own list of dismissals:")
    else:
        say(
            "Dismissed in your own reviews, until you repeat this command with --undo. "
            f"For CI and the team, add this to {dismissals.SHARED} on the base branch:"
        )
    out("\n".join(lines))
