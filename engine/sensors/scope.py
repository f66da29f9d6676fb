"""Scope and risk, judged on the tree's diff, so that it does not matter how a change was made."""

from collections.abc import Iterator

from engine.core.code.dependencies import is_dependency_file
from engine.core.code.diffs import FileChange, compare
from engine.core.code.scope import matches, refusal
from engine.core.probe import risk
from engine.core.probe.claim import Claim, accusation
from engine.core.probe.subject import Subject
from engine.core.run import Run
from engine.core.snapshot import BASE, SnapshotId
from engine.sensors import Context
from engine.workspace import Workspace


def uncovered_requirements(tools: Context, _: Subject) -> Iterator[Claim]:
    for each in tools.run.plan.uncovered(tools.run.requirements):
        yield accusation("requirement_loss", f"No unit covers {each.id}: {each.text}", requirement=each.id)


def paths_out_of_scope(tools: Context, subject: Subject) -> Iterator[Claim]:
    """Of a plan's files, or of those that someone else's change has touched."""
    for path in subject.files:
        before = text_of(tools.workspace, BASE, path)
        after = text_of(tools.workspace, subject.snapshot, path) if subject.diff else before
        if reason := refusal(tools.run.task, path, before, after):
            yield accusation("overreach", f"{reason}.", path=path)


def paths_out_of_given_scope(tools: Context, subject: Subject) -> Iterator[Claim]:
    """Without a scope, nobody has said which tests someone else's change may touch."""
    return paths_out_of_scope(tools, subject) if tools.run.task.write_scope else iter(())


def pending_trespasses(tools: Context, subject: Subject) -> Iterator[Claim]:
    return (accusation("overreach", f"{reason}.") for reason in trespasses(tools, subject.snapshot))


def writable(run: Run) -> tuple[str, ...]:
    """Mending `verify` or a reproduced defect may take a change to any unit's files."""
    return run.plan.files if run.on_last_unit or run.repairs_due else run.unit.files


def trespasses(tools: Context, snapshot: SnapshotId) -> list[str]:
    """What the unit in hand may not have changed on its way to `snapshot`."""
    run, workspace, found = tools.run, tools.workspace, []
    for path in workspace.changed(run.snapshot, snapshot):
        before, after = text_of(workspace, BASE, path), text_of(workspace, snapshot, path)
        if reason := refusal(run.task, path, before, after):
            found.append(reason)
        elif not matches(writable(run), path):
            found.append(f"{path} is not among this unit's files ({', '.join(writable(run))})")
    return found


def pending_risk(tools: Context, snapshot: SnapshotId) -> tuple[str, ...]:
    """Why the changes that lead to `snapshot` must meet the write gate."""
    run = tools.run
    pending = changes(tools.workspace, run.snapshot, snapshot)
    return risk.assess(run.task, [run.unit], pending) if pending else ()


def must_wait_for_write_gate(tools: Context, snapshot: SnapshotId) -> bool:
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
