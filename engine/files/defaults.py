"""`engine.yaml`: a repository's defaults for its tasks."""

from engine.core.task import Task
from engine.files.documents import Document

KEYS = ("verify", "setup", "results", "write_scope", "sensitive", "risk", "proof", "known_failures", "budget")
_GRANTS = ("access", "probe_access")


class _Defaults(Task):
    goal: str = ""


def read_defaults(document: Document) -> Task:
    """Its `model_fields_set` says which keys the file has."""
    defaults = document.read(_Defaults)
    for key in sorted(defaults.model_fields_set - set(KEYS)):
        cause = (
            "cannot be granted by a repository. Grant it in a task file, or with `engine resume`."
            if key in _GRANTS
            else f"belongs to one task, and has no default. The keys here are {', '.join(KEYS)}."
        )
        document.complain((key,), cause)
    return defaults


def with_defaults(task: Task, defaults: Task) -> tuple[Task, tuple[str, ...]]:
    """The task, and the keys that it left to the defaults. A budget is filled in limit by limit."""
    offered, own = defaults.model_fields_set, task.model_fields_set
    taken = {key: getattr(defaults, key) for key in KEYS if key in offered - own and key != "budget"}
    if limits := defaults.budget.model_fields_set - task.budget.model_fields_set:
        taken["budget"] = task.budget.but(**defaults.budget.model_dump(include=limits))
    return task.but(**taken), tuple(taken)
