"""What a manifest or a lock file asks to have installed, apart from everything else that it says."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from engine.core.code.dependencies import is_dependency_file
from engine.environment.discovery.project import Table, table
from engine.environment.discovery.virtualenvs import normalized

Ecosystem = Literal["python", "node", "ruby", "php"]
"""Those whose packages are installed beforehand. Go, Cargo and Maven pick versions anew for each build."""

_PIN = re.compile(r"([A-Za-z0-9][\w.-]*)(?:\[.*?\])?\s*==\s*([\w.+!-]+)\s*(?:;.*|--hash.*)?")
_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*)(?:\[.*?\])?([^;@]*)")
_LOWER_BOUND = re.compile(r"(?:^|>=?|~=?|\^)\s*(\d+(?:\.\d+)*)")
_NODE_KEYS = (
    *("dependencies", "devDependencies", "optionalDependencies", "peerDependencies"),
    *("overrides", "resolutions", "pnpm", "catalog", "catalogs", "patchedDependencies", "packageExtensions"),
)


class Declared(NamedTuple):
    pins: Mapping[str, str] = {}
    """The packages that have one exact version. For npm, the name is the path of the package's folder."""
    others: object = None
    """Everything else that decides what is installed."""
    at_least: Mapping[str, str] = {}
    """The lower bounds among those others, by the same names as `pins`."""
    by_system: frozenset[str] = frozenset()
    """The names whose pin depends on the system or the version of Python."""

    def rules_out(self, name: str, version: str) -> bool:
        if name in self.pins and name not in self.by_system:
            return _numbers(version) != _numbers(self.pins[name])
        return name in self.at_least and _numbers(version) < _numbers(self.at_least[name])


def _numbers(version: str) -> list[int]:
    """Those of the release, so that 2, 2.0 and 2.0.0+cpu are one version."""
    release = re.match(r"v?([\d.]*)", version)
    assert release
    return [int(number) for number in re.findall(r"\d+", re.sub(r"(\.0+)+\.?$", "", release[1]))]


def _lower_bounds(ranges: Iterable[tuple[str, object]]) -> dict[str, str]:
    found = ((name, _LOWER_BOUND.search(text)) for name, text in ranges if isinstance(text, str))
    return {name: bound[1] for name, bound in found if bound}


def ecosystem_of(path: str) -> Ecosystem | None:
    return reader[0] if (reader := _reader_for(path)) else None


def declared(path: str, text: str | None) -> Declared:
    """`text` is None for a file that is not there."""
    reader = _reader_for(path)
    assert reader
    try:
        return reader[1](text or "")
    except (ValueError, TypeError, AttributeError, KeyError, configparser.Error, YAMLError):
        return Declared(others=text)


def _requirements(text: str) -> Declared:
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in re.sub(r"\\\r?\n", " ", text).splitlines())
    return _of_requirements([line for line in lines if line])


def _of_requirements(lines: list[str], *more: object) -> Declared:
    pins: dict[str, str] = {}
    others = set()
    for line in lines:
        pin = _PIN.fullmatch(line)
        if not pin or pins.setdefault(normalized(pin[1]), pin[2]) != pin[2]:
            others.add("".join(line.split()))
    # A line with a marker may be meant for another system.
    ranges = filter(None, map(_REQUIREMENT.fullmatch, sorted(others)))
    at_least = _lower_bounds((normalized(each[1]), each[2]) for each in ranges)
    marked = filter(None, (_PIN.fullmatch(line) for line in lines if ";" in line))
    return Declared(pins, (others, *more), at_least, frozenset(normalized(each[1]) for each in marked))


def _pyproject(text: str) -> Declared:
    document = tomllib.loads(text)
    project, poetry, uv = (
        table(document, *keys) for keys in (["project"], ["tool", "poetry"], ["tool", "uv"])
    )
    groups = (
        *table(project, "optional-dependencies").values(),
        *table(document, "dependency-groups").values(),
    )
    lists = (project.get("dependencies", ()), uv.get("dev-dependencies", ()), *groups)
    found = _of_requirements(
        [str(line) for lines in lists for line in lines],
        [poetry.get(key) for key in ("dependencies", "dev-dependencies", "group")],
        [uv.get(key) for key in ("sources", "override-dependencies", "constraint-dependencies")],
        # Entry points are written at installation, also where that is editable.
        [project.get(key) for key in ("scripts", "gui-scripts", "entry-points")],
        [poetry.get(key) for key in ("scripts", "plugins")],
    )
    of_poetry = ((normalized(name), text) for name, text in table(poetry, "dependencies").items())
    return found._replace(at_least={**found.at_least, **_lower_bounds(of_poetry)})


