"""The command that writes a repository's `engine.yaml`."""

import json
import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.cli.options import Json, Sandbox, group
from engine.cli.output import write
from engine.core.sandboxes import DEFAULT_SANDBOX
from engine.errors import InputError
from engine.present.text import BLANK, Row

if TYPE_CHECKING:
    from engine.configure.session import Session
    from engine.configure.trial import Trial
    from engine.core import sandboxes
    from engine.environment.discovery.configuration import Configuration

commands, command = group("Review a change")


@command()
def configure(
    repo: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="The project's folder. The default is the top of the repository that you are in.",
        ),
    ] = None,
    yes: Annotated[
        bool,
        typer.Option(
            "--yes", help="Agree in advance to install dependencies and servers, and to let tests read .env."
        ),
    ] = False,
    update: Annotated[
        bool, typer.Option("--update", help="Add the missing keys to an engine.yaml that exists.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what was found, without running or writing anything.")
    ] = False,
    sandbox: Sandbox = None,
    as_json: Json = False,
) -> None:
    """Find out how the project is built and tested, try those commands, and write engine.yaml.

    The exit code is 1 if the commands do not work.
    """
    from engine.configure.session import session
    from engine.present import configuration as present
    from engine.settings import load_settings

    settings = load_settings(os.environ)
    dialogue = _Dialogue(yes=yes, as_json=as_json)
    with session(_root(repo), settings.home, settings.image) as project:
        found = project.find(with_setup=True)
        dialogue.show(present.findings(found))
        trial, unused_setup, written = None, tuple[str, ...](), False
        if not dry_run:
            if found.task.setup and not dialogue.agrees("Run the setup, with the network?"):
                unused_setup = found.task.setup if "setup" in found.sources else ()
                found = _without_setup(project, found, dialogue)
            trial = _try(project, found, sandbox or DEFAULT_SANDBOX, dialogue)
            written = _write(project, found, unused_setup, dialogue, update=update)
            dialogue.show(_next_steps(project.file, trial, written=written))
    if as_json:
        print(json.dumps(present.as_data(project.file, found, unused_setup, trial, written=written)))
    raise typer.Exit(0 if trial is None or trial.works else 1)


class _Dialogue:
    """Shows progress and asks questions. With --json it uses standard error, to leave room for the JSON."""

    def __init__(self, *, yes: bool, as_json: bool) -> None:
        self._yes = yes
        self._stream = sys.stderr if as_json else sys.stdout

    def show(self, rows: Iterator[Row] | Sequence[Row]) -> None:
        write(rows, self._stream)

    def agrees(self, question: str) -> bool:
        return self._yes or self.asks(question, "--yes")

    def asks(self, question: str, flag: str) -> bool:
        self.show([BLANK])
        if sys.stdin.isatty() and sys.stderr.isatty():
            return typer.confirm(question, err=True)
        self.show([Row(None, f"{question} No, since there is no terminal. To say yes, add {flag}.")])
        return False


def _root(repo: Path | None) -> Path:
    from engine.snapshots.git import Repository

    if repo:
        if not repo.expanduser().is_dir():
            raise InputError(f"{repo} is not a folder. Name the project's own folder.")
        return repo.expanduser().resolve()
    if repository := Repository.around(Path.cwd()):
        return repository.top
    raise InputError(f"{Path.cwd()} is not in a git repository. Go to your project, or name it with --repo.")


def _without_setup(project: "Session", found: "Configuration", dialogue: _Dialogue) -> "Configuration":
    from engine.present import configuration as present

    offline = project.find(with_setup=False)
    offline.task = offline.task.but(setup=())
    dialogue.show([Row(None, "The tests will use the dependencies that you have installed.")])
    if offline.task != found.task.but(setup=()):
        dialogue.show([BLANK, *present.findings(offline)])
    return offline


def _try(
    project: "Session", found: "Configuration", sandbox: "sandboxes.Sandbox", dialogue: _Dialogue
) -> "Trial":
    from engine.configure.trial import Trial
    from engine.present import configuration as present

    if missing := project.servers_to_fetch(found.task):
        names = ", ".join(" ".join(filter(None, (each.name, each.version))) for each in missing)
        if not dialogue.agrees(f"Fetch {names} from conda-forge, unless the engine has done so before?"):
            return Trial(
                obstacle=f"The tests need {names}. Install that, or let the engine fetch it with --yes."
            )
    with project.trying(found.task, sandbox) as bench:
        dialogue.show([BLANK, Row(None, "Trying these settings on a copy of the project.")])
        trial = bench.run()
        dialogue.show(present.trial(trial))
        skips = any(each.skipped for each in trial.commands)
        hidden = project.hidden_files(found) if not trial.obstacle and (skips or not trial.is_clean) else []
        names = ", ".join(hidden)
        if hidden and dialogue.agrees(f"The sandbox hides {names}. Try again, and let the tests read that?"):
            second = bench.run(hidden)
            if second.is_better_than(trial):
                dialogue.show([BLANK, Row(None, f"With {names}:"), *present.trial(second)])
                return second
            dialogue.show([Row(None, f"Reading {names} made no difference.")])
    return trial


def _write(
    project: "Session",
    found: "Configuration",
    unused_setup: Sequence[str],
    dialogue: _Dialogue,
    *,
    update: bool,
) -> bool:
    exists = os.path.lexists(project.file)
    if exists and not found.sources:
        return False
    text = project.new_text(found, unused_setup)
    question = f"Add {', '.join(found.sources)} to {project.file.name}? Its own lines stay as they are."
    if exists and not (update or dialogue.asks(question, "--update")):
        return False
    project.write(text)
    return True


def _next_steps(file: Path, trial: "Trial", *, written: bool) -> Iterator[Row]:
    name = os.path.relpath(file)
    yield BLANK
    yield Row(None, f"Wrote {name}." if written else f"Left {name} as it was.", ink="strong")
    if not trial.works:
        yield Row(None, "The tests do not run with it yet. Edit it, and run `engine configure` to try again.")
        return
    flags = [word for path in trial.paths for word in ("--path", os.path.relpath(file.parent / path))]
    if flags:
        yield Row(None, f"engine.yaml cannot grant a secret file, so give each review {shlex.join(flags)}.")
    yield Row(None, "Reviews read it from the base branch. Until it is committed there, run:")
    yield Row(None, f"  {shlex.join(['engine', 'review', '--config', name, *flags])}", verbatim=True)
