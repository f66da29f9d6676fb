"""The folders and files that a CI job makes in its checkout before it runs the tests."""

import re
import shlex
from collections.abc import Iterator

from engine.environment.discovery.ci import steps_before_tests
from engine.environment.discovery.package import Package
from engine.environment.discovery.project import Project, resolve
from engine.environment.discovery.shell import Step, in_folder

_IN_THE_PROJECT = re.compile(r"(?!.*\.\.)[\w.][\w./-]*")
_PLAIN_OPTION = re.compile(r"-[afnpRrv]+")
_FOR_CI_ITSELF = re.compile(r"(?i)cover|report|result|artifact|cache|junit|^(dist|build|bin)$")


def file_steps(project: Project, package: Package, *, may_copy: bool) -> list[str]:
    """Such as `mkdir data`, or `cp settings.ci.py settings.py`.

    Copied settings may hold an address at which the user has a server of their own. `may_copy` says that the
    tests get the job's servers and variables too.
    """
    steps = steps_before_tests(package.tested_by)
    certain = (step for step in steps if not step.may_fail and (not step.folder or project.has(step.folder)))
    allowed = (step for step in certain if may_copy or step.program != "cp")
    commands = (in_folder(step.folder, command) for step in allowed for command in _as_here(project, step))
    return list(dict.fromkeys(commands))


def _as_here(project: Project, step: Step) -> Iterator[str]:
    """The user's checkout may have the file already, and may lend it read-only."""
    paths = [word for word in step.words[1:] if not _PLAIN_OPTION.fullmatch(word)]
    if not paths or not all(map(_IN_THE_PROJECT.fullmatch, paths)) or _FOR_CI_ITSELF.search(paths[-1]):
        return
    is_copy = step.program == "cp" and len(paths) == 2 and project.has(resolve(step.folder, paths[0]))
    if step.program == "mkdir":
        yield shlex.join(["mkdir", "-p", *paths])
    elif step.program == "touch" or is_copy:
        yield f"{shlex.join([step.program, *step.words[1:]])} || true"
