"""Which paths may be written: the task's scope, the unit's files, and what protects the checks."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from engine.core.code.runners import scripts, stand_ins
from engine.core.task import DEFAULTS_FILE, Task

TEST_PATH = re.compile(
    r"(^|/)(tests|__tests__|__snapshots__|testdata|e2e)/"
    # Below the top, a Python package may well be called this, and be the product's: django/test/client.py.
    r"|(^|(^|/)src/)(test|specs?)/|/(test|specs?)/(?!.*\.pyi?$)"
    r"|^test\.\w+$|(^|/)(tests\.\w+|test\.[cm]?[jt]sx?|test[_-][^/]*)$"
    r"|([_.-]tests?|Tests?)\.\w+$|[_.-]spec\.([cm]?[jt]sx?|rb|lua|coffee|cr|sh)$"
)
CONFIGURES_CHECKS = re.compile(
    r"conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|(site|user)customize\.py|.*\.pth"
    r"|\.coveragerc|\.?mypy\.ini|\.?ruff\.toml|\.flake8|pyrightconfig\.json|\.npmrc|\.rspec|phpunit\.xml.*"
    r"|(jest|vitest|ava|playwright|cypress|eslint)\.(config|setup)\.\w+|\.(mocha|eslint)rc.*|karma\.conf\.\w+"
)
_SLIPS = (
    (r"^[/~]|^[A-Za-z]:[\\/]|(^|/)\.\.(/|$)", "must be relative to the repository, and stay inside it."),
    (r"\\(?![\[\]?!# ])", "has a backslash. Separate folders with /."),
    (r"\{.*,.*\}", "has braces, which globs do not expand. List each pattern."),
    (
        r"[,;]\s|\*[,;]|[，、\n]|\*\s+\S*[*/]",
        "looks like several globs. Make a list: one `- ` line for each.",
    ),
)
_CHECKERS = ("pytest", "coverage", "tox", "mypy", "pyright", "ruff", "flake8")
_NODE_CHECKERS = ("scripts", "jest", "mocha", "ava", "vitest", "eslintConfig")
_MENTIONS_TESTS = re.compile(r"(?i:(?<![a-z])(test|spec|e2e|snapshot)(s|data)?(?![a-z]))|[a-z*]Tests?\b")


def matches(globs: Iterable[str], path: str) -> bool:
    """Globs read as in .gitignore, except that a name without a wildcard starts at the root."""
    globs = tuple(globs)
    return path in globs or compiled(globs).match_file(path)


@cache
def compiled(globs: tuple[str, ...]) -> GitIgnoreSpec:
    """Brackets are also read as themselves, as in `app/[id]/**`. A glob that is invalid matches nothing."""
    anchored = [_anchored(glob) for glob in globs]
    readings = (
        each for glob in anchored for each in dict.fromkeys((glob, re.sub(r"(?<!\\)[][]", r"\\\g<0>", glob)))
    )
    return GitIgnoreSpec.from_lines(filter(_compiles, readings))


def slip_in(glob: str) -> str | None:
    """Why a glob that a user typed cannot mean what they meant."""
    if not glob:
        return "is empty."
    slip = next((cause for pattern, cause in _SLIPS if re.search(pattern, glob)), None)
    return slip or (None if compiled((glob,)).patterns else "is not a valid glob.")


def _anchored(glob: str) -> str:
    glob = "**" if glob in (".", "./") else glob.removeprefix("./")
    return glob if "*" in glob or glob.startswith(("/", "!")) else f"/{glob}"


def _compiles(glob: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([glob])
    except (ValueError, re.error):
        return False
    return True


def is_test(path: str) -> bool:
    return bool(TEST_PATH.search(path))


def named(task: Task, path: str) -> bool:
    """Whether `write_scope` singles the path out, rather than take it in with everything around it."""
    return matches([glob for glob in task.write_scope if _name(glob) == _name(path)], path)


def out_of_scope(task: Task, path: str) -> str | None:
    """Why a run may not write the path. Tests are open to it, since its proof sees to what they change."""
    shut = [glob.removeprefix("!") for glob in task.write_scope if glob.startswith("!")]
    if is_test(path) and not matches(shut, path):
        return None
    return _outside(task, path)


def changes_defaults_unasked(task: Task, path: str) -> str | None:
    """Why the engine's own executor may not write the path, even if a wide `write_scope` takes it in."""
    if _name(path) == DEFAULTS_FILE and not is_test(path) and not named(task, path):
        return f"{path} configures later runs, and write_scope does not name it"
    return None


def _outside(task: Task, path: str) -> str | None:
    if task.write_scope and not matches(task.write_scope, path):
        return f"{path} is outside write_scope ({', '.join(task.write_scope)})"
    return None


def configures_checks(path: str, before: str | None, after: str | None) -> bool:
    return bool(CONFIGURES_CHECKS.fullmatch(_name(path))) or _check_settings_differ(path, before, after)


def opens_tests(task: Task, path: str) -> bool:
    """Whether `write_scope` takes the path in as a test."""
    return matches([glob for glob in task.write_scope if _MENTIONS_TESTS.search(glob) or glob == path], path)


def refusal(task: Task, path: str, before: str | None, after: str | None) -> str | None:
    """Why the hook forbids this change to a file. It runs no test, so it must protect whatever judges."""
    if reason := _outside(task, path):
        return reason
    if named(task, path):
        return None
    if configures_checks(path, before, after):
        return f"{path} configures the checks, and write_scope does not name it"
    if path in scripts(task.verify) or (before is None and path in stand_ins(task.verify)):
        return f"{path} is run by `verify`, and write_scope does not name it"
    if before is not None and is_test(path) and not opens_tests(task, path):
        return f"{path} is an existing test, and write_scope does not name it; new tests go in a new file"
    return None


def _name(path: str) -> str:
    return PurePosixPath(path).name


def _check_settings_differ(path: str, before: str | None, after: str | None) -> bool:
    """Some files hold both dependencies, which may change, and the checks' settings, which may not."""
    settings = _CHECK_SETTINGS.get(_name(path))
    if settings is None:
        return False
    try:
        return before != after and settings(before or "") != settings(after or "")
    except (ValueError, AttributeError, configparser.Error):
        return True


def _in_pyproject(text: str) -> object:
    document = tomllib.loads(text)
    plugins = document.get("project", {}).get("entry-points", {}).get("pytest11")
    return plugins, [document.get("tool", {}).get(name) for name in _CHECKERS]


def _in_package_json(text: str) -> object:
    document = json.loads(text or "{}")
    return [document.get(name) for name in _NODE_CHECKERS]


def _in_setup_cfg(text: str) -> object:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections() if any(c in name for c in _CHECKERS)}


_CHECK_SETTINGS: dict[str, Callable[[str], object]] = {
    "pyproject.toml": _in_pyproject,
    "package.json": _in_package_json,
    "setup.cfg": _in_setup_cfg,
}
