"""Reads a shell script as the list of programs that it runs, each with the folder that it runs in."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import NamedTuple

from ast_grep_py import SgNode, SgRoot

from engine.environment.discovery.makefiles import Makefile
from engine.environment.discovery.project import Project, resolve
from engine.environment.discovery.tox_files import tox_script

UNKNOWN = "$UNKNOWN"
"""Stands in a script for a value that only the CI service knows."""

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.DOTALL)
_VARIABLE = re.compile(r"\$\{(\w+)(?::?([-?])([^}]*))?\}|\$(\w+)")
_LOOKED_UP = re.compile(r"(?:`|\$\()(?:which|command -v) ([\w.-]+)[`)]")
_PYTHON = re.compile(r"python[\d.]*")
# Programs that only start another one. Each has the options that take a value.
_WRAPPERS: dict[tuple[str, ...], tuple[str, ...]] = {
    ("uv", "run"): ("--group", "--extra", "--with", "--python", "-p", "--package", "--only-group"),
    ("poetry", "run"): (),
    ("pdm", "run"): (),
    ("pipenv", "run"): (),
    ("coverage", "run"): ("--source", "--omit", "--include", "--rcfile", "--concurrency", "--data-file"),
    ("python",): ("-W", "-X"),
    ("sudo",): ("-u",),
    ("xvfb-run",): (),
    ("env",): (),
    ("exec",): (),
    ("time",): (),
}
_CONDITIONAL = ("if_statement", "while_statement", "case_statement")
_DEEPEST_SCRIPT = 4


@dataclass(frozen=True)
class Step:
    """One program with its arguments. `uv run python -m pytest -x` has the words `pytest` and `-x`."""

    folder: str
    """A glob, where a CI job runs in each of several folders."""
    words: tuple[str, ...]
    variables: tuple[str, ...] = ()
    """The assignments before the program, each as NAME=VALUE."""
    exported: tuple[str, ...] = ()
    """Those that the script has exported by then."""
    redirection: str = ""
    """As it is written, such as `< schema.sql`. Of several, the one for the input."""
    may_fail: bool = False
    """It is part of a condition, a loop or an `||`, so the script may go on without it."""
    stands_alone: bool = True
    """It is neither part of a pipeline nor sent to the background."""
    text: str = ""
    """The whole command as it is written, without its redirection."""

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0])

    @property
    def is_literal(self) -> bool:
        return not any("$" in word or "`" in word for word in self.words)

    def runs_in(self, folder: str) -> bool:
        return fnmatchcase(folder, self.folder) and bool(folder) == bool(self.folder)

    def starts_with(self, *words: str) -> bool:
        return (self.program, *self.words[1 : len(words)]) == words

    def assignments(self) -> str:
        """The literal ones among `variables`, ready to be put before a command."""
        pairs = (each.partition("=") for each in self.variables if "$" not in each and "`" not in each)
        return "".join(f"{name}={shlex.quote(value)} " for name, _, value in pairs)


def steps_of(script: str, folder: str, project: Project, depth: int = 0) -> list[Step]:
    """A script of the project's own is replaced by its steps. `make` and `tox` come after what they run."""
    steps: list[Step] = []
    for step in _walk(SgRoot(script, "bash").root(), _Shell(folder)):
        own_script = _own_script(step, project)
        called = own_script or _own_recipes(step, project) or _own_tox_commands(step, project)
        for inner in steps_of(*called, project, depth + 1) if called and depth < _DEEPEST_SCRIPT else ():
            variables, exported = (*step.variables, *inner.variables), (*step.exported, *inner.exported)
            steps.append(replace(inner, variables=variables, exported=exported))
        steps += [] if own_script else [step]
    return steps


def expanded(text: str, env: Mapping[str, str]) -> str:
    """Fills in these variables, and the default in `${NAME:-default}`. Any other stays as it is written."""

    def value(match: re.Match[str]) -> str:
        return env.get(match[1] or match[4], match[3] if match[2] == "-" else match[0])

    return _VARIABLE.sub(value, text)


def in_folder(folder: str, command: str) -> str:
    if not folder:
        return command
    return f"cd {shlex.quote(f'./{folder}' if folder.startswith('-') else folder)} && {command}"


@dataclass
class _Shell:
    """What `cd` and `export` change for all later commands of the same shell."""

    folder: str
    exported: tuple[str, ...] = ()


