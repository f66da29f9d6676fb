"""What a probe takes from a card: the task, and the plan's text."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import NamedTuple

from engine.cards.card import Card
from engine.core.kinds import KINDS
from engine.core.task import Task
from engine.errors import InputError
from engine.files.documents import Document
from engine.files.task import PROSE, check_globs, stopping_at_a_failure
from engine.files.tree import Node

_PLAN_KEYS = ("plan", "steps", "approach")


class _CardTask(Task):
    goal: str = ""


class Assignment(NamedTuple):
    task: Task
    plan: str


def read_assignment(card: Card, more_requirements: Sequence[str] = ()) -> Assignment:
    document = Document(_task_keys(card), str(card.path), PROSE)
    given = document.read(_CardTask)
    check_globs(given.write_scope, "write_scope", document)
    check_globs(given.sensitive, "sensitive", document)
    if not KINDS[given.kind].writes_code:
        document.complain(
            ("kind",), "`engine probe` takes only code tasks. Use `engine submit` for this one."
        )
    document.finish()
    task = Task(**dict(given)).but(
        repo=str(card.root),
        verify=stopping_at_a_failure(given.verify),
        setup=stopping_at_a_failure(given.setup),
    )
    if more_requirements:
        own = task.requirements or tuple(filter(None, [task.goal]))
        task = task.but(requirements=(*own, *more_requirements))
    if not (task.goal or task.requirements):
        where = "" if card.is_data else " in its front matter"
        raise InputError(
            f"{card.path}: the card does not say what the work is for. Give it a `goal` or "
            f"`requirements`{where}, or pass --require TEXT."
        )
    if not card.root.is_dir():
        raise InputError(f"{card.path}: repo: {card.root} is not a folder.")
    paths = tuple(str(card.folder / path) if path[:1] != "~" else path for path in task.access.paths)
    task = task.but(goal=task.goal or task.requirements[0], access=task.access.but(paths=paths))
    return Assignment(task, _plan(card))


def _task_keys(card: Card) -> str:
    """The card's keys, with those that no task has, such as `title`, replaced by spaces.

    Every other key stays on its line, so an error names the right one.
    """
    text = card.in_place(card.head)
    for name, (key, value) in card.keys.items():
        if name in Task.model_fields and name != "plan":
            continue
        if name not in _PLAN_KEYS and (meant := get_close_matches(name.lower(), Task.model_fields, 1, 0.85)):
            raise InputError(f"{card.path}:{key.line}: unknown key {name!r}. Did you mean {meant[0]!r}?")
        end = max(value.end, key.end + 1)
        if text.lstrip().startswith("{") and text[end:].lstrip().startswith(","):
            end = text.index(",", end) + 1
        blank = "".join(character if character == "\n" else " " for character in text[key.start : end])
        text = text[: key.start] + blank + text[end:]
    return text


def _plan(card: Card) -> str:
    if card.plan_file:
        parts = [Card.read(card.plan_file).without_ledger]
    else:
        head = card.in_place(card.head)
        parts = [_as_typed(card.keys[name][1], head) for name in _PLAN_KEYS if name in card.keys]
    return "\n\n".join(filter(None, map(str.strip, (*parts, card.body))))


def _as_typed(node: Node, source: str) -> str:
    if node.shape == "text":
        return "" if node.null else node.text
    return source[node.start : node.end]
