"""What each gate puts before the critic."""

from engine.core.code.comparison import Results, having, listed
from engine.core.code.run import CodeRun
from engine.core.code.verification import Verification
from engine.core.probe import risk
from engine.core.probe.ledger import Gate
from engine.core.probe.subject import Subject
from engine.core.snapshot import BASE
from engine.proof.baseline import Baseline
from engine.sensors import scope
from states import excerpts
from states.prompts import render
from states.tools import Tools


def subject_of(tools: Tools[CodeRun]) -> Subject:
    run, plan = tools.run, tools.run.plan
    subject = Subject.of(run)
    if run.gate is Gate.PLAN:
        checks = "\n".join(map(_on_base, Baseline(tools).results))
        if run.task.write_scope:
            checks += f"\nOnly these may be written: {', '.join(run.task.write_scope)}"
        sources = (*plan.sources_read, *excerpts.small_repository(tools.workspace, subject.snapshot))
        return subject.but(risk=risk.assess(run.task, run.units_left), sources=sources, checks=checks)

    workspace, after = tools.workspace, subject.snapshot
    before = run.snapshot if run.gate is Gate.WRITE else run.progress.snapshot
    if before == after:
        before = BASE  # A unit that changed nothing vouches for the work so far.
    changes = scope.changes(workspace, before, after)
    subject = subject.but(
        before=before,
        diff=workspace.diff(before, after, context=8),
        risk=risk.assess(run.task, [run.unit], changes),
        files=tuple(dict.fromkeys((*workspace.changed(BASE, after), *plan.files))),
    )
    if len(plan.units) > 1:
        subject = subject.but(
            plan=f"{subject.plan}\nThe unit in hand is {run.unit.id}. Later ones are not due."
        )
    if run.gate is Gate.IMPASSE:
        return subject.but(risk=(), sources=plan.sources_read, checks=_checks(run.work.failed))
    if run.gate is Gate.WRITE:
        # A command on pending changes, or the `setup` before it, would carry them outside.
        return subject.but(target=f"diff_{after[:8]}", runnable=False)
    # The diff says all that the plan of a lone unit would, except what it takes for granted.
    assumed = "\n".join(f"Assumes: {text}" for text in plan.assumptions)
    shown = subject.plan if len(plan.units) > 1 else assumed
    return subject.but(target=f"diff_{after[:8]}", plan=shown, checks=_checks(run.verification))


def _on_base(results: Results) -> str:
    names = f": {listed(having('failed', [results]), 5)}" if results.counted else ""
    now = "passes now" if results.result.passed else f"fails now{names}"
    return f"Must pass at the end: {results.result.command} ({now})"


def _checks(verification: Verification | None) -> str:
    return render("probe/checks", verification=verification) if verification else ""
