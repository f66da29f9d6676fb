"""Commands that steer a run: answer, resume, cancel, apply and undo."""

from typing import Annotated

import typer

import engine
from engine.cli.environment import Build, Env, Network, Paths, Services
from engine.cli.options import Detach, Json, Model, RunName, Sandbox, as_typed, group, texts
from engine.cli.output import out, say

commands, command = group("Steer a run, and take its result")


@command()
def answer(
    run: RunName,
    text: Annotated[str, typer.Argument(help="Your answer or correction. It becomes a requirement.")],
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Answer a run's question, correct its plan, or give it another requirement while it works."""
    from engine.cli.follow import follow_to_end

    client = engine.Client()
    before = client.load(run)
    client.answer(before.id, as_typed(text))
    if before.live:
        say(
            f"Run {before.id} is at work. After its current step, it makes a new plan that includes your "
            "words."
        )
    follow_to_end(client, [before.id], detach=detach, as_json=as_json, after=before.seq)


@command()
def resume(
    run: RunName,
    dismiss: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FINDING", help="Close an issue that you do not agree with, such as F7. May be repeated."
        ),
    ] = None,
    waive: Annotated[
        list[str] | None,
        typer.Option(
            metavar="R1", help="Accept the work without proof of this requirement. May be repeated."
        ),
    ] = None,
    write_scope: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Also let the run write these files. May be repeated."),
    ] = None,
    network: Network = False,
    env: Env = None,
    path: Paths = None,
    build: Build = None,
    services: Services = None,
    setup: Annotated[
        list[str] | None,
        texts("COMMAND", "Replace the command that installs dependencies. Give '' for none."),
    ] = None,
    verify: Annotated[list[str] | None, texts("COMMAND", "Replace the command that runs the tests.")] = None,
    model: Model = None,
    sandbox: Sandbox = None,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Let a run go on.

    This approves a plan that is waiting for you, gives a blocked run its budget again, or starts workers
    for a run that has none, as after a reboot.
    """
    from engine.cli.follow import follow_to_end

    client = engine.Client()
    before = client.load(run)
    client.resume(
        before.id,
        dismiss=dismiss or (),
        waive=waive or (),
        write_scope=write_scope or (),
        network=network,
        env=[*map(as_typed, env or ())],
        paths=path or (),
        setup=[*map(as_typed, setup)] if setup else None,
        verify=[*map(as_typed, verify or ())],
        build=[*map(as_typed, build)] if build else None,
        services=services or (),
        model=model,
        sandbox=sandbox,
    )
    follow_to_end(client, [before.id], detach=detach, as_json=as_json, after=before.seq)


@command()
def cancel(run: RunName) -> None:
    """End a run for good, and stop any command or model call that it has under way."""
    ended = engine.Client().cancel(run)
    out(f"Run {ended.run_id} is cancelled.")
    if ended.review and (ended.review.problems or ended.review.failures_so_far):
        say(f"It had already seen failures. `engine show {ended.run_id}` lists them.")


@command()
def apply(
    run: RunName,
    branch: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Commit the changes to this new branch, and leave your files alone."
        ),
    ] = None,
) -> None:
    """Merge a finished run's changes into your checkout, or commit them to a new branch."""
    applied = engine.Client().apply(run, branch)
    if branch is not None:
        out("\n".join([*(f"Committed {path}" for path in applied.paths), f"Made the branch {branch}."]))
        if applied.differs:
            say(
                "The branch leaves out your uncommitted work, which the tests ran with. Run the tests on "
                "the branch."
            )
        return
    out("\n".join(f"Wrote {path}" for path in applied.paths) or "Your checkout already has these changes.")
    if applied.differs:
        say("Your checkout has other changes too, which the run did not test. Run the tests again.")


@command()
def undo(run: RunName) -> None:
    """Take back what `engine apply` wrote to your files. Later edits and any branch are kept."""
    paths = engine.Client().undo(run)
    out("\n".join(f"Reverted {path}" for path in paths) or "Your checkout no longer had these changes.")
