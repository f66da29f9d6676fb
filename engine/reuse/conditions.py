"""All that a test result rests on, apart from the tree, the commands and the request."""

import os
import platform
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from engine.core.frozen import digest
from engine.core.snapshot import BASE
from engine.core.task import Access
from engine.environment.server_programs import find_server
from engine.environment.servers import server_for
from engine.execution.beyond import outer_venvs
from engine.execution.stage import Materials, monorepo_top
from engine.reuse.survey import Survey
from engine.sandbox.runtimes import find_image
from engine.sandbox.toolchains import is_system, toolchains
from engine.snapshots.checkout import Extras, find_extras
from engine.snapshots.git import Repository, is_url
from engine.snapshots.ignore import is_installed
from engine.workspace import Workspace
from engine.workspace.garbage import surveys_folder

_OWN_CODE = Path(__file__).parents[1]
"""With the plugins that run inside the test tools, and all that lays a snapshot out."""
_LARGEST_OUTPUT_READ = 8_000_000
"""In bytes. A larger file outside the installed packages is data or a build's output, and may be huge."""
_RECORDS_OF_THE_SYSTEM = (
    *("/var/lib/dpkg/status", "/lib/apk/db/installed", "/var/lib/pacman/local"),
    *("/var/lib/rpm/rpmdb.sqlite", "/var/lib/rpm/Packages", "/usr/lib/sysimage/rpm/rpmdb.sqlite"),
    *("/usr/lib/os-release", "/etc/ld.so.cache", "/etc/localtime"),
)
_PACKAGES_BESIDE_PROGRAMS = ("lib*/python*/*-packages", "lib/node_modules", "lib/ruby", "../var/lib/gems")
"""Where pip, npm and gem install among the system's folders, which the system's records do not tell."""


class Conditions(NamedTuple):
    name: str
    survey: Survey


def present_conditions(
    workspace: Workspace, stop: threading.Event, earlier: Conditions | None = None
) -> Conditions:
    """Those that all snapshots share. What `setup` installs has a name of its own."""
    runner, base = workspace.runner, workspace.open(BASE)
    task, home, path = runner.task, runner.home, workspace.base.path
    checkout = None if is_url(path) or not Path(path).is_dir() else Path(path)
    extras = find_extras(checkout, base.base.names, base.base.rules, home) if checkout else Extras()
    skipped = [home, *filter(None, [checkout])]
    survey = Survey(surveys_folder(home) / digest(path), skipped, stop, earlier.survey if earlier else None)
    variables = runner.chosen.environment(Access())
    lent = [checkout / name for name in extras.lent] if checkout else []
    parts: list[object] = [
        *(path, Path.home(), os.getuid(), platform.machine(), sorted(variables.items()), extras.secrets),
        *(task.setup, task.build, task.services, task.env, task.results),
        survey.by_content(_OWN_CODE),
        *_servers(workspace, survey),
    ]
    if task.image:
        parts += [find_image(task.image).id, task.budget.memory_megabytes, task.budget.processes]
        lent = [place for place in lent if not is_installed(place)]
    else:
        venvs = [*lent, *outer_venvs(Materials(base, checkout, extras, home, None, None))]
        interpreters = [venv / "bin/python" for venv in venvs if os.path.islink(venv / "bin/python")]  # noqa: PTH114
        roots = (root for root in toolchains(variables, interpreters) if not root.is_relative_to(path))
        parts += ((root, _toolchain(survey, root)) for root in roots)
        parts += _system(survey, variables["PATH"], interpreters)
    parts += ((place, _lent(survey, place)) for place in lent)
    if checkout and (top := monorepo_top(base, checkout)):
        parts.append(survey.by_content(top, _LARGEST_OUTPUT_READ))
    survey.remember()
    return Conditions(digest(*parts), survey)


def name_of_setup(layer: Path, stop: threading.Event) -> str:
    return Survey(None, (), stop).by_content(layer)


def name_of_history(workspace: Workspace) -> str:
    """Git's branches, tags and index, as `commitlint`, `jest --changedSince` or `git describe` see them."""
    repository = None if is_url(workspace.base.path) else Repository.around(Path(workspace.base.path))
    questions = (("show-ref", "--head"), ("symbolic-ref", "--quiet", "HEAD"), ("ls-files", "--stage"))
    return digest(*(repository.ask(*each) for each in questions)) if repository else ""


def _lent(survey: Survey, place: Path) -> object:
    if place.is_symlink():
        return place.readlink()
    return survey.by_content(place) if is_installed(place) else survey.by_content(place, _LARGEST_OUTPUT_READ)


def _toolchain(survey: Survey, root: Path) -> str:
    """A virtual environment is made anew by each job in CI, so only its content can match."""
    if str(root).endswith("/pkg/mod"):
        return ""  # Go checks each module against the tree's go.sum.
    return survey.by_content(root) if is_installed(root) else survey.by_size_and_time(root)


def _system(survey: Survey, search_path: str, interpreters: Sequence[Path]) -> Iterator[str]:
    """The system's folders are too large to walk, so its package manager's records stand for most of them."""
    yield from (survey.by_content(Path(record)) for record in _RECORDS_OF_THE_SYSTEM)
    on_path = [Path(folder).resolve() for folder in search_path.split(os.pathsep) if folder.startswith("/")]
    folders = set(filter(is_system, (*on_path, *(each.resolve().parent for each in interpreters))))
    prefixes = {folder.parent for folder in folders}
    folders |= {
        each for prefix in prefixes for glob in _PACKAGES_BESIDE_PROGRAMS for each in prefix.glob(glob)
    }
    yield from map(survey.by_size_and_time, sorted(folders))


def _servers(workspace: Workspace, survey: Survey) -> Iterator[str]:
    task, home = workspace.runner.task, workspace.runner.home
    for service in (each for each in task.services if not each.run):
        program = find_server(
            server_for(service).wanted, service.version, home, for_container=bool(task.image)
        )
        if program.prefix:  # The engine has installed it, and each package's record is named by its build.
            yield from sorted(record.name for record in program.prefix.glob("conda-meta/*.json"))
        else:
            yield survey.by_size_and_time(program.path.resolve())
