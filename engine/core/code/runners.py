"""Which files a check's command line would run, as opposed to those that it examines."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

_RECIPES = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile",), "rake": ("Rakefile",)}
_INTERPRETER = re.compile(r"python[\d.]*|node|(ba|z|da)?sh|ruby|perl|php")
_WRAPPER = re.compile(
    r"\w+=.*|-.*|[\d.]+[smh]?|env|exec|time|timeout|nice|xvfb-run|uv|poetry|pipenv|pdm|run|bundle"
)


def scripts(commands: Iterable[str]) -> set[str]:
    return {posixpath.normpath(path) for command in commands for path in _scripts(command)}


def scripts_behind(commands: Iterable[str], read: Callable[[str], str | None]) -> set[str]:
    """With those that a package's scripts, a Makefile's targets and shell scripts run in their turn."""
    found: set[str] = set()
    queue = list(commands)
    for command in queue:
        direct = scripts([command])
        behind = [*_package_scripts(command, read("package.json") or "")]
        for path in direct:
            text = read(path) or ""
            if posixpath.basename(path) in _RECIPES["make"]:
                behind += _recipes(command, text)
            elif re.match(r"#!.*sh\b", text) or path.endswith(".sh"):
                behind.append(text)
        found |= direct
        queue += [each for each in dict.fromkeys(behind) if each not in queue]
    return found


def _package_scripts(command: str, manifest: str) -> Iterator[str]:
    for name in re.findall(r"\b(?:npm|pnpm|yarn|bun) +(?:-\S+ +)*(?:run(?:-script)? +)?([\w:.-]+)", command):
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            given = json.loads(manifest)["scripts"]
            yield from (str(given[key]) for key in (f"pre{name}", name, f"post{name}") if key in given)


def _recipes(command: str, makefile: str) -> Iterator[str]:
    """Those of the targets that the command names. Their prerequisites build the product."""
    for targets, recipe in re.findall(r"(?m)^([^\s:#=][^:#=\n]*):(?!=).*\n((?:\t.*\n?)+)", makefile):
        if not set(targets.split()).isdisjoint(command.split()):
            yield re.sub(r"(?m)^\t[@-]*", "", re.sub(r"\$[({]\w+[)}]", "sh", recipe))  # As in $(PYTHON) x.py


def modules(commands: Iterable[str]) -> set[str]:
    """What the commands run with `python -m`."""
    return {name for command in commands for name in re.findall(r"python[\d.]* (?:-\w+ )*-m +(\w+)", command)}


def stand_ins(commands: Iterable[str]) -> set[str]:
    """Files that Python would run in place of an installed test runner."""
    return {name + end for name in modules(commands) for end in (".py", "/__init__.py", "/__main__.py")}


def _scripts(command: str) -> Iterator[str]:
    folder = ""
    for part in re.split(r"[;&|()\n]+", command):
        words = [word.strip("'\"") for word in part.split()]
        while words and _WRAPPER.fullmatch(words[0]):
            words.pop(0)
        if words[:1] == ["cd"]:
            folder = posixpath.join(folder, *words[1:2])
        elif words:
            yield from (posixpath.join(folder, path) for path in _run_by(*words))


def _run_by(program: str, *arguments: str) -> Iterator[str]:
    name = posixpath.basename(program)
    if "/" in program:
        yield program
    if name in _RECIPES:
        options = dict(pairwise(arguments))
        names = [options["-f"]] if "-f" in options else _RECIPES[name]
        yield from (posixpath.join(options.get("-C", ""), recipe) for recipe in names)
    if _INTERPRETER.fullmatch(name):
        inline = ("-c",) if name.endswith("sh") else ("-c", "-m", "-e")
        for word in arguments:
            if word in inline:
                return
            if not word.startswith("-") and word != "pipefail":
                yield word
                return
