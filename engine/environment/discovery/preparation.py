"""Puts before the tests what their CI job does to its fresh checkout and its empty database."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.core.task import Task
from engine.environment.discovery.package import Package
from engine.environment.discovery.plain_files import file_steps
from engine.environment.discovery.project import Project
from engine.environment.discovery.shell import Step, expanded, in_folder
from engine.environment.discovery.surroundings import Surroundings, on_loopback
from engine.environment.services import usual_variables

_CLIENTS = {
    **dict.fromkeys(("psql", "createdb", "createuser", "pg_restore"), ("postgres",)),
    **dict.fromkeys(("mysql", "mariadb"), ("mysql", "mariadb")),
}
_MIGRATES = re.compile(
    r"(migrate|goose|dbmate|sqlx|diesel) |(npx|bunx|pnpm exec|go run) .*\b(migrate|db push)\b"
)
_READS_A_FILE = re.compile(r"^pg_restore | -f| --file| < ")
_HOST = re.compile(
    r"(?: -h ?|--host[= ]|(?:host|HOST)=|(?:postgres|mysql|mariadb)\w*://(?:[^/@ ]*@)?(?:tcp\()?)([\w.-]+)"
)
_PORT = re.compile(r"(?: -[pP] ?|--port[= ]|(?:port|PORT)=|localhost:|127\.0\.0\.1:)(\d+)\b")
_VARIABLE = re.compile(r"(\$\w+|\$\{\w+\})")


def verify_commands(
    project: Project, packages: Sequence[Package], task: Task, of_ci: Surroundings | None
) -> tuple[str, ...]:
    """Migrations run only against a database of the engine's, never one that the user may have.

    `task` has what the user gave. `of_ci` is given if the tests get CI's servers and variables, and only then
    can CI's other steps be taken, since they may name an address.
    """
    migrating = bool(task.services or (of_ci and of_ci.services))
    if of_ci and (task.access.network or _says_where_the_data_is(task, of_ci)):
        of_ci = None
    of_each = [(command, package) for package in packages for command in package.verify]
    files = {command: file_steps(project, package, may_copy=bool(of_ci)) for command, package in of_each}
    steps_before = {command: _steps(package, of_ci) if migrating else [] for command, package in of_each}
    # The commands share their data when they run together, and each must also work alone.
    own = {command for package in packages for _, command in package.migrate}
    uses = Counter(step for steps in steps_before.values() for step in steps if step not in own)
    once = {step: _once(step, number) for number, step in enumerate(uses, 1) if uses[step] > 1}
    unset = f"unset {' '.join(of_ci.unset)} && " if of_ci and of_ci.unset else ""
    return tuple(
        "".join(f"({once.get(step, step)}) && " for step in (*files[command], *steps)) + unset + command
        for command, steps in steps_before.items()
    )


def _says_where_the_data_is(task: Task, of_ci: Surroundings) -> bool:
    given = {*task.env, *task.access.env}
    return not given.isdisjoint({*of_ci.env, *usual_variables(of_ci.services)})


def _once(step: str, number: int) -> str:
    return f'mkdir "${{TMPDIR:-/tmp}}/step-{number}" 2>/dev/null || exit 0; {step}'


def _steps(package: Package, of_ci: Surroundings | None) -> list[str]:
    own = dict(package.migrate)
    runs = [run for run in package.tested_by if of_ci and run[0] in of_ci.jobs] or package.tested_by[:1]
    before = [step for job, tests in runs for step in job.before(tests)]
    commands = (own.get(step) or (_command(step, of_ci) if of_ci else None) for step in before)
    return list(dict.fromkeys(filter(None, commands)))


def _command(step: Step, of_ci: Surroundings) -> str | None:
    """None also for a step that needs a value which the tests will not have, or calls another server."""
    is_client = any(each.name in _CLIENTS.get(step.program, ()) for each in of_ci.services)
    if not (is_client or _MIGRATES.match(" ".join((step.program, *step.words[1:])))) or "*" in step.folder:
        return None
    redirection = step.redirection if step.redirection.startswith("<") else ""
    local = replace(step, variables=tuple(_local_assignments(step, of_ci)))
    words = " ".join(map(_quoted, _with_local_hosts(step.words, of_ci)))
    command = f"{local.assignments()}{words} {redirection}".strip()
    filled = expanded(command, of_ci.env).replace('"', "").replace("'", "")
    if "$" in filled or "`" in filled or not _calls_only_our_servers(filled, of_ci):
        return None
    # A change can break only a step that reads the project's files. No other may keep the tests from running.
    if redirection.startswith("<<"):
        command = f"{{ {command}\n}} || true"
    elif step.may_fail or (is_client and not _READS_A_FILE.search(f"{words} {redirection}")):
        command += " || true"
    return in_folder(step.folder, command)


def _calls_only_our_servers(command: str, of_ci: Surroundings) -> bool:
    ports = {str(service.wanted_port) for service in of_ci.services}
    return set(_HOST.findall(command)) <= {"localhost", "127.0.0.1"} and set(_PORT.findall(command)) <= ports


def _local_assignments(step: Step, of_ci: Surroundings) -> Iterator[str]:
    for name, _, value in (each.partition("=") for each in step.variables):
        yield f"{name}={on_loopback(value, of_ci.servers, may_be_bare='HOST' in name)}"


def _with_local_hosts(words: Sequence[str], of_ci: Surroundings) -> Iterator[str]:
    for before, word in zip(("", *words), words, strict=False):
        option, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
        is_host = (option or before) in ("-h", "--host")
        yield option + equals + on_loopback(value, of_ci.servers, may_be_bare=is_host)


def _quoted(word: str) -> str:
    """The shell still fills in the word's variables, and the files that a pattern stands for."""
    if re.fullmatch(r"[\w./*-]+", word):
        return word
    if "'" in word and not re.search(r'[$`"\\!]', word):
        return f'"{word}"'  # As SQL is usually written. Single quotes would have to be broken up.
    parts = filter(None, _VARIABLE.split(word))
    return "".join(f'"{part}"' if _VARIABLE.fullmatch(part) else shlex.quote(part) for part in parts) or "''"
