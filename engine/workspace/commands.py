"""Running commands on a snapshot, after the task's `setup`."""

import fcntl
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from engine.core.blanking import blank
from engine.core.code.dependencies import is_dependency_file
from engine.core.events import Sandbox
from engine.core.frozen import digest
from engine.core.snapshot import BASE, Base, CommandResult
from engine.core.task import Access, Task
from engine.errors import EngineError, Halt, Interrupted
from engine.workspace.bubblewrap import can_overlay, find_bubblewrap
from engine.workspace.checkout import Extras, find_extras
from engine.workspace.environment import environment, secret_values
from engine.workspace.git import is_url
from engine.workspace.ignore import is_installed
from engine.workspace.overlay import OverlayStage
from engine.workspace.plain_copy import CopyStage
from engine.workspace.process import Outcome
from engine.workspace.secrets import secret_words, sniff
from engine.workspace.shell import OpenShell, SandboxedShell, Shell
from engine.workspace.snapshots import Snapshot
from engine.workspace.stage import Materials, Stage, TooLarge
from engine.workspace.text import printable
from engine.workspace.tree import is_within, publish, remove

URL_MOUNT_POINT = "/workspace"


class _SetupFailed(Exception):
    def __init__(self, command: str, outcome: Outcome) -> None:
        how = "ran out of time" if outcome.timed_out else f"failed with exit code {outcome.exit_code}"
        super().__init__(f"The setup command `{command}` {how}:\n{outcome.output[-4000:]}")
        self.exit_code = outcome.exit_code or 1


@dataclass(frozen=True)
class _Call:
    stage: Stage
    shell: Shell
    scratch: Path
    secrets: list[str]
    stop: threading.Event | None

    def run(self, command: str, seconds: float) -> Outcome:
        if self.stop and self.stop.is_set():
            raise Interrupted
        outcome = self.shell.run(command, seconds, self.stop)
        return outcome._replace(output=blank(outcome.output, self.secrets))


@dataclass(frozen=True)
class Runner:
    base: Base
    home: Path
    folder: Path
    """This run's scratch space and setup layers."""
    task: Task
    sandbox: Sandbox
    stop: threading.Event | None

    def run(
        self,
        snapshot: Snapshot,
        commands: Sequence[str],
        seconds: float,
        access: Access,
        env: Mapping[str, str],
    ) -> tuple[CommandResult, ...]:
        try:
            layer = self._set_up(snapshot) if self.task.setup else None
            with self._call(snapshot, layer, access, env) as call:
                return tuple(self._results(call, snapshot, commands, seconds))
        except _SetupFailed as failure:
            if snapshot.id == BASE:
                remedy = "Mend what it needs and resume, or change `setup` and submit the task again."
                raise Halt(f"{failure}\n{remedy}", afresh=True) from None
            return tuple(
                CommandResult(command=c, exit_code=failure.exit_code, output=str(failure), after=snapshot.id)
                for c in commands
            )
        except (EngineError, OSError) as error:
            raise Halt(printable(f"Commands cannot run in {self.folder}: {error}")) from error

    def _results(
        self, call: _Call, snapshot: Snapshot, commands: Sequence[str], seconds: float
    ) -> Iterator[CommandResult]:
        after = snapshot.id
        for command in commands:
            outcome = call.run(command, seconds)
            try:
                after = snapshot.with_files(call.stage.changes())
            except TooLarge as error:
                output = f"{outcome.output}\n[{error}]"
                outcome = outcome._replace(exit_code=outcome.exit_code or 1, output=output)
            yield CommandResult(command=command, after=after, **outcome._asdict())

    def _set_up(self, snapshot: Snapshot) -> Path:
        """The layer for this snapshot's dependency files, made if it is the first with them."""
        files = [
            (path, snapshot.entry(path)) for path in sorted(snapshot.changes) if is_dependency_file(path)
        ]
        layer = self.folder / f"setup-{digest(self.base.tree, self.task.setup, self.sandbox, files)}"
        if layer.exists():
            return layer
        with self._call(snapshot, None, self.task.access.but(network=True), {}, for_setup=True) as call:
            for command in self.task.setup:
                outcome = call.run(command, self.task.budget.command_seconds)
                if outcome.exit_code or outcome.timed_out:
                    raise _SetupFailed(command, outcome)
            made = call.scratch / "layer"
            made.mkdir()
            call.stage.keep(made / "repo")
            if (call.scratch / "outside").exists():
                (call.scratch / "outside").rename(made / "outside")
            publish(made, layer)
        return layer

    @contextmanager
    def _call(
        self,
        snapshot: Snapshot,
        layer: Path | None,
        access: Access,
        extra: Mapping[str, str],
        *,
        for_setup: bool = False,
    ) -> Iterator[_Call]:
        target = Path(URL_MOUNT_POINT if is_url(self.base.path) else self.base.path)
        checkout = target if not is_url(self.base.path) and target.is_dir() else None
        base = snapshot.base
        extras = find_extras(checkout, base.names, base.rules, self.home) if checkout else Extras()
        if checkout and not all(is_installed(checkout / path) for path in extras.lent):
            base.outdate_builds(checkout)
        env = environment(access) | dict(extra)
        files = [*(target / p for p in extras.secrets), *(base.root / p for p in base.secret_fixtures)]
        secrets = secret_values(env) + [word for file in files for word in secret_words(sniff(file))]
        _grant(extras, access, target)
        with self._scratch() as scratch:
            materials = Materials(snapshot, checkout, extras, scratch, layer)
            stage: Stage
            shell: Shell
            if self.sandbox == "none":
                stage = copy = CopyStage(materials, sandboxed=False, for_setup=for_setup)
                shell = OpenShell(copy.root, checkout, env)
            else:
                program = find_bubblewrap(self.home)
                layered = not self.home.is_relative_to(target)
                layered = layered and can_overlay(program, checkout or base.root, self.folder.parent)
                stage = (
                    OverlayStage(materials)
                    if layered
                    else CopyStage(materials, sandboxed=True, for_setup=for_setup)
                )
                shell = SandboxedShell(
                    program,
                    stage,
                    materials,
                    target=target,
                    engine_home=self.home,
                    access=access,
                    env=env,
                    layered=layered and bool(self.task.setup),
                )
            yield _Call(stage, shell, scratch, secrets, self.stop)

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        """The first free slot. Reusing it clears up after a killed worker, and keeps paths stable."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for slot in count():
            with (self.folder / f"{slot}.lock").open("w") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                scratch = self.folder / str(slot)
                remove(scratch)
                scratch.mkdir()
                try:
                    yield scratch
                finally:
                    remove(scratch)
                return


def _grant(extras: Extras, access: Access, target: Path) -> None:
    """Lends the secret files of the checkout that `access.paths` names."""
    named = [os.path.relpath(target / Path(path).expanduser(), target) for path in access.paths]
    granted = [path for path in extras.secrets if any(is_within(path, folder) for folder in named)]
    extras.secrets = [path for path in extras.secrets if path not in granted]
    extras.lent += granted
