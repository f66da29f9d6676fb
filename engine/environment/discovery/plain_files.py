"""The folders and files that a CI job makes in its checkout before it runs the tests."""

import re
import shlex
from collections.abc import Iterator

from engine.environment.discovery.package import Package
from engine.environment.discovery.project import Project, resolve
from engine.environment.discovery.servers import servers_of_job
from engine.environment.discovery.shell import Step, in_folder

_IN_THE_PROJECT = re.compile(r"(?!.*\.\.)[\w.][\w./-]*")
_FOR_CI_ITSELF = re.compile(r"(?i)cover|report|result|artifact|cache|junit|^(dist|build|bin)$")


def file_steps(project: Project, package: Package, *, has_its_servers: bool) -> list[str]:
    """Such as `mkdir data`, or `cp settings.ci.py settings.py`.

    Copied settings may hold the address of a job's server, where the user may have one of their own. They are
    therefore taken only if the engine starts that server.
    """
    commands: list[str] = []
    for job, tests in package.tested_by[:1]:
        may_copy = has_its_servers or not any(servers_of_job(project, job, tests))
        for step in job.before(tests):
            is_inside = _IN_THE_PROJECT.fullmatch(step.folder or ".")
            if is_inside and not step.may_fail and (may_copy or step.program != "cp"):
                commands += (in_folder(step.folder, command) for command in _as_here(project, step))
    return list(dict.fromkeys(commands))


def _as_here(project: Project, step: Step) -> Iterator[str]:
    """The user's checkout may have the file already, and may lend it read-only."""
    paths = [word for word in step.words[1:] if not word.startswith("-")]
    if not paths or not all(map(_IN_THE_PROJECT.fullmatch, paths)) or _FOR_CI_ITSELF.search(paths[-1]):
        return
    if step.program == "mkdir":
        yield shlex.join(["mkdir", "-p", *paths])
    elif step.program == "touch":
        yield f"touch {shlex.join(paths)} || true"
    elif step.program == "cp" and len(paths) == 2 and project.has(resolve(step.folder, paths[0])):
        yield f"cp {shlex.join(paths)} || true"
