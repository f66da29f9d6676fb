"""Commands that start a run: run, submit, validate and init."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

import engine
from engine.cli.environment import Build, Env, Network, Paths, Services, Verify
from engine.cli.options import (
    Approve,
    Detach,
    Json,
    Model,
    Record,
    Replay,
    Sandbox,
    as_typed,
    group,
    texts,
)
from engine.cli.output import out, say
from engine.core import sandboxes
from engine.errors import InputError, NoSandbox

Fresh = Annotated[bool, typer.Option("--fresh", help="Reuse no test result from an earlier run.")]

commands, command = group("Hand over a task")


@command()
def run(
    goal: Annotated[
        str | None,
        typer.Argument(
            help="What should be true when the run is done. Give `-` to read it from standard input."
        ),
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--file", metavar="FILE", help="Read the goal from a file.")
    ] = None,
    require: Annotated[list[str] | None, texts("TEXT", "Add a requirement to the goal.")] = None,
    verify: Verify = None,
    setup: Annotated[
        list[str] | None,
        texts("COMMAND", "The command that installs dependencies. It may use the network. Give '' for none."),
    ] = None,
    build: Build = None,
    services: Services = None,
    network: Network = False,
    env: Env = None,
    paths: Paths = None,
    approve: Approve = False,
    fresh: Fresh = False,
    after: Annotated[
        str | None, typer.Option(metavar="RUN", help="Start from the result of this finished run.")
    ] = None,
    repo: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="The project's folder. The default is the top of the repository that you are in.",
        ),
    ] = None,
    detach: Detach = False,
    as_json: Json = False,
    model: Model = None,
    record: Record = None,
    replay: Replay = None,
    sandbox: Sandbox = None,
) -> None:
    """Have a model plan, write and test a change, in a private copy of this repository."""
    if record:
        _check_recording(record, alone=not detach)
    text, client = _goal(goal, file), engine.Client()

    def queue(sandbox: sandboxes.Sandbox | None) -> list[str]:
        run_id = client.run(
            text,
            repo=repo,
            require=[*map(as_typed, require or ())],
            verify=[*map(as_typed, verify or ())],
            setup=[*map(as_typed, setup)] if setup else None,
            build=[*map(as_typed, build)] if build else None,
            services=services or (),
            network=network,
            env=[*map(as_typed, env or ())],
            paths=paths or (),
            approve=approve,
            after=after,
            fresh=fresh,
            model=model,
            replay=replay,
            sandbox=sandbox,
        )
        return [run_id]

    _follow_new_runs(client, _queued(queue, sandbox), record, detach=detach, as_json=as_json)


@command()
def submit(
    tasks: Annotated[list[Path], typer.Argument(metavar="TASK...", help="One or more task files.")],
    no_model: Annotated[
        bool,
        typer.Option(
            "--no-model", help="For a review task, only run the tests. This needs no model and no key."
        ),
    ] = False,
    approve: Approve = False,
    fresh: Fresh = False,
    detach: Detach = False,
    as_json: Json = False,
    model: Model = None,
    record: Record = None,
    replay: Replay = None,
    sandbox: Sandbox = None,
) -> None:
    """Start a run for each task file, and follow the runs until they end."""
    if record:
        _check_recording(record, alone=len(tasks) == 1 and not detach)
    client = engine.Client()

    def queue(sandbox: sandboxes.Sandbox | None) -> list[str]:
        sandbox = sandbox or sandboxes.DEFAULT_SANDBOX
        return client.submit(
            *tasks,
            model=model,
            replay=replay,
            sandbox=sandbox,
            approve=approve,
            no_model=no_model,
            fresh=fresh,
        )

    _follow_new_runs(client, _queued(queue, sandbox), record, detach=detach, as_json=as_json)


def _goal(argument: str | None, file: Path | None) -> str:
    from engine.files.text import read_text, text_of
    from engine.files.tree import MAX_BYTES

    if file and argument is not None:
        raise InputError("Give the goal as an argument or with --file, not both. --require adds to it.")
    if file and str(file) != "-":
        return read_text(file, MAX_BYTES)
    if argument is not None and argument != "-":
        if argument.endswith((".yaml", ".yml", ".json", ".md", ".txt")) and os.path.isfile(argument):  # noqa: PTH113
            raise InputError(
                f"{argument} is a file. `engine submit` runs a task file, and --file reads a goal."
            )
        return as_typed(argument)
    if sys.stdin.isatty():
        if not (argument or file):
            raise InputError('Give a goal: engine run "what should be true", or --file FILE, or pipe it in.')
        say("Type or paste the goal, and end it with Ctrl-D.")
    return text_of(sys.stdin.buffer.read(MAX_BYTES + 1), "standard input", MAX_BYTES)


def _queued(
    queue: Callable[[sandboxes.Sandbox | None], list[str]], sandbox: sandboxes.Sandbox | None
) -> list[str]:
    """Queues the runs. If no sandbox works here, a user at a terminal may choose to go on without one."""
    try:
        return queue(sandbox)
    except NoSandbox as problem:
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            raise
        say(str(problem))
        if not typer.confirm("Run without a sandbox?", err=True):
            raise typer.Exit(2) from None
        return queue("none")


def _follow_new_runs(
    client: "engine.Client", run_ids: list[str], record: Path | None, *, detach: bool, as_json: bool
) -> None:
    from engine.cli.follow import follow_to_end, tell_choices

    tell_choices(client, run_ids)
    for warning in client.store.warnings():
        say(f"warning: {warning}")
    try:
        follow_to_end(client, run_ids, detach=detach, as_json=as_json)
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
    """Check a task file, and show how the engine understands it."""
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
    task: Annotated[
        Path, typer.Argument(help="The task file to write. It belongs at the top of the repository.")
    ] = Path("task.yaml"),
    goal: Annotated[str | None, typer.Option(help="What should be true when the run is done.")] = None,
) -> None:
    """Write a task file, with a guess at the repository's test command."""
    from engine.configure.starter import starter_task
    from engine.hook.passes import engine_home

    if task.is_dir():
        task /= "task.yaml"
    text = starter_task(task.absolute().parent, Path(engine_home()), as_typed(goal or ""))
    try:
        with task.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write {task}: {error.strerror}.") from error
    out(f"Wrote {task}. Check its goal and its verify command, then: engine submit {task}")
