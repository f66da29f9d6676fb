"""Whether the tests of a change ran on other packages than the change asks for."""

import json
import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from engine.core.code.comparison import Results, having
from engine.core.proof.hindrances import Hindrance
from engine.core.snapshot import BASE
from engine.environment.dependencies import Declared, Ecosystem, declared, ecosystem_of
from engine.environment.discovery.package import is_product
from engine.environment.discovery.project import Project
from engine.environment.discovery.selection import concerned, find_packages
from engine.environment.discovery.shell import in_folder
from engine.environment.discovery.virtualenvs import normalized
from engine.files.text import decode
from engine.proof.context import Context

_TEST_FILES: dict[Ecosystem, str] = {
    "python": r"\.py",
    "node": r"\.[cm]?[jt]sx?",
    "ruby": r"\.rb",
    "php": r"\.php",
}
_INSTALLS = re.compile(r"\b(install|npm ci|uv sync|tox|nox)\b")
_PYTHON = re.compile(r"(?<![\w./-])(?:[\w./-]*/)?python[\d.]*(?=\s)")
_LOCK_FILES = re.compile(r".*(\.lock|-lock\.\w+|shrinkwrap\.json|pylock.*\.toml)")
_USUAL_SETUP: dict[Ecosystem, str] = {
    "node": "npm install",
    "ruby": "bundle install",
    "php": "composer install",
}
# Each prints the versions of installed packages, as one line of JSON.
_ASK_PYTHON = (
    "import importlib.metadata as m, json; "
    "print(json.dumps({d.metadata['Name'] or '': d.version for d in list(m.distributions())[::-1]}))"
)
_ASK_NODE = (
    "const found = {}; for (const folder of process.argv.slice(1)) "
    "for (const up of ['../../', '../', '']) try { "  # A workspace's packages may be installed at its root.
    "found[folder] = JSON.parse(fs.readFileSync(up + folder + '/package.json')).version } catch {} "
    "console.log(JSON.stringify(found))"
)


def differing_dependencies(
    tools: Context, on_change: Sequence[Results], newly_failing: Collection[str], *, any_red: bool
) -> Iterator[Hindrance]:
    """With no `setup`, both sides have what the user has installed.

    That is no obstacle if it is exactly what the change pins, and no test is red on both sides for it.
    """
    task, workspace, snapshot = tools.run.task, tools.workspace, tools.run.snapshot
    if task.setup or (task.access.network and any(map(_INSTALLS.search, task.verify))):
        return
    sides = {
        path: (_declared(tools, BASE, path), _declared(tools, snapshot, path))
        for path in workspace.changed(BASE, snapshot)
        if _serves_the_tests(path, on_change)
    }
    differing = {path: both for path, both in sides.items() if both[0] != both[1]}
    if not differing:
        return
    # A lock file says exactly what the manifests of its ecosystem leave open.
    locked = {ecosystem_of(path) for path in differing if _LOCK_FILES.fullmatch(path)}
    deciding = [path for path in differing if _LOCK_FILES.fullmatch(path) or ecosystem_of(path) not in locked]
    if any_red or not all(_is_installed(tools, path, *differing[path]) for path in deciding):
        flags = (word for command in _setup(tools, list(differing)) for word in ("--setup", command))
        found = Hindrance(kind="dependencies_differ", names=tuple(differing), flags=tuple(flags))
        stopped = (each for each in on_change if not (each.result.passed or having("failed", [each])))
        failing = (*sorted(newly_failing), *(each.result.command for each in stopped))
        to_check = differing if failing else {}
        outdated = [name for path, both in to_check.items() for name in _outdated(tools, path, *both)]
        yield found.but(tests=failing, outdated=tuple(dict.fromkeys(outdated))) if outdated else found


def _outdated(tools: Context, path: str, before: Declared, after: Declared) -> Iterator[str]:
    """The packages that the change asks for anew, and that are installed in a version which it rules out."""
    asked = {*after.pins.items(), *after.at_least.items()} - {*before.pins.items(), *before.at_least.items()}
    names = sorted({name for name, _ in asked})
    installed = (_installed_versions(tools, path, names) if names else None) or {}
    for name in names:
        if name in installed and after.rules_out(name, installed[name]):
            yield f"{name.rpartition('node_modules/')[2]} {installed[name]}"


def _declared(tools: Context, snapshot: str, path: str) -> Declared:
    """From the bytes, since a lock file is often marked as generated."""
    decoded = decode(tools.workspace.content(snapshot, path) or b"")
    return declared(path, decoded.text if decoded else None)


