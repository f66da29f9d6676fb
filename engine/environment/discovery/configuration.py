"""All the settings with which a project's tests run as they do in its CI."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from engine.core.task import Task
from engine.environment.discovery.guess import (
    build_commands,
    served_by,
    source_folders,
    unique,
)
from engine.environment.discovery.package import Package
from engine.environment.discovery.preparation import verify_commands
from engine.environment.discovery.project import Project
from engine.environment.discovery.selection import all_tested, find_packages
from engine.environment.discovery.surroundings import surroundings


@dataclass
class Configuration:
    task: Task
    """The settings that were given, and those that were found."""
    sources: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each key that was found, the files that it came from."""
    notes: list[str] = field(default_factory=list)
    """What CI has, and these settings lack."""
    folders: tuple[str, ...] = ()
    """Those of the packages that are tested."""

    def add(self, key: str, value: object, sources: Sequence[str]) -> None:
        """A key that was given stays as it is."""
        if value and key not in self.task.model_fields_set:
            self.task = self.task.but(**{key: value})
            self.sources[key] = unique(sources)


def configuration(project: Project, given: Task, *, with_setup: bool) -> Configuration:
    """Without `with_setup`, the commands are those that work with what the user has installed."""
    found, project = Configuration(given), replace(project, is_shared=True)
    if with_setup:
        packages = _tested(replace(project, setup=given.setup), given, Configuration(given))
        commands = unique(command for package in packages for command in package.setup)
        found.add("setup", commands, [package.source for package in packages])
    project = replace(project, setup=found.task.setup)
    packages = _tested(project, given, found)
    found.folders = unique(package.folder for package in packages)
    sources = [package.source for package in packages]

    of_ci = surroundings(project, packages)
    jobs, servers, services, env, _, notes = of_ci
    found.add("services", services, [server.source for server in servers if server.service])
    if folders := source_folders(packages, project, in_place=False):
        env.setdefault("PYTHONPATH", folders)
    found.add("env", env, [*(job.source for job in jobs), *(server.source for server in servers if env)])

    is_as_in_ci = "services" in found.sources or not (services or given.services)
    verify = verify_commands(project, packages, given, of_ci if is_as_in_ci else None)
    found.add("verify", verify, sources)
    found.add("build", build_commands(packages, found.task.verify), [p.source for p in packages if p.build])
    if databases := ", ".join(of_ci.several_databases):
        notes.append(f"CI runs the tests on several databases ({databases}), and these settings on one.")
    found.notes = list(unique([*found.notes, *notes]))
    return found


def _tested(project: Project, given: Task, found: Configuration) -> list[Package]:
    packages = find_packages(project)
    if given.verify:
        return served_by(given.but(setup=project.setup), packages, None)
    tested = all_tested(packages)
    usable = [package for package in tested if not package.needs_browser] or tested
    for package in tested:
        left_out = package.browser_tests if package in usable else package.verify
        found.notes += [f"`{command}` drives a browser, so it was left out." for command in left_out]
    return usable
