"""Which files a check's command line would run, as opposed to those that it examines."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

_RECIPES = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile",), "rake": ("Rakefile",)}
_INTERPRETER = re.compile(r"python[\d.]*|node|(ba|z|da)?sh|ruby|perl|php")
_WRAPPER = re.compile(
    r"\w+=.*|-.*|[\d.]+[smh]?|env|exec|time|timeout|nice|xvfb-run|uv|poetry|pipenv|pdm|run|bundle"
)


def scripts(commands: Iterable[str]) -> set[str]:
    return {posixpath.normpath(path) for command in commands for path in _scripts(command)}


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
