"""Lays a snapshot out for one call of a sandbox, with its variables, services and test plugins."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from engine.core import events
from engine.core.blanking import blank
from engine.core.proof.request import TestRequest
from engine.core.snapshot import BASE, Base
from engine.core.task import Access, Task
from engine.environment.disk import DiskWatch
from engine.environment.launcher import Launcher
from engine.environment.services import holding_ports, shares_network, usual_variables
from engine.environment.tool_state import ToolState
from engine.execution.beyond import outer_venvs, uv_settings
from engine.execution.building import Layers, leftovers
from engine.execution.builds import Builds
from engine.execution.history import find_history, noting_reads
from engine.execution.overlay import OverlayStage
from engine.execution.plain_copy import CopyStage
from engine.execution.scratch import scratch_folder
from engine.execution.stage import Materials, monorepo
from engine.files.entries import is_within
from engine.files.secrets import secret_words, sniff
from engine.runners import SHIMS, Collector, Project, ReportFiles
from engine.sandbox import Call, Sandbox, sandbox_for
from engine.sandbox.environment import secret_values
from engine.sandbox.mounts import read_only, writable
from engine.sandbox.process import Outcome
from engine.snapshots.checkout import Extras, find_extras
from engine.snapshots.git import is_url
from engine.snapshots.ignore import is_installed
from engine.snapshots.snapshot import Snapshot

URL_MOUNT_POINT = "/workspace"
REPORTS_MOUNT_POINT = Path("/run/probe-engine")


@dataclass(frozen=True)
class Running:
    stage: OverlayStage | CopyStage
    outcomes: Iterator[tuple[str, Outcome]]
    collector: Collector | None
    launcher: Launcher
    disk: DiskWatch
    leftovers: list[str]
    """The ignored paths of the user's folder and of `setup`, other than installed packages."""


