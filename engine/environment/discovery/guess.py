"""Fills in the commands that a task leaves open."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from engine.core.code.dependencies import is_dependency_file
from engine.core.events import Submitted
from engine.core.guesses import Guesses
from engine.core.service import Service
from engine.core.task import Task
from engine.environment.discovery.other_steps import other_steps
from engine.environment.discovery.package import Package
from engine.environment.discovery.preparation import verify_commands
from engine.environment.discovery.project import Project, relative
from engine.environment.discovery.selection import all_tested, concerned, find_packages
from engine.environment.discovery.surroundings import Surroundings, declared_servers, surroundings
from engine.environment.services import as_installed, usual_variables


class Tree(Protocol):
    @property
    def paths(self) -> Collection[str]: ...

    def text(self, path: str) -> str | None: ...


def with_guesses(
    event: Submitted, tree: Tree, changed: Collection[str] | None = None, tracked: Collection[str] = ()
) -> Submitted:
    """`tree` is the run's base, so that a branch under review chooses none of its own commands."""
    task, folder = event.task, Path(event.task.repo)
    checkout = folder if folder.is_absolute() and not task.image else None
    project = Project(tree.paths, tree.text, checkout, task.setup, tracked)
    task, guesses = guess(task, project, changed, sandboxed=event.options.sandbox != "none")
    return event.but(task=task, guesses=guesses)


def guess(
    task: Task, project: Project, changed: Collection[str] | None = None, *, sandboxed: bool = True
) -> tuple[Task, Guesses]:
    """`changed` is None for a change that is yet to be written. `verify` stays empty if none is found.

    In a sandbox, commands see their copy of the project at the path of the user's own.
    """
    packages = find_packages(project)
    chosen = concerned(packages, changed or ())
    left_out: list[Package] = []
    if not chosen:
        tested = all_tested(packages)
        usable = (each for each in tested if not each.needs_browser and (each.installed or task.setup))
        chosen = list(usable) or tested
        left_out = [package for package in tested if package not in chosen]
    verify: tuple[str, ...] = ()
    services: tuple[Service, ...] = ()
    env: dict[str, str] = {}
    not_started: tuple[str, ...] = ()
    if task.verify:
        chosen, left_out = served_by(task, packages, changed), []
    wants_no_servers = "services" in task.model_fields_set and not task.services
    of_ci = surroundings(project, chosen)
    if not task.verify:
        # A code run that lacks a server blocks before any model is paid, and is resumed with a flag.
        taken = _as_in_ci(task, of_ci) if changed is not None and sandboxed else _Servers()
        services, not_started = taken.started, taken.not_started
        env.update(taken.env)
        verify = verify_commands(project, chosen, task, of_ci if taken.is_as_in_ci else None)
    found: dict[str, object] = {"verify": verify, "services": services}
    if "build" not in task.model_fields_set:
        found["build"] = build_commands(chosen, task.verify or verify, changed)
    if folders := source_folders(chosen, project, in_place=sandboxed):
        env["PYTHONPATH"] = os.pathsep.join(filter(None, (folders, env.get("PYTHONPATH"))))
    if env := {name: value for name, value in env.items() if name not in task.env}:
        found["env"] = task.env | env
    found = {key: value for key, value in found.items() if value}
    outdated = any(map(is_dependency_file, changed or ()))
    lacking = [package for package in chosen if not task.setup and (outdated or not package.installed)]
    beside_servers = of_ci.env if of_ci.jobs and of_ci.servers and not wants_no_servers else {}
    in_a_browser = [command for package in chosen if verify for command in package.browser_tests]
    task = task.but(**found)
    return task, Guesses(
        keys=tuple(found),
        variables=tuple(env),
        replaces_a_copy=bool(folders) and "PYTHONPATH" in env,
        suggested_setup=unique(command for package in lacking for command in package.setup),
        servers_not_started=not_started,
        declared_servers=() if wants_no_servers else declared_servers(project, chosen),
        variables_not_set={
            name: value for name, value in beside_servers.items() if name not in task.env | env
        },
        steps_not_taken=unique(other_steps(chosen, (*task.setup, *task.build, *task.verify))),
        several_databases=of_ci.several_databases,
        left_out=unique([*(command for package in left_out for command in package.verify), *in_a_browser]),
    )


class _Servers(NamedTuple):
    started: tuple[Service, ...] = ()
    env: Mapping[str, str] = {}
    not_started: tuple[str, ...] = ()
    """Their names, if one of them is not installed."""
    is_as_in_ci: bool = False


def _as_in_ci(task: Task, of_ci: Surroundings) -> _Servers:
    """The servers that CI starts for these tests and the variables that it sets, or else neither.

    A compose file alone is not enough, since it says how the project is deployed and not how it is tested.
    """
    # With the network the port may be that of the user's own server, and a container needs a download.
    if not of_ci.jobs or "services" in task.model_fields_set or task.access.network or task.image:
        return _Servers()
    wanted = of_ci.services
    services = tuple(filter(None, map(as_installed, wanted)))
    if len(services) < len(wanted):
        return _Servers(not_started=tuple(f"{each.name} {each.version or ''}".strip() for each in wanted))
    if not {*of_ci.env, *usual_variables(services)}.isdisjoint(task.access.env):
        return _Servers()  # The user has said where the tests find their data.
    return _Servers(services, of_ci.env, is_as_in_ci=True)


def build_commands(
    packages: Sequence[Package], verify: Sequence[str], changed: Collection[str] | None = None
) -> tuple[str, ...]:
    """Leaves out a build that `verify` runs anyway, and one whose inputs the change leaves alone."""
    commands = []
    for package in packages:
        runs_own_tests = any(own in command for own in package.verify for command in verify)
        for build in package.build:
            if (build.is_part_of_verify and runs_own_tests) or any(build.command in each for each in verify):
                continue
            if changed is None or not build.inputs or any(map(build.inputs.fullmatch, changed)):
                commands.append(build.command)
    return unique(commands)


def source_folders(packages: Sequence[Package], project: Project, *, in_place: bool) -> str:
    """A PYTHONPATH that puts the source ahead of any installed copy of it.

    Installing the project again would need the network, because installers do not keep its build backend.
    """
    folders = []
    for package in packages:
        if (source := package.shadowed_source) is None:
            continue
        if in_place and project.checkout:  # This also holds for a test that changes its working folder.
            folders.append(str(project.checkout / source))
        else:
            folders += [source or ".", relative(source, package.folder)]
    return os.pathsep.join(unique(folders))


def unique(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


def served_by(task: Task, packages: Sequence[Package], changed: Collection[str] | None) -> list[Package]:
    """The packages that the user's own test commands may be testing."""
    commands = "\n".join(task.verify)
    by_language = [package for package in packages if package.language.programs.search(commands)]
    candidates = [package for package in by_language or packages if package.installed or task.setup]
    if named := [package for package in candidates if package.folder and package.folder in commands]:
        return named
    at_the_root = [package for package in candidates if not package.folder]
    tested = candidates if changed is None else concerned(candidates, changed)
    return [*at_the_root, *(package for package in tested if package.folder)]