def _walk(node: SgNode, shell: _Shell) -> Iterator[Step]:
    kind = node.kind()
    if kind in ("command", "declaration_command"):
        yield from _command(node, shell)
    elif kind != "command_substitution":
        own = replace(shell) if kind == "subshell" else shell
        steps: list[Step] = []
        for child in node.children():
            is_tied = kind == "pipeline" or bool((after := child.next()) and after.kind() == "&")
            steps += (replace(step, stands_alone=False) if is_tied else step for step in _walk(child, own))
        if kind in _CONDITIONAL or any(child.kind() == "||" for child in node.children()):
            steps = [replace(step, may_fail=True) for step in steps]
        yield from _redirected(node, steps)


def _redirected(node: SgNode, steps: list[Step]) -> list[Step]:
    """A redirection is for the last command before it, or for all those in braces."""
    if node.kind() == "pipeline" and len(steps) == 2 and steps[0].words[:-1] == ("cat",):
        return [replace(steps[1], redirection=f"< {shlex.quote(steps[0].words[1])}")]
    if node.kind() != "redirected_statement":
        return steps
    body, *redirections = node.children()
    text = min((each.text() for each in redirections), key=lambda text: text[0] != "<", default="")
    first = 0 if body.kind() == "compound_statement" else len(steps) - 1
    return [*steps[:first], *(replace(step, redirection=text) for step in steps[first:])]


def _command(node: SgNode, shell: _Shell) -> Iterator[Step]:
    try:
        words = shlex.split(_LOOKED_UP.sub(r"\1", node.text()).replace("\\\n", " "))
    except ValueError:
        return
    if node.kind() == "declaration_command":
        shell.exported += tuple(filter(_ASSIGNMENT.fullmatch, words)) if words[0] == "export" else ()
    elif len(words) == 2 and words[0] in ("cd", "pushd"):
        # A script goes to `$(dirname "$0")/..` and the like to be safe, and is usually there already.
        if UNKNOWN in words[1] or "$" not in words[1]:
            shell.folder = resolve(shell.folder, words[1].replace(UNKNOWN, "*"))
    elif step := _unwrapped([word for word in words if word not in ("$@", "${@}", "$*")], shell.folder):
        yield replace(step, exported=shell.exported, text=node.text())


def _unwrapped(words: Sequence[str], folder: str) -> Step | None:
    variables = []
    while words:
        if _ASSIGNMENT.fullmatch(words[0]):
            variables.append(words[0])
            words = words[1:]
            continue
        program = _PYTHON.sub("python", posixpath.basename(words[0]))
        if words[0] == "manage" or program.startswith("django-admin"):
            words = ["manage.py" if program == "manage" else "django", *words[1:]]
        wrapper = next((each for each in _WRAPPERS if each == (program, *words[1 : len(each)])), None)
        if not wrapper:
            return Step(folder, tuple(words), tuple(variables))
        words = words[len(wrapper) :]
        while words and words[0].startswith("-"):
            if words[0] == "--directory" and words[1:]:
                folder, words = resolve(folder, words[1]), words[1:]
            words = words[2:] if words[0] in _WRAPPERS[wrapper] else words[1:]
    return None


class _Called(NamedTuple):
    script: str
    folder: str


def _own_script(step: Step, project: Project) -> _Called | None:
    named = [word for word in step.words[1:] if not word.startswith("-")]
    by_shell = step.program in ("sh", "bash") and bool(named)
    if not (by_shell or "/" in step.words[0]):
        return None
    text = project.text(resolve(step.folder, named[0] if by_shell else step.words[0]))
    return _Called(text, step.folder) if text and (by_shell or re.match(r"#!.*\b(ba)?sh\b", text)) else None


def _own_recipes(step: Step, project: Project) -> _Called | None:
    if step.program != "make":
        return None
    folder, names, given, targets = step.folder, ["GNUmakefile", "makefile", "Makefile"], {}, []
    for before, word in pairwise(step.words):
        if before in ("-C", "--directory"):
            folder = resolve(folder, word)
        elif before in ("-f", "--file"):
            names = [word]
        elif _ASSIGNMENT.fullmatch(word):
            name, _, value = word.partition("=")
            given[name] = value.replace("$", "$$")
        elif not (word.startswith("-") or word.isdigit()):
            targets.append(word)
    text = next(filter(None, (project.text(resolve(folder, name)) for name in names)), "")
    return _Called(Makefile(text, given, UNKNOWN).script(targets), folder)


def _own_tox_commands(step: Step, project: Project) -> _Called | None:
    if step.program != "tox":
        return None
    return _Called(
        tox_script(project.text(resolve(step.folder, "tox.ini")), step.words, UNKNOWN), step.folder
    )
