"""Commands that start a run: submit, validate and init."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

import engine
from engine.cli.options import Detach, Json, Model, Sandbox, as_typed, group
from engine.cli.output import out, say
from engine.core.sandboxes import DEFAULT_SANDBOX
from engine.errors import InputError

commands, command = group("Run")


@command()
def submit(
    tasks: Annotated[list[Path], typer.Argument(metavar="TASK...", help="Task files.")],
    detach: Detach = False,
    as_json: Json = False,
    model: Model = None,
    record: Annotated[Path | None, typer.Option(help="Save the model's replies as a script.")] = None,
    replay: Annotated[Path | None, typer.Option(help="Take the model's replies from a script.")] = None,
    sandbox: Sandbox = None,
) -> None:
    """Run tasks, and follow them to their end."""
    from engine.submission import NoSandbox

    if record:
        _check_recording(record, alone=len(tasks) == 1 and not detach)
    client = engine.Client()
    try:
        run_ids = client.submit(*tasks, model=model, replay=replay, sandbox=sandbox or DEFAULT_SANDBOX)
    except NoSandbox as problem:
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            raise
        say(str(problem))
        if not typer.confirm("Run without a sandbox?", err=True):
            raise typer.Exit(2) from None
        run_ids = client.submit(*tasks, model=model, replay=replay, sandbox="none")

    from engine.cli.follow import see_through

    for warning in client.store.warnings():
        say(f"warning: {warning}")
    try:
        see_through(client, run_ids, detach=detach, as_json=as_json)
    finally:
        if record:
            client.record(run_ids[0], record)


def _check_recording(path: Path, *, alone: bool) -> None:
    if not alone:
        raise InputError("--record follows one run to its end, so it takes one task and no --detach.")
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"--record cannot write {path}.")


@command()
def validate(task: Annotated[Path, typer.Argument(help="A task file.")], as_json: Json = False) -> None:
    """Check a task file, and say how it is understood."""
    from engine.core.kinds import KINDS
    from engine.present.words import SOURCES_UNREAD

    understood = engine.validate(task)
    has_repository = KINDS[understood.kind].has_repository
    if has_repository and understood.sources:
        say(f"warning: {SOURCES_UNREAD}")
    if as_json:
        print(understood.model_dump_json(indent=2, ensure_ascii=True))
        return
    out(f"{task} is a valid {understood.kind} task.\nGoal: {understood.goal}")
    for requirement in understood.numbered_requirements():
        out(f"{requirement.id}: {requirement.text}")
    if has_repository:
        out(f"Repository: {understood.repo}")
    for command in understood.verify:
        out(f"Verify: {command}")


@command()
def init(
    task: Annotated[Path, typer.Argument(help="The file to write, in the repository's root.")] = Path(
        "task.yaml"
    ),
    goal: Annotated[str | None, typer.Option(help="What should be true when the run is done.")] = None,
) -> None:
    """Write a task file, with a guess at the repository's test command."""
    from engine.files.starter import starter_task

    if task.is_dir():
        task /= "task.yaml"
    text = starter_task(task.absolute().parent, as_typed(goal or ""))
    try:
        with task.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write {task}: {error.strerror}.") from error
    out(f"Wrote {task}. Check its goal and its verify command, then: engine submit {task}")