def _serves_the_tests(path: str, on_change: Sequence[Results]) -> bool:
    if not (ecosystem := ecosystem_of(path)):
        return False
    folder, name = posixpath.split(path)
    is_for_the_docs = re.search(r"(^|[-_.])docs?[-_.]", name)
    if is_for_the_docs or not (is_product(folder) or folder in ("test", "tests")):
        return False
    files = {test.file for each in on_change for test in each.tests.values()}
    return any(not file or re.search(f"{_TEST_FILES[ecosystem]}$", file) for file in files)


def _is_installed(tools: Context, path: str, before: Declared, after: Declared) -> bool:
    if before.others != after.others:
        return False
    changed = sorted({name for name, _ in before.pins.items() ^ after.pins.items()})
    if (installed := _installed_versions(tools, path, changed)) is None:
        return False

    def is_as_asked(name: str) -> bool:
        is_for_another_system = name in before.pins and name not in installed
        return installed.get(name) == after.pins.get(name) or is_for_another_system

    return all(map(is_as_asked, changed)) and any(
        name in installed or name not in after.pins for name in changed
    )


def _installed_versions(tools: Context, path: str, names: Sequence[str]) -> Mapping[str, str] | None:
    is_python = ecosystem_of(path) == "python"
    if is_python:
        question = _with_the_tests_python(tools, shlex.join(["-c", _ASK_PYTHON]))
    else:
        question = in_folder(posixpath.dirname(path), shlex.join(["node", "-e", _ASK_NODE, *names]))
    [answer] = tools.test("installed packages", tools.run.snapshot, [question])
    try:
        versions = dict(json.loads(answer.result.output.splitlines()[-1]))
    except (ValueError, TypeError, IndexError):
        return None
    return {normalized(name): version for name, version in versions.items()} if is_python else versions


def _with_the_tests_python(tools: Context, arguments: str) -> str:
    """A command that starts the interpreter which `verify` starts, from the same folder."""
    for command in tools.run.task.verify:
        if found := _PYTHON.search(command) or re.search(r"(?<![\w./-])(?:[\w./-]*/)?pytest\b", command):
            python = re.sub("pytest$", "python3", found[0])
            manager = re.search(r"\b(uv|poetry|pdm|pipenv) run ", command[: found.start()])
            # A step in brackets before it has no lasting effect on the folder.
            folder = re.search(r"\b(cd \S+ && )", re.sub(r"\(.*\)( &&|;) ", "", command[: found.start()]))
            return f"{folder[1] if folder else ''}{manager[0] if manager else ''}{python} {arguments}"
    return f"python3 {arguments}"


def editable_install(tools: Context) -> list[str]:
    """Commands that link each package of which a copy is installed to its source."""
    copied = (each for each in find_packages(_project(tools)) if each.shadowed_source is not None)
    return _setup(tools, [posixpath.join(each.folder, "pyproject.toml") for each in copied])


def _project(tools: Context) -> Project:
    workspace, folder = tools.workspace, Path(tools.workspace.base.path)
    checkout = folder if folder.is_absolute() and not tools.run.task.image else None
    return Project(workspace.files(BASE), lambda path: workspace.text(BASE, path), checkout)


def _setup(tools: Context, paths: Sequence[str]) -> list[str]:
    """Commands that install what each side asks for, where `verify` will find it."""
    run, project = tools.run, _project(tools)
    packages, commands = find_packages(project), []
    # A guessed command follows `setup` into a new environment, and one that the user typed does not.
    has_own_python = "verify" not in run.guesses.keys and not re.search(
        r"venv|uv |poetry ", " ".join(run.task.verify)
    )
    for path in paths:
        ecosystem, (place, name) = ecosystem_of(path), posixpath.split(path)
        own = (each for each in concerned(packages, [path]) if each.language.has_file(path))
        found = [command for package in own for command in package.setup]
        if ecosystem == "python" and (has_own_python or not found):
            what = ["-r", path] if name.endswith((".txt", ".in")) else ["-e", f"./{place}"]
            install = _with_the_tests_python(tools, shlex.join(["-m", "pip", "install", *what]))
            # The base may not have the file yet.
            is_there = project.has(path) or (
                what[0] == "-e" and project.has(posixpath.join(place, "setup.py"))
            )
            found = [install if is_there else f"test ! -e {shlex.quote(path)} || {install}"]
        elif not found and ecosystem:
            found = [in_folder(place, _USUAL_SETUP[ecosystem])]
        commands += found
    return list(dict.fromkeys(commands))