def _setup_cfg(text: str) -> Declared:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    sections = filter(parser.has_section, ("options.extras_require", "options.entry_points"))
    lists = (lines for section in sections for lines in parser[section].values())
    return _requirements("\n".join([parser.get("options", "install_requires", fallback=""), *lists]))


def _setup_py(text: str) -> Declared:
    """It is a program, so this goes by its lists of requirements, its entry points and its version bounds."""
    lists = re.findall(r"(?i)require\w*\s*=\s*([\[{](?:[^][{}]|\[[^][]*\])*[\]}])", text)
    listed = [item for each in lists for item in re.findall(r"""["']([^"'\n]+)["']""", each)]
    bounded = re.findall(r"""["']([A-Za-z][\w.-]*(?:\[[\w,-]*\])?\s*[<>=~!]=?=?\s*\d[^"'\n]*)["']""", text)
    entry_points = re.findall(r"[\w.-]+ *= *[\w.]+:[\w.]+", text.partition("entry_points")[2])
    return _of_requirements([*listed, *bounded, *entry_points])


def _python_lock(text: str) -> Declared:
    document = tomllib.loads(text)
    pins: dict[str, str] = {}
    others = []
    for package in (*document.get("package", ()), *document.get("packages", ())):
        source = table(package, "source")
        if {"editable", "virtual"} & source.keys() or source.get("type") == "directory":
            continue  # It is a part of the project itself.
        name, version = normalized(package["name"]), str(package.get("version"))
        if pins.setdefault(name, version) != version or "git" in source or source.get("type") == "git":
            others.append((name, version, source))
    return Declared(pins, others, by_system=frozenset(name for name, *_ in others))


def _package_json(text: str) -> Declared:
    document = json.loads(text or "{}")
    # Bun has its catalogs of versions at the top, or under `workspaces`.
    settings = _node_settings(document) + _node_settings(table(document, "workspaces"))
    ranges = table(document, "dependencies") | table(document, "devDependencies")
    at_least = _lower_bounds((f"node_modules/{name}", text) for name, text in ranges.items())
    return Declared(others=settings, at_least=at_least)


def _pnpm_workspace(text: str) -> Declared:
    return Declared(others=_node_settings(table(YAML(typ="base").load(text))))


def _node_settings(document: Table) -> list[object]:
    return [document.get(key) or {} for key in _NODE_KEYS]


def _npm_lock(text: str) -> Declared:
    document = json.loads(text or "{}")
    if "packages" not in document:  # The format of npm 6.
        return Declared(others=document.get("dependencies"))
    installed = {
        folder: package
        for folder, package in document["packages"].items()
        if "node_modules/" in folder and not package.get("link")
    }
    from_git = [each["resolved"] for each in installed.values() if each.get("resolved", "").startswith("git")]
    return Declared(
        {folder: str(package.get("version")) for folder, package in installed.items()}, from_git or None
    )


def _composer(text: str) -> Declared:
    document: dict[str, Any] = json.loads(text or "{}")
    return Declared(
        others=[document.get(key) for key in ("require", "require-dev", "packages", "packages-dev")]
    )


def _gemfile_lock(text: str) -> Declared:
    """A section `PATH` has the project's own version."""
    return Declared(others=[part for part in text.split("\n\n") if part.startswith(("GEM", "GIT"))])


def _lines(text: str) -> Declared:
    return Declared(others=[line for line in text.splitlines() if line.strip() and not line.startswith("#")])


Reader = tuple[Ecosystem, Callable[[str], Declared]]
_READERS: dict[str, Reader] = {
    r".*\.(txt|in)": ("python", _requirements),
    r"pyproject\.toml": ("python", _pyproject),
    r"setup\.cfg": ("python", _setup_cfg),
    r"setup\.py": ("python", _setup_py),
    r"(uv|poetry|pdm)\.lock|pylock.*\.toml": ("python", _python_lock),
    r"Pipfile(\.lock)?|environment\.ya?ml|conda-lock\.yml|pixi\.lock": ("python", _lines),
    r"package\.json": ("node", _package_json),
    r"package-lock\.json|npm-shrinkwrap\.json": ("node", _npm_lock),
    r"pnpm-workspace\.yaml": ("node", _pnpm_workspace),
    r"yarn\.lock|pnpm-lock\.yaml|bun\.lock": ("node", _lines),
    r"Gemfile": ("ruby", _lines),
    r"Gemfile\.lock": ("ruby", _gemfile_lock),
    r"composer\.(json|lock)": ("php", _composer),
}


def _reader_for(path: str) -> Reader | None:
    name = posixpath.basename(path)
    if not is_dependency_file(path) or name == "conanfile.txt":
        return None
    return next((reader for pattern, reader in _READERS.items() if re.fullmatch(pattern, name)), None)
