"""`engine.yaml`: a repository's defaults for its tasks."""

from engine.core.service import joined
from engine.core.task import Task
from engine.files.documents import Document

KEYS = (
    *("verify", "setup", "build", "services", "env", "generated", "results"),
    *("write_scope", "sensitive", "risk", "proof", "known_failures", "budget"),
)
_GRANT_IT = "cannot be granted by a repository. Grant it in a task file, or with --network, --env or --path."
_REFUSED = {
    "access": _GRANT_IT,
    "probe_access": _GRANT_IT,
    # An image on this machine may hold private code and keys, and the repository's `setup` has the network.
    "image": "cannot be chosen by a repository. Name it in a task file, or in ENGINE_IMAGE.",
}


class _Defaults(Task):
    goal: str = ""


def read_defaults(document: Document) -> Task:
    """Returns a task whose `model_fields_set` says which keys the file has."""
    defaults = document.read(_Defaults)
    for key in sorted(defaults.model_fields_set - set(KEYS)):
        no_default = f"can only be set in a task file. The keys here are {', '.join(KEYS)}."
        document.complain((key,), _REFUSED.get(key, no_default))
    return defaults


def with_defaults(task: Task, defaults: Task) -> tuple[Task, tuple[str, ...]]:
    """Returns the task with its defaults filled in, and the keys that were filled in.

    A budget is filled in limit by limit, and variables and services name by name.
    """
    offered, own = defaults.model_fields_set, task.model_fields_set
    taken = {key: getattr(defaults, key) for key in KEYS if key in offered - own and key != "budget"}
    if limits := defaults.budget.model_fields_set - task.budget.model_fields_set:
        taken["budget"] = task.budget.but(**defaults.budget.model_dump(include=limits))
    if task.env and defaults.env.keys() - task.env.keys():
        taken["env"] = defaults.env | task.env
    if task.services and (services := joined(task.services, defaults.services)) != task.services:
        taken["services"] = services
    return task.but(**taken), tuple(taken)
