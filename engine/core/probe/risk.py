"""How deep a probe goes. Each rule names its reason; no reason means low risk."""

import re
from collections.abc import Iterator, Mapping, Sequence

from engine.core.code.dependencies import is_dependency_file
from engine.core.code.diffs import FileChange, is_prose
from engine.core.code.plan import Unit
from engine.core.code.scope import is_test, matches
from engine.core.task import Task

MANY_FILES = 6

# Looked for in paths, in a unit's goal, and in changed lines of code.
TOPICS = {
    "a migration": r"migrations?|alembic|(?:alter|create|drop) table|数据迁移",
    "authentication": r"o?auth[nz2]?|authenticat\w+|authoriz\w+|login|passwords?|credentials?|登录|密码",
    "payment logic": r"payments?|billing|refund\w*|invoices?|payouts?|支付|退款",
    "deletion logic": r"delete from|truncate table|drop column|rmtree|rm rf|rm sync|unlink|os remove|purge",
}
INTERFACE_PATH = re.compile(r"(^|/)(schemas?|openapi|swagger|api|routes)[/.]|\.(sql|proto|graphql|avsc)$")
_PUBLIC_DEFINITION = re.compile(
    r"\s*(?:(?:async )?def|class|export (?:default |async )*(?:function|class)|pub fn|func) +([A-Za-z]\w*)"
)


def assess(task: Task, units: Sequence[Unit], changes: Sequence[FileChange] | None = None) -> tuple[str, ...]:
    """Why the work is high risk: the planned `units`, or once there is code, their `changes`."""
    paths = [path for unit in units for path in unit.files] if changes is None else [c.path for c in changes]
    goals = {f"the goal of {unit.id}": unit.goal for unit in units}
    return _reasons(task, paths, goals, changes or (), marked=[unit.id for unit in units if unit.high_risk])


def assess_for_review(
    task: Task, paths: Sequence[str], changes: Sequence[FileChange] = ()
) -> tuple[str, ...]:
    """Why someone else's work on these paths is high risk. It has no units, so the task's goal counts."""
    return _reasons(task, paths, {"the goal": task.goal}, changes, marked=())


def _reasons(
    task: Task,
    paths: Sequence[str],
    goals: Mapping[str, str],
    changes: Sequence[FileChange],
    marked: Sequence[str],
) -> tuple[str, ...]:
    reasons = ["the task sets risk: high"] if task.risk == "high" else []
    reasons += [f"{path} is under `sensitive`" for path in paths if matches(task.sensitive, path)]
    bumps = {change.path for change in changes if change.is_version_bump}
    paths = [path for path in dict.fromkeys(paths) if path not in bumps]
    reasons += [f"{path} sets dependencies" for path in paths if is_dependency_file(path)]
    reasons += [f"the planner marked {unit} high risk" for unit in marked]
    if task.risk == "auto":
        reasons += _by_path([path for path in paths if not is_test(path) and not is_prose(path)])
        reasons += [reason for place, goal in goals.items() for reason in _by_topic(goal, place)]
        kept = {line.strip() for change in changes for line in change.added}
        reasons += [reason for change in changes for reason in _by_content(change, kept)]
    return tuple(dict.fromkeys(reasons))


def _by_path(paths: Sequence[str]) -> Iterator[str]:
    if len(paths) >= MANY_FILES:
        yield f"a change across {len(paths)} files"
    for path in paths:
        yield from _by_topic(path, path)
        if INTERFACE_PATH.search(path):
            yield f"an API or schema change in {path}"


def _by_content(change: FileChange, kept: set[str]) -> Iterator[str]:
    """A line in `kept` has moved, and is not gone."""
    if change.deleted:
        yield f"{change.path} is deleted"
    elif is_test(change.path):
        if change.removed:
            yield f"existing lines of the test {change.path} change"
    elif not change.is_prose:
        yield from _by_topic("\n".join((*change.removed, *change.added)), change.path)
        for line in change.removed:
            if line.strip() not in kept and (definition := _PUBLIC_DEFINITION.match(line)):
                yield f"an API change to {definition[1]} in {change.path}"


def _by_topic(text: str, place: str) -> Iterator[str]:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", text).lower()
    for topic, pattern in TOPICS.items():
        if re.search(rf"(?<![a-z])(?:{pattern})(?![a-z])", words):
            yield f"{topic} in {place}"
