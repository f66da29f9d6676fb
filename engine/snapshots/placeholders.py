"""Putting real credentials into a command before it runs, and placeholders into its output afterwards."""

from collections.abc import Sequence

from engine.core.code.results import Report
from engine.core.credentials import hide, restore
from engine.core.snapshot import CommandResult
from engine.core.task import Task
from engine.files.secrets import without_diffs_of_secrets
from engine.snapshots.credentials import values_in_text
from engine.snapshots.snapshot import Snapshot, UnknownPlaceholder


def with_values(snapshot: Snapshot, task: Task, texts: Sequence[str]) -> tuple[str, ...]:
    """Puts the real values in place of the placeholders in commands or test ids.

    The task's own commands are searched for values too, since a model may have copied a part of one.
    """
    of_task = values_in_text("\n".join((*task.verify, *task.setup, *task.build, *dict(task.env).values())))
    return tuple(restore(text, snapshot.values_for(text, of_task)) for text in texts)


def result_as_shown(before: Snapshot, after: Snapshot, command: str, result: CommandResult) -> CommandResult:
    """Hides the credentials in a command's output, and restores them in the files that it wrote."""
    output = without_diffs_of_secrets(result.output)
    output = hide(output, before.base.credentials.within(output))
    result = result.but(command=command, output=output)
    written = {path: file for path in after.changed_since(before) if (file := after.file(path))}
    try:
        revealed = {path: before.revealed(path, file) for path, file in written.items()}
    except UnknownPlaceholder as error:
        output += f"\n[Its changes were dropped: {error}]"
        return result.but(exit_code=result.exit_code or 1, output=output, after=before.id)
    return result.but(after=after.with_files(revealed)) if revealed != written else result


def report_as_shown(snapshot: Snapshot, report: Report) -> Report:
    words = (text for test in report.tests.values() for text in (test.id, test.message))
    whole = "\n".join((*words, report.flaw or ""))
    known = snapshot.base.credentials.within(whole)
    return report if hide(whole, known) == whole else report.reworded(lambda text: hide(text, known))
