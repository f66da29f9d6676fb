"""Puts before the tests what their CI job does to its empty database."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from engine.environment.discovery.package import Package
from engine.environment.discovery.shell import Step, expanded, in_folder
from engine.environment.discovery.surroundings import Surroundings, on_loopback

_PREPARES = re.compile(
    r"(psql|createdb|createuser|pg_restore|mysql|mariadb|migrate|goose|dbmate|sqlx|diesel)( |$)"
    r"|(npx|bunx|pnpm exec|go run) .*\b(migrate|db push)\b"
)
_VARIABLE = re.compile(r"(\$\w+|\$\{\w+\})")


def verify_commands(
    packages: Sequence[Package], *, migrating: bool, of_ci: Surroundings | None
) -> tuple[str, ...]:
    """Migrations run only against a database of the engine's, never one that the user may have.

    `migrating` says that the task names such servers, and allows a package's own migrations. `of_ci` is
    given if the servers were taken from CI. That also allows its other steps, which may name an address.
    """
    steps_before = {
        command: _steps(package, of_ci) if migrating or of_ci else []
        for package in packages
        for command in package.verify
    }
    # The commands share their data when they run together, and each must also work alone.
    own = {command for package in packages for _, command in package.migrate}
    uses = Counter(step for steps in steps_before.values() for step in steps if step not in own)
    once = {step: _once(step, number) for number, step in enumerate(uses, 1) if uses[step] > 1}
    return tuple(
        "".join(f"({once.get(step, step)}) && " for step in steps) + command
        for command, steps in steps_before.items()
    )


def _once(step: str, number: int) -> str:
    return f'mkdir "${{TMPDIR:-/tmp}}/step-{number}" 2>/dev/null || exit 0; {step}'


def _steps(package: Package, of_ci: Surroundings | None) -> list[str]:
    own = dict(package.migrate)
    runs = [run for run in package.tested_by if of_ci and run[0] in of_ci.jobs] or package.tested_by[:1]
    before = [step for job, tests in runs for step in job.before(tests)]
    commands = (own.get(step) or (_command(step, of_ci) if of_ci else None) for step in before)
    return list(dict.fromkeys(filter(None, commands)))


def _command(step: Step, of_ci: Surroundings) -> str | None:
    """None also for a step that needs a value which the tests will not have."""
    if not _PREPARES.match(" ".join((step.program, *step.words[1:]))) or "*" in step.folder:
        return None
    if any("$" in expanded(text, of_ci.env) or "`" in text for text in (*step.words, step.redirection)):
        return None
    words = " ".join(map(_quoted, _with_local_hosts(step.words, of_ci)))
    redirection = step.redirection if step.redirection.startswith("<") else ""
    ending = "\n" if redirection.startswith("<<") else ""
    return in_folder(step.folder, f"{words} {redirection}".strip() + ending)


def _with_local_hosts(words: Sequence[str], of_ci: Surroundings) -> Iterator[str]:
    for before, word in zip(("", *words), words, strict=False):
        option, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
        is_host = (option or before) in ("-h", "--host")
        yield option + equals + on_loopback(value, of_ci.servers, may_be_bare=is_host)


def _quoted(word: str) -> str:
    """The shell still fills in the word's variables."""
    parts = filter(None, _VARIABLE.split(word))
    return "".join(f'"{part}"' if _VARIABLE.fullmatch(part) else shlex.quote(part) for part in parts) or "''"
