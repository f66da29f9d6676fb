"""Runs commands on a snapshot, after its `setup` and `build`, and reads back what they changed."""

import errno
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Literal

from engine.causes import Cause
from engine.core.code.dependencies import is_dependency_file
from engine.core.code.results import Report
from engine.core.frozen import digest
from engine.core.proof.request import TestRequest
from engine.core.service import Service
from engine.core.snapshot import BASE, CommandResult
from engine.core.task import Access
from engine.errors import EngineError, Halt
from engine.execution.attending import UNATTENDED, Attending
from engine.execution.building import Attempt, Builder, Failure, Layers, in_use
from engine.execution.caller import Caller, Running
from engine.execution.overlay import OverlayStage
from engine.execution.stage import TooLarge
from engine.files.entries import publish
from engine.files.text import printable
from engine.sandbox.process import Outcome
from engine.snapshots.snapshot import Snapshot

_OUTPUT_CHARACTERS = 4000

Ran = tuple[tuple[CommandResult, Report | None], ...]


class _Stopped(Exception):
    """A step that comes before the commands has failed."""

    def __init__(self, step: Literal["setup", "build"], failure: Failure) -> None:
        super().__init__(failure.output)
        self.step, self.failure = step, failure

    def result(self, command: str, snapshot: Snapshot) -> CommandResult:
        return CommandResult(
            command=command, after=snapshot.id, stopped_at=self.step, **self.failure._asdict()
        )


class _ServiceFailed(Exception):
    def __init__(self, service: Service, output: str) -> None:
        self.service, self.output = service, output


