"""The steps before CI's tests that a task leaves out, and that may turn out to matter."""

import re
from collections.abc import Iterator, Sequence

from engine.core import credentials
from engine.environment.discovery.ci import steps_before_tests
from engine.environment.discovery.package import Package
from engine.environment.discovery.shell import UNKNOWN, Step, in_folder

# These install, check, start servers or tend the CI machine. `make` is there as its recipes.
_PREPARES_NOTHING = re.compile(
    r"(pip3?|pipx|apt|apt-get|apk|brew|conda|curl|wget|docker(-compose)?|git|make|systemctl|service|corepack"
    r"|rustup|gem|set|source|\.|\[|test|true|exit|sleep|which|ls|pwd|printenv|nc|pg_isready|tox|nox"
    r"|rm|sh|tar|coverage)( |$)"
    r"|(uv|poetry|pdm|pipenv|venv|virtualenv|yarn$)|\S+ (install|ci|i|add|get|mod|config|fetch)( |$)"
    r"|yarn -|.*(--version|\b(lint|eslint|ruff|flake8|black|isort|mypy|pyright|prettier|pre-commit|typecheck"
    r"|clean|format|fmt|vet|clippy|audit|playwright|cypress)\b)"
)
_NEEDS_NO_PYTHON = re.compile(r"(echo|printf|cat|sed|cp|mv|ln|mkdir|touch|\w+ run) ")
_PYTHONS_FOLDER = re.compile(r"([\w./-]+/bin)/python")


def other_steps(packages: Sequence[Package], commands: Sequence[str]) -> Iterator[str]:
    """`commands` are those that the task has. Each step is written to run from the project's root."""
    taken = "\n".join(commands)
    for package in packages:
        test_steps = [step for _, step in package.tested_by]
        for step in steps_before_tests(package.tested_by):
            if step not in test_steps and _may_prepare(step) and not _is_among(taken, step):
                yield in_folder(step.folder, _as_here(step, package))


def _may_prepare(step: Step) -> bool:
    written = f"{step.text} {step.redirection}"
    if step.may_fail or not step.stands_alone or "*" in step.folder or UNKNOWN in written:
        return False
    if re.search(r"^sudo |\b(GITHUB|BASH)_\w+", written):
        return False
    if step.program in ("echo", "printf", "cat") and ">" not in step.redirection:
        return False
    return not (
        _PREPARES_NOTHING.match(" ".join((step.program, *step.words[1:]))) or credentials.find(written)
    )


def _is_among(commands: str, step: Step) -> bool:
    words = (step.program, *(word for word in step.words[1:] if not word.startswith("-")))
    return all(word in commands for word in words)


def _as_here(step: Step, package: Package) -> str:
    """CI's own Python, with the programs of its packages, is the first on its PATH."""
    command = f"{step.text} {step.redirection}".strip() + "\n" * step.redirection.startswith("<<")
    programs = _PYTHONS_FOLDER.search(" ".join(package.verify))
    if programs and step.folder == package.folder and not _NEEDS_NO_PYTHON.match(step.text):
        return f'PATH="$PWD/{programs[1]}:$PATH" {command}'
    return command
