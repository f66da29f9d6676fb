"""What a review puts before the critic: the author's plan, or the author's change."""

from engine.core.branch_review.run import ReviewRun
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


def subject_of(tools: Tools[ReviewRun]) -> Subject:
    return _plan(tools) if tools.run.gate is Gate.PLAN else _change(tools)


def _named(run: ReviewRun, target: str) -> Subject:
    return Subject(
        gate=run.gate,
        target=target,
        goal=run.task.goal,
        requirements=run.requirements,
        snapshot=run.snapshot,
        in_review=True,
        dismissals=run.dismissals,
    )


def _plan(tools: Tools[ReviewRun]) -> Subject:
    run, task, workspace = tools.run, tools.run.task, tools.workspace
    existing = [path for path in workspace.files(BASE) if matches(task.write_scope, path)]
    new = [glob for glob in task.write_scope if not any(matches([glob], path) for path in existing)]
    files = (*existing, *(glob for glob in new if not glob.startswith("!")))
    checks = [f"At the end: {' ; '.join(task.verify)}"] if task.verify else []
    checks += [f"Only these may be written: {', '.join(task.write_scope)}"] if task.write_scope else []
    name = digest(task.goal, *run.requirements, task.write_scope, run.user_plan or "")[:8]
    return _named(run, f"task_card_{name}").but(
        # A plan can be probed where no sandbox runs, on located evidence alone.
        runnable=not sandbox_problem(tools.services.settings.home, run.options.sandbox, task),
        risk=risk.assess_for_review(task, files)[:_MOST_REASONS],
        plan=run.user_plan or task.goal,
        checks="\n".join(checks),
        sources=excerpts.short_files(workspace, BASE, existing[:_MOST_FILES], 300),
        files=files[:_MOST_FILES],
    )


def _change(tools: Tools[ReviewRun]) -> Subject:
    run, workspace = tools.run, tools.workspace
    changes = scope.changes(workspace, BASE, run.snapshot)
    paths = [change.path for change in changes]
    return _named(run, f"diff_{run.snapshot[:8]}").but(
        risk=risk.assess_for_review(run.task, paths, changes)[:_MOST_REASONS],
        diff=workspace.diff(BASE, run.snapshot, context=8),
        checks=render("probe/checks", verification=run.verification) or "None were given.",
        files=paths,
    )
