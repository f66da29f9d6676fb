"""Scope and risk, judged on the tree's diff, so that it does not matter how a change was made."""

from collections.abc import Iterator

from engine.core.code.dependencies import is_dependency_file
from engine.core.code.diffs import FileChange, compare
from engine.core.code.run import CodeRun
from engine.core.code.scope import is_test, matches
from engine.core.planning.run import PlannedRun
from engine.core.probe import risk
from engine.core.probe.claim import Claim, accusation
from engine.core.probe.subject import Subject
from engine.core.run import Run
from engine.core.snapshot import SnapshotId
from engine.proof.change import text_of
from engine.sensors import Sensed
from engine.workspace import Workspace


def uncovered_requirements(tools: Sensed[PlannedRun], _: Subject) -> Iterator[Claim]:
    for each in tools.run.plan.uncovered(tools.run.requirements):
        yield accusation("requirement_loss", f"No unit covers {each.id}: {each.text}", requirement=each.id)


def paths_out_of_scope(tools: Sensed[Run], subject: Subject) -> Iterator[Claim]:
    """Of a plan's files, or of those that someone else's change has touched."""
    for path in subject.files:
        if reason := tools.run.why_out_of_scope(path):
            yield accusation("overreach", f"{reason}.", path=path)


def pending_trespasses(tools: Sensed[CodeRun], subject: Subject) -> Iterator[Claim]:
    return (accusation("overreach", f"{reason}.") for reason in trespasses(tools, subject.snapshot).values())


def writable(run: CodeRun) -> tuple[str, ...]:
    """Mending `verify` or a reproduced defect may take a change to any unit's files."""
    return run.plan.files if run.on_last_unit or run.repairs_due else run.unit.files


def trespasses(tools: Sensed[CodeRun], snapshot: SnapshotId) -> dict[str, str]:
    """The paths that the unit in hand may not have changed on its way to `snapshot`, each with the reason."""
    run, found = tools.run, {}
    for path in tools.workspace.changed(run.snapshot, snapshot):
        if reason := run.why_out_of_scope(path):
            found[path] = reason
        elif not is_test(path) and not matches(writable(run), path):
            found[path] = f"{path} is not among this unit's files ({', '.join(writable(run))})"
    return found


def starting_point(tools: Sensed[CodeRun]) -> SnapshotId:
    """What an executor works on: after an objection its pending changes, less any that trespass."""
    run, workspace = tools.run, tools.workspace
    if not (objected := run.work.objected):
        return run.snapshot
    return workspace.with_files_of(objected, run.snapshot, trespasses(tools, objected))


def pending_risk(tools: Sensed[CodeRun], snapshot: SnapshotId) -> tuple[str, ...]:
    """Why the changes that lead to `snapshot` must meet the write gate."""
    run = tools.run
    pending = changes(tools.workspace, run.snapshot, snapshot)
    return risk.assess(run.task, [run.unit], pending) if pending else ()


def must_wait_for_write_gate(tools: Sensed[CodeRun], snapshot: SnapshotId) -> bool:
    """Whether a command on `snapshot` would bring unprobed high-risk changes to the world outside."""
    task, changed = tools.run.task, tools.workspace.changed(tools.run.snapshot, snapshot)
    reruns_setup = bool(task.setup) and any(map(is_dependency_file, changed))
    return (task.access.granted or reruns_setup) and bool(pending_risk(tools, snapshot))


def changes(workspace: Workspace, before: SnapshotId, after: SnapshotId) -> list[FileChange]:
    return [
        compare(path, text_of(workspace, before, path), text_of(workspace, after, path))
        for path in workspace.changed(before, after)
    ]
