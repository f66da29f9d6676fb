"""A task file, read and checked against the disk."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from engine.core.code.scope import slip_in
from engine.core.kinds import KINDS
from engine.core.service import clashes
from engine.core.task import DEFAULTS_FILE, Access, Task
from engine.errors import InputError
from engine.files.defaults import read_defaults, with_defaults
from engine.files.documents import Document, Place, suggest
from engine.files.text import read_text
from engine.files.tree import MAX_BYTES, QUOTE_IT

PROSE = ("goal", "requirements")

_GIT_URL = re.compile(r"(https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")
_WEB_URL = re.compile(r"https?://", re.IGNORECASE)


class LoadedTask(NamedTuple):
    task: Task
    user_plan: str | None
    from_defaults: tuple[str, ...] = ()


def load_task(path: Path) -> LoadedTask:
    document = Document(read_text(path, MAX_BYTES), str(path), PROSE)
    task = document.read(Task, ignore=["probe_ledger"])  # `engine probe --write` leaves one there.
    # A pipe has no folder of its own.
    folder = path.absolute().parent if path.is_file() else Path.cwd()
    repo, taken = _repo(task.repo, folder, document), tuple[str, ...]()
    # A review takes its defaults from its base instead. And if the task file is engine.yaml itself, it is not
    # read a second time.
    if (
        KINDS[task.kind].writes_code
        and not _GIT_URL.match(repo)
        and _locate(DEFAULTS_FILE, Path(repo)) != path.resolve()
    ):
        task, taken = with_defaults_of(Path(repo), task)
    _check_texts(task, document)
    _check_research(task, document)
    task = _with_checked_settings(task, document).but(
        repo=repo,
        sources=tuple(
            each if _WEB_URL.match(each) else str(_existing(each, folder, ("sources", at), document))
            for at, each in enumerate(task.sources)
        ),
        access=_access(task.access, "access", folder, document),
        probe_access=_access(task.probe_access, "probe_access", folder, document),
    )
    user_plan = _plan(task.plan, folder, document) if task.plan is not None else None
    document.finish()
    return LoadedTask(task, user_plan, taken)


def with_defaults_of(root: Path, task: Task) -> tuple[Task, tuple[str, ...]]:
    """Returns the task with the defaults of the repository's engine.yaml, and the keys that it filled in."""
    path = root / DEFAULTS_FILE
    if not os.path.isfile(path):  # noqa: PTH113 (Path's own test raises on a name that is too long)
        return task, ()
    return with_defaults(task, load_defaults(read_text(path, MAX_BYTES), str(path)))


def load_defaults(text: str, name: str) -> Task:
    document = Document(text, name, PROSE)
    defaults = _with_checked_settings(read_defaults(document), document)
    document.finish()
    return defaults


def _with_checked_settings(task: Task, document: Document) -> Task:
    """Checks the keys that both a task and engine.yaml can have. A key that the file lacks stays unset."""
    check_globs(task.write_scope, "write_scope", document)
    check_globs(task.sensitive, "sensitive", document)
    check_globs(task.generated, "generated", document)
    for name, value in task.env.items():
        if not is_variable_name(name):
            document.complain(("env", name), "must be the name of one variable, with no $.")
        elif "\0" in value:
            document.complain(("env", name), "has a NUL character, which no variable can hold.")
    for index, cause in clashes(task.services):
        document.complain(("services", index), cause)
    given = [key for key in ("verify", "setup", "build") if key in task.model_fields_set]
    commands = {key: getattr(task, key) for key in given}
    for key, texts in commands.items():
        for index, text in enumerate(texts):
            if not text:
                document.complain((key, index), "is empty.")
            elif text.startswith("-"):
                cause = (
                    "starts with a dash. A list item needs a space after its dash. If this is a shell test "
                    "in square brackets:"
                )
                document.complain((key, index), f"{cause} {QUOTE_IT}")
    return task.but(**{key: stopping_at_a_failure(texts) for key, texts in commands.items()})


def is_variable_name(name: str) -> bool:
    return name.isascii() and name.isidentifier()


def _access(access: Access, key: str, folder: Path, document: Document) -> Access:
    for index, name in enumerate(access.env):
        if not is_variable_name(name):
            document.complain(
                (key, "env", index), "must be the name of one variable, with no $ and no value."
            )
    paths = (_existing(each, folder, (key, "paths", at), document) for at, each in enumerate(access.paths))
    return access.but(paths=tuple(map(str, paths)))


def _check_texts(task: Task, document: Document) -> None:
    if not task.goal:
        document.complain(("goal",), "is empty. Say what should be true when the run is done.")
    kind = KINDS[task.kind]
    for key in ("base", "head"):
        if getattr(task, key) and "kind" not in task.model_fields_set:
            document.complain((key,), "is read only by a review. Add `kind: review`.")
    for key, why in kind.required_keys.items():
        if not getattr(task, key):
            document.complain((key,), why)
    for key, why in kind.unused_keys.items():
        if getattr(task, key):
            document.complain((key,), why)
    for index, text in enumerate(task.requirements):
        if not text:
            document.complain(("requirements", index), "is empty.")


def _check_research(task: Task, document: Document) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,63}", task.memory):
        document.complain(("memory",), "must be a name of up to 64 letters, digits, dots and dashes.")
    if task.sources and "kind" not in task.model_fields_set:
        document.complain(("sources",), "are read only by a research task. Add `kind: research`.")
    for index, source in enumerate(task.sources):
        if _WEB_URL.match(source) and not re.fullmatch(r"\w+://[^/?#@\s,]+([/?#]((?!\shttps?:).)*)?", source):
            document.complain(("sources", index), "must be one URL, with no user name or password in it.")


def check_globs(globs: tuple[str, ...], key: str, document: Document) -> None:
    for index, glob in enumerate(globs):
        if slip := slip_in(glob):
            document.complain((key, index), slip)


def stopping_at_a_failure(commands: tuple[str, ...]) -> tuple[str, ...]:
    """A shell reports only a script's last line, so a failing check above it would go unnoticed."""
    return tuple(
        f"set -e\n{command}" if "\n" in command and not command.startswith("set -e") else command
        for command in commands
    )


def _repo(repo: str, folder: Path, document: Document) -> str:
    if _GIT_URL.match(repo):
        return repo
    path = _existing(repo, folder, ("repo",), document)
    if os.path.isfile(path):  # noqa: PTH113 (Path's own test raises on a name that is too long)
        document.complain(("repo",), f"{path} is a file, not a folder.")
    return str(path)


def _plan(plan: str, folder: Path, document: Document) -> str | None:
    if "\n" in plan:
        document.complain(("plan",), "must be the path of a Markdown file, not the plan itself.")
        return None
    try:
        text = read_text(_locate(plan, folder), MAX_BYTES)
    except InputError as error:
        document.complain(("plan",), str(error))
        return None
    if not text.strip():
        document.complain(("plan",), f"{plan} is empty.")
    return text


def _locate(typed: str, folder: Path) -> Path:
    return Path(os.path.realpath(folder / os.path.expanduser(typed)))  # noqa: PTH111 (Path's raises on ~nobody)


def _existing(typed: str, folder: Path, place: Place, document: Document) -> Path:
    path = _locate(typed, folder)
    if not typed:
        document.complain(place, "is empty.")
    elif not os.path.lexists(path):
        hint = " Separate folders with /." if "\\" in typed else suggest(path.name, _names(path.parent))
        document.complain(place, f"{path} does not exist.{hint}")
    return path


def _names(folder: Path) -> list[str]:
    try:
        return [entry.name for entry in folder.iterdir()]
    except OSError:
        return []
