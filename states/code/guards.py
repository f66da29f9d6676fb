"""Scope and risk, judged on the tree's diff, so that it does not matter how a change was made."""

from engine.core.code.dependencies import is_dependency_file
from engine.core.code.diffs import FileChange, compare
from engine.core.code.scope import matches, refusal
from engine.core.probe import risk
from engine.core.run import Run
from engine.core.snapshot import BASE, SnapshotId
from engine.workspace import Workspace
from states.tools import Tools


def writable(run: Run) -> tuple[str, ...]:
    """Mending `verify` or a reproduced defect may take a change to any unit's files."""
    return run.plan.files if run.on_last_unit or run.repairs_due else run.unit.files


def trespasses(tools: Tools, snapshot: SnapshotId) -> list[str]:
    """What the unit in hand may not have changed on its way to `snapshot`."""
    run, workspace, found = tools.run, tools.workspace, []
    for path in workspace.changed(run.snapshot, snapshot):
        before, after = text_of(workspace, BASE, path), text_of(workspace, snapshot, path)
        if reason := refusal(run.task, path, before, after):
            found.append(reason)
        elif not matches(writable(run), path):
            found.append(f"{path} is not among this unit's files ({', '.join(writable(run))})")
    return found


def pending_risk(tools: Tools, snapshot: SnapshotId) -> tuple[str, ...]:
    """Why the changes that lead to `snapshot` must meet the write gate."""
    run = tools.run
    pending = changes(tools.workspace, run.snapshot, snapshot)
    return risk.assess(run.task, [run.unit], pending) if pending else ()


def must_wait_for_write_gate(tools: Tools, snapshot: SnapshotId) -> bool:
    """Whether a command on `snapshot` would bring unprobed high-risk changes to the world outside."""
    task, changed = tools.run.task, tools.workspace.changed(tools.run.snapshot, snapshot)
    reruns_setup = bool(task.setup) and any(map(is_dependency_file, changed))
    return (task.access.granted or reruns_setup) and bool(pending_risk(tools, snapshot))


def changes(workspace: Workspace, before: SnapshotId, after: SnapshotId) -> list[FileChange]:
    return [
        compare(path, text_of(workspace, before, path), text_of(workspace, after, path))
        for path in workspace.changed(before, after)
    ]


def text_of(workspace: Workspace, snapshot: SnapshotId, path: str) -> str | None:
    """None only for a file that is not there. A binary or secret one reads as empty."""
    return None if workspace.content(snapshot, path) is None else workspace.text(snapshot, path) or ""