@dataclass(frozen=True)
class Caller:
    """Opens the sandbox calls of one run."""

    base: Base
    home: Path
    folder: Path
    """This run's scratch space, setup layers and builds."""
    task: Task
    sandbox: events.Sandbox
    stop: threading.Event | None

    @cached_property
    def chosen(self) -> Sandbox:
        return sandbox_for(self.sandbox, self.task)

    @cached_property
    def variables(self) -> dict[str, str]:
        return usual_variables(self.task.services) | self.task.env

    @cached_property
    def tool_state(self) -> ToolState:
        return ToolState(self.folder / "tool-state.json")

    @property
    def has_read_history(self) -> bool:
        """Whether any command of this run has looked at git's history, be it in `build` or in a test."""
        return self._history_note.exists()

    @property
    def _history_note(self) -> Path:
        return self.folder / "has-read-history"

    def withheld_variables(self) -> dict[str, str]:
        given = self.chosen.environment(self.task.access.but(network=True)) | self.variables
        return {name: value for name, value in sorted(os.environ.items()) if name not in given}

    def withheld_files(self, base: Snapshot) -> dict[str, bytes]:
        checkout = Path(self.base.path)
        if is_url(self.base.path) or not checkout.is_dir():
            return {}
        extras = find_extras(checkout, base.base.names, base.base.rules, self.home)
        _grant(extras, self.task.access, checkout)
        return {path: sniff(checkout / path) for path in extras.secrets if (checkout / path).is_file()}

    @contextmanager
    def call(
        self,
        snapshot: Snapshot,
        commands: Sequence[str],
        seconds: float,
        access: Access,
        extra: Mapping[str, str],
        layers: Layers,
        *,
        preparing: bool = False,
        tests: TestRequest | None = None,
        stop: threading.Event | None = None,
    ) -> Iterator[Running]:
        """`preparing` is for `setup` and `build`, which get no services."""
        sandbox = self.chosen
        target = Path(URL_MOUNT_POINT if is_url(self.base.path) else self.base.path)
        checkout = target if not is_url(self.base.path) and target.is_dir() else None
        base = snapshot.base
        extras = find_extras(checkout, base.names, base.rules, self.home) if checkout else Extras()
        if checkout and not sandbox.shares_programs:
            extras.lent = [path for path in extras.lent if not is_installed(checkout / path)]
        if checkout and not all(is_installed(checkout / path) for path in extras.lent):
            base.outdate_builds(checkout)
        env = sandbox.environment(access) | dict(extra)
        files = [*(target / p for p in extras.secrets), *(base.place(p) for p in base.secret_fixtures)]
        secrets = secret_values(env) + [word for file in files for word in secret_words(sniff(file))]
        others = leftovers(snapshot, checkout, extras.lent, layers.setup)
        outdated = [*filter(layers.is_outdated or (lambda _: False), others)]
        outdated += [] if preparing else self.tool_state.known()
        _grant(extras, access, target)
        with scratch_folder(self.folder) as scratch, ExitStack() as held:
            builds = None if preparing else Builds(self.folder / f"builds-{self.sandbox}")
            materials = Materials(snapshot, checkout, extras, scratch, layers.setup, builds)
            layered = not self.home.is_relative_to(target)
            layered = layered and sandbox.can_overlay(
                self.home, checkout or base.layers[0], self.folder.parent
            )
            stage = (
                OverlayStage(materials, layers, outdated)
                if layered
                else CopyStage(materials, layers, outdated, sandboxed=sandbox.isolates, preparing=preparing)
            )
            if history := find_history(checkout) if checkout else None:
                held.enter_context(noting_reads(history, stage.root, self._history_note))
            venvs = [*(target / path for path in extras.lent), *outer_venvs(materials)]
            if not preparing or layers.is_outdated:  # Only `setup` may install.
                env = uv_settings(materials, offline=sandbox.isolates and not access.network) | env
            call = Call(
                target=target,
                checkout=checkout,
                root=stage.root,
                mounts=stage.mounts(target),
                monorepo=list(monorepo(materials)) if sandbox.isolates else (),
                interpreters=list(filter(os.path.islink, (venv / "bin/python" for venv in venvs))),
                access=access,
                env=env,
                engine_home=self.home,
                scratch=scratch,
                layer=layers.setup,
                layered=layered and bool(self.task.setup or self.task.build),
                stop=stop or self.stop,
                builds=layers.builds,
            )
            if builds and sandbox.isolates:  # Otherwise Go has the user's own cache.
                call = builds.with_go_cache(call, sandbox, snapshot, commands, layered=layered)
            collector, variables = None, self.variables
            if tests is not None:
                call, collector, variables = self._asking_runners(call, snapshot, tests, secrets)
            services = () if preparing else self.task.services
            if tests and tests.services is not None:
                services = tests.services
            if services and shares_network(call, sandbox):
                held.enter_context(holding_ports(services, call))
            launcher = Launcher(call, sandbox, variables, services, self.task.image)
            asking = launcher.commands(list(map(collector.command, commands)) if collector else commands)
            with DiskWatch(scratch) as disk, closing(sandbox.run(launcher.call, asking, seconds)) as outcomes:
                blanked = (outcome._replace(output=blank(outcome.output, secrets)) for outcome in outcomes)
                yield Running(stage, zip(commands, blanked, strict=True), collector, launcher, disk, others)
            # Only here did neither the code nor the commands come from a model.
            trusted = snapshot.id == BASE and tests is not None and tuple(commands) == self.task.verify
            if builds and trusted and not builds.kept():
                builds.keep(call, snapshot)

    def _asking_runners(
        self, call: Call, snapshot: Snapshot, request: TestRequest, secrets: Sequence[str]
    ) -> tuple[Call, Collector, dict[str, str]]:
        """Also returns the task's variables, with the collector's additions to such as PYTHONPATH."""
        isolated = self.chosen.isolates
        folder = call.scratch / "reports"
        seen_at = REPORTS_MOUNT_POINT if isolated else folder
        project = Project(
            str(call.target if isolated else call.root), frozenset(snapshot.paths), snapshot.text
        )
        files = ReportFiles(call.root, self.task.results, snapshot.paths)
        built = [layer / "repo" for layer in call.builds]
        collector = Collector(folder, seen_at, project, files, request=request, secrets=secrets, built=built)
        mounts = (
            read_only(collector.plugins, seen_at / collector.plugins.name),
            writable(collector.written, seen_at / collector.written.name),
        )
        installed = self.chosen.installed(SHIMS, call.env)
        env = collector.environment(call.env, installed)
        inside = collector.environment({**call.env, **self.variables}, installed)
        variables = {name: inside[name] for name in self.variables}
        return replace(call, mounts=[*call.mounts, *mounts], env=env), collector, variables


def _grant(extras: Extras, access: Access, target: Path) -> None:
    """Lends the secret files of the checkout that `access.paths` names."""
    named = [os.path.relpath(target / Path(path).expanduser(), target) for path in access.paths]
    granted = [path for path in extras.secrets if any(is_within(path, folder) for folder in named)]
    extras.secrets = [path for path in extras.secrets if path not in granted]
    extras.lent += granted
