"""What a review puts before the critic: the author's plan, or the author's change."""

from engine.core.code.scope import matches
from engine.core.frozen import digest
from engine.core.probe import risk
from engine.core.probe.ledger import Gate
from engine.core.probe.subject import Subject
from engine.core.snapshot import BASE
from engine.sensors import scope
from engine.workspace import sandbox_problem
from states import excerpts
from states.prompts import render
from states.tools import Tools

_MOST_REASONS = 8
_MOST_FILES = 40


def subject_of(tools: Tools) -> Subject:
    return (_plan if tools.run.gate is Gate.PLAN else _change)(tools).but(in_review=True)


def _plan(tools: Tools) -> Subject:
    run, task, workspace = tools.run, tools.run.task, tools.workspace
    existing = [path for path in workspace.files(BASE) if matches(task.write_scope, path)]
    new = [glob for glob in task.write_scope if not any(matches([glob], path) for path in existing)]
    files = (*existing, *(glob for glob in new if not glob.startswith("!")))
    checks = [f"At the end: {' ; '.join(task.verify)}"] if task.verify else []
    checks += [f"Only these may be written: {', '.join(task.write_scope)}"] if task.write_scope else []
    return Subject.of(run).but(
        target=f"task_card_{digest(task.goal, *run.requirements, task.write_scope, run.plan.approach)[:8]}",
        # A plan can be probed where no sandbox runs, on located evidence alone.
        runnable=not sandbox_problem(tools.services.settings.home, run.options.sandbox, task),
        risk=risk.assess(task, [run.unit.but(files=files)])[:_MOST_REASONS],
        plan=run.plan.approach or task.goal,
        checks="\n".join(checks),
        sources=excerpts.short_files(workspace, BASE, existing[:_MOST_FILES], 300),
        files=files[:_MOST_FILES],
    )


def _change(tools: Tools) -> Subject:
    run, workspace = tools.run, tools.workspace
    changes = scope.changes(workspace, BASE, run.snapshot)
    return Subject.of(run).but(
        target=f"diff_{run.snapshot[:8]}",
        risk=risk.assess(run.task, [run.unit], changes)[:_MOST_REASONS],
        plan="",
        diff=workspace.diff(BASE, run.snapshot, context=8),
        checks=render("probe/checks", verification=run.verification) or "None were given.",
        files=[change.path for change in changes],
    )