@dataclass(frozen=True)
class Runner(Caller):
    _preparing: threading.Lock = field(default_factory=threading.Lock)
    """Calls may run side by side, but they share what `setup` and `build` make."""

    def run(
        self,
        snapshot: Snapshot,
        commands: Sequence[str],
        seconds: float,
        access: Access,
        env: Mapping[str, str],
        *,
        tests: TestRequest | None = None,
        attending: Attending = UNATTENDED,
    ) -> Ran:
        """With `tests`, the runners that the commands start are asked for their reports."""
        started = time.monotonic()
        held = ExitStack()
        try:
            self._require_checkout(snapshot)
            try:
                with self._preparing:
                    layers = self._prepare(snapshot, from_scratch=bool(tests and tests.is_whole))
                    held.enter_context(in_use(layers))
            except _Stopped as stopped:
                ran: Ran = tuple((stopped.result(command, snapshot), None) for command in commands)
                return _with_more_time(ran, time.monotonic() - started)
            waited = time.monotonic() - started
            ran = self._run_commands(snapshot, commands, seconds, access, env, layers, tests, attending)
            self._require_checkout(snapshot)  # A failure may have been for that very reason.
            return _with_more_time(ran, waited) if self.task.build else ran
        except (EngineError, OSError) as error:
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise Halt(Cause.DISK_FULL, place=self.home) from error
            raise Halt(Cause.COMMANDS_CANNOT_RUN, folder=self.folder, error=printable(str(error))) from error
        finally:
            held.close()

    def _run_commands(
        self,
        snapshot: Snapshot,
        commands: Sequence[str],
        seconds: float,
        access: Access,
        env: Mapping[str, str],
        layers: Layers,
        tests: TestRequest | None,
        attending: Attending,
    ) -> Ran:
        try:
            stop = attending.stop_with(self.stop)
            with self.call(
                snapshot, commands, seconds, access, env, layers, tests=tests, stop=stop
            ) as running:
                if attending.tally and running.collector:
                    running.collector.feed(attending.tally)
                state = self.tool_state.watch(running.stage.root, running.leftovers if tests else ())
                ran = tuple(self._results(snapshot, running))
                found_state = state()
        except _ServiceFailed as failed:
            if not failed.service.run or snapshot.id == BASE:
                raise Halt(Cause.SERVICE_FAILED, name=failed.service.name, output=failed.output) from None
            # The server may be the project's own. If it starts on the base, this snapshot has broken it.
            self.run(snapshot.of_base(), [":"], self.task.budget.command_seconds, access, {})
            output = f"The service {failed.service.name} did not start:\n{failed.output}"
            return tuple(
                (CommandResult(command=command, exit_code=1, output=output, after=snapshot.id), None)
                for command in commands
            )
        return (
            self._run_commands(snapshot, commands, seconds, access, env, layers, tests, attending)
            if found_state
            else ran
        )

    def _results(self, snapshot: Snapshot, running: Running) -> Iterator[tuple[CommandResult, Report | None]]:
        after, collector = snapshot.id, running.collector
        for command, outcome in running.outcomes:
            report = collector.collect(timed_out=outcome.timed_out) if collector else None
            if outcome.exit_code:
                self._require_space(running, outcome, report)
            if service := running.launcher.failed_service():
                raise _ServiceFailed(service, outcome.output[-_OUTPUT_CHARACTERS:].strip())
            reports = collector.files.found if collector else ()
            try:
                changes = running.stage.changes()
                after = snapshot.with_files({path: changes[path] for path in changes if path not in reports})
            except TooLarge as error:
                output = f"{outcome.output}\n[{error}]"
                outcome = outcome._replace(exit_code=outcome.exit_code or 1, output=output)
            result = CommandResult(command=command, after=after, **outcome._asdict())
            connections, lacked = running.launcher.failed_connections(), running.launcher.lacked()
            yield result.but(failed_connections=connections, lacked=lacked), report

    def _require_space(self, running: Running, failed: Outcome, report: Report | None = None) -> None:
        messages = (test.message for test in report.tests.values()) if report else ()
        if running.disk.explains(chain([failed.output], messages)):
            raise Halt(Cause.DISK_FULL, place=self.home)

    def setup_layer(self, snapshot: Snapshot) -> Path | None:
        """The folder with what `setup` installs for this snapshot. None if the task has no `setup`."""
        try:
            with self._preparing:
                return self._set_up(snapshot)
        except _Stopped as stopped:
            raise EngineError(stopped.failure.output) from None

    def _require_checkout(self, snapshot: Snapshot) -> None:
        if not Path(self.base.path).is_dir() and snapshot.base.sign_of(self.base.path).exists():
            raise Halt(Cause.REPOSITORY_MOVED, path=self.base.path)

    def borrowed_by_the_build(self, base: Snapshot) -> list[str]:
        """The user's ignored paths that the task's `build` goes on from."""
        self._prepare(base, from_scratch=True)
        return self._builder().inputs()

    def _builder(self) -> Builder:
        task = self.task
        name = digest(self.base.tree, self.sandbox, task.setup, task.build, self.variables, task.access)
        return Builder(self.folder / f"built-{name}", self._build)

    def _prepare(self, snapshot: Snapshot, *, from_scratch: bool) -> Layers:
        """Runs `setup` and `build` for this snapshot, unless they have run. A failing base halts."""
        if not self.task.build:
            return Layers(self._set_up(snapshot))
        base, builder = snapshot.of_base(), self._builder()
        made = builder.of_base(base, self._set_up(base))
        if isinstance(made, Failure):
            raise Halt(Cause.BUILD_FAILED, failure=made.output, afresh=True)
        if snapshot.id != BASE:
            made = builder.of_change(snapshot, self._set_up(snapshot), from_scratch=from_scratch)
        if isinstance(made, Failure):
            raise _Stopped("build", made)
        return made

    def _set_up(self, snapshot: Snapshot) -> Path | None:
        """The layer for this snapshot's dependency files, made if it is the first with them."""
        if not (setup := self.task.setup):
            return None
        files = [
            (path, snapshot.entry(path)) for path in sorted(snapshot.changes) if is_dependency_file(path)
        ]
        layer = self.folder / f"setup-{digest(self.base.tree, setup, self.sandbox, files, self.variables)}"
        if layer.exists():
            return layer
        seconds, online = self.task.budget.command_seconds, self.task.access.but(network=True)
        with self.call(snapshot, setup, seconds, online, {}, Layers(), preparing=True) as running:
            if failure := self._first_failure("setup", running):
                if snapshot.id == BASE:
                    raise Halt(Cause.SETUP_FAILED, failure=failure.output, afresh=True)
                raise _Stopped("setup", failure)
            made = running.stage.root.with_name("layer")
            made.mkdir()
            running.stage.keep(made / "repo")
            _keep_outside(running, made)
            publish(made, layer)
        return layer

    def _build(self, snapshot: Snapshot, layers: Layers, made: Path) -> Attempt:
        seconds, offline = self.task.budget.command_seconds, self.task.access.but(network=False)
        with self.call(snapshot, self.task.build, seconds, offline, {}, layers, preparing=True) as running:
            if not (failure := self._first_failure("build", running)):
                running.stage.keep_build(made / "repo")
                _keep_outside(running, made)
            return Attempt(failure, running.leftovers, isinstance(running.stage, OverlayStage))

    def _first_failure(self, step: str, running: Running) -> Failure | None:
        for command, outcome in running.outcomes:
            if outcome.exit_code or outcome.timed_out:
                self._require_space(running, outcome)
                how = "ran out of time" if outcome.timed_out else f"failed with exit code {outcome.exit_code}"
                output = f"The {step} command `{command}` {how}:\n{outcome.output[-_OUTPUT_CHARACTERS:]}"
                return Failure(outcome.exit_code or 1, output, outcome.timed_out)
        return None


def _keep_outside(running: Running, layer: Path) -> None:
    """Adds to the layer what the commands wrote into the home folder and into toolchains."""
    if (outside := running.stage.root.with_name("outside")).exists():
        outside.rename(layer / "outside")


def _with_more_time(ran: Ran, seconds: float) -> Ran:
    """The first command bears the time of `setup` and `build`, so that the run's budget counts it."""
    (first, report), *rest = ran
    return ((first.but(seconds=round(first.seconds + seconds, 3)), report), *rest)
