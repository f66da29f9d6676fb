"""How each event changes a run. The fold trusts the log; `moves.py` decides what may enter it."""

from collections.abc import Iterable
from typing import assert_never

from engine.core import events as e
from engine.core.chat import Usage
from engine.core.machine import BLOCKED, Trigger
from engine.core.probe.ledger import Action, Gate, Issue, Status
from engine.core.research.events import Advance, LookedUp
from engine.core.research.findings import Research
from engine.core.research.fold import advanced, reopened
from engine.core.run import Run, Spent, Work
from engine.core.task import Requirement
from engine.errors import IllegalMove

_GATE_AFTER = {
    Trigger.PLAN_DRAFTED: Gate.PLAN,
    Trigger.WRITE_PENDING: Gate.WRITE,
    Trigger.CHECKS_PASSED: Gate.HANDOFF,
    Trigger.CANNOT_PROCEED: Gate.IMPASSE,
    Trigger.ATTEMPTS_SPENT: Gate.IMPASSE,
}


def start(event: e.Submitted) -> Run:
    return Run(
        id=event.run_id,
        task=event.task,
        base=event.base,
        options=event.options,
        user_plan=event.user_plan,
        requirements=event.task.numbered_requirements(),
    )


def fold(run: Run, events: Iterable[e.Event]) -> Run:
    for event in events:
        run = _apply(run, event).but(seq=run.seq + 1)
    return run


def _apply(run: Run, event: e.Event) -> Run:
    if isinstance(event, Advance):
        return run.but(research=advanced(run.research, event))
    match event:
        case e.Moved():
            return _moved(run, event)
        case e.ModelReplied():
            return _model_replied(run, event)
        case e.CommandsRan():
            return _recorded(run, event, sum(result.seconds for result in event.results))
        case LookedUp():
            return _recorded(run, event, event.seconds)
        case e.Baselined():
            return run.but(baseline=event.results)
        case e.PlanDrafted():
            return _plan_drafted(run, event)
        case e.LedgerRecorded(ledger=ledger):
            raised = (Issue(finding=f, pointer=ledger.pointer) for f in ledger.with_status(Status.ISSUE))
            return run.but(ledgers=(*run.ledgers, ledger), issues=(*run.issues, *raised))
        case e.Decided():
            return _decided(run, event)
        case e.UnitStarted():
            return run.but(work=run.work.but(pack=event.pack))
        case e.Built():
            return _built(run, event)
        case e.Verified():
            return _verified(run, event)
        case e.Blocked():
            return run.but(block=event, reason=event.reason, journal={} if event.afresh else run.journal)
        case e.Resumed():
            return _resumed(run, event)
        case e.Ended():
            return run.but(reason=event.reason)
        case e.Submitted():
            raise IllegalMove(f"run {run.id} was submitted twice")
        case _:
            assert_never(event)


def _moved(run: Run, event: e.Moved) -> Run:
    if event.trigger is Trigger.RE_RESEARCH:
        spent = run.spent.but(re_research=run.spent.re_research + 1)
        run = run.but(research=reopened(run.research), spent=spent)
    elif event.trigger is Trigger.REWORK:
        run = run.but(spent=run.spent.but(rewrites=run.spent.rewrites + 1))
    # A step that was halted goes on from its journal when the run is resumed.
    interrupted = event.trigger in (Trigger.HALTED, Trigger.RESUMED)
    return run.but(
        state=event.target,
        gate=_GATE_AFTER.get(event.trigger, run.gate),
        journal=run.journal if interrupted else {},
        block=run.block if event.target is BLOCKED else None,
        work=run.work.but(stuck=True) if _GATE_AFTER.get(event.trigger) is Gate.IMPASSE else run.work,
    )


def _recorded(run: Run, event: e.Recorded, seconds: float) -> Run:
    return run.but(
        journal={**run.journal, event.key: event},
        seconds=run.seconds + seconds,
        spent=run.spent.but(seconds=run.spent.seconds + seconds),
    )


def _model_replied(run: Run, event: e.ModelReplied) -> Run:
    run, usage = _recorded(run, event, event.seconds), event.reply.usage
    return run.but(
        usage={**run.usage, event.role: run.usage.get(event.role, Usage()) + usage},
        scripted=run.scripted or event.reply.scripted,
        spent=run.spent.but(tokens=run.spent.tokens + usage.tokens, usd=run.spent.usd + (usage.usd or 0)),
    )


def _plan_drafted(run: Run, event: e.PlanDrafted) -> Run:
    plan = event.plan
    finished = tuple(unit for unit in plan.units if any(map(unit.same_work, run.progress.finished)))
    if len(finished) == len(plan.units):
        finished = finished[:-1]  # Some unit has to run `verify` and meet the handoff gate.
    progress = run.progress.but(finished=finished)
    split = set(run.split_units)
    if plan.origin == "split":
        split |= {unit.id for unit in plan.units} - {unit.id for unit in run.plan.units}
    return run.but(
        plans=(*run.plans, plan),
        progress=progress,
        progress_at={**run.progress_at, plan.plan_version: progress},
        split_units=frozenset(split),
        snapshot=event.carried or plan.snapshot,
        work=Work(),
        spent=run.spent.but(plan_versions=run.spent.plan_versions + 1),
    )


def _decided(run: Run, event: e.Decided) -> Run:
    closed = [issue.finding for issue in run.issues if issue.finding.id in event.closed]
    mended = [
        finding.evidence.command
        for finding in closed
        if finding.action is Action.REPAIR and run.gate is Gate.HANDOFF and finding.evidence.command
    ]
    run = run.but(
        decision=event,
        issues=tuple(issue for issue in run.issues if issue.finding.id not in event.closed),
        ledgers=(*run.ledgers[:-1], run.ledgers[-1].but(resume_packet=event.packet)),
        progress=run.progress.but(reproductions=(*run.progress.reproductions, *mended)),
    )
    if event.rollback:
        version = run.plan.plan_version
        progress = run.progress_at[version]
        return run.but(
            rejected=run.rejected | {version},
            progress=progress,
            snapshot=progress.snapshot,
            split_units=frozenset(),
            work=Work(),
        )
    if event.decision is Trigger.PASS:
        return _passed(run)
    if event.decision is Trigger.REPAIR:
        return _repair_ordered(run)
    return run


def _passed(run: Run) -> Run:
    match run.gate:
        case Gate.PLAN:
            return run.but(passed_version=run.plan.plan_version)
        case Gate.WRITE:
            return run.but(snapshot=run.work.pending or run.snapshot, work=run.work.but(pending=None))
        case Gate.HANDOFF:
            progress = run.progress.but(snapshot=run.snapshot, finished=(*run.progress.finished, run.unit))
            return run.but(progress=progress, work=Work())
        case Gate.IMPASSE:
            return run


def _repair_ordered(run: Run) -> Run:
    work = run.work.but(finished=False, note="", stuck=False, obstacle=None, turns=0)
    if run.gate is Gate.WRITE:
        return run.but(work=work.but(pending=None, attempts=work.attempts + 1))
    earlier = work.repair_from or run.snapshot
    return run.but(snapshot=earlier, work=work.but(repair_from=earlier))


def _built(run: Run, event: e.Built) -> Run:
    work = run.work.but(finished=event.finished, turns=event.turns, note=event.note, obstacle=event.obstacle)
    if event.pending:
        return run.but(work=work.but(pending=event.snapshot))
    if event.obstacle and work.repair_from:
        return run.but(snapshot=work.repair_from, work=work.but(repairs=work.repairs + 1))
    return run.but(snapshot=event.snapshot, work=work)


def _verified(run: Run, event: e.Verified) -> Run:
    verification, work = event.verification, run.work.but(turns=0, note="")
    if work.repair_from:
        work = work.but(repairs=work.repairs + 1)
    if verification.passed:
        return run.but(verification=verification, work=work.but(repair_from=None, failed=None))
    work = work.but(finished=False, failed=verification)
    if work.repair_from:
        return run.but(snapshot=work.repair_from, work=work)
    return run.but(verification=verification, work=work.but(attempts=work.attempts + 1))


def _resumed(run: Run, event: e.Resumed) -> Run:
    requirements = run.requirements
    if event.answer:
        requirements += (Requirement(id=f"R{len(requirements) + 1}", text=event.answer, answer=True),)
    task = run.task.but(
        write_scope=run.task.write_scope if event.write_scope is None else event.write_scope,
        access=event.access or run.task.access,
    )
    # The count of turns stays, because a halted step must find its own prompts in the journal.
    work = run.work.but(attempts=0, repairs=0)
    if run.decision and run.decision.decision is Trigger.BLOCKED:
        work = work.but(stuck=False, obstacle=None, turns=0)
    run = run.but(
        task=task,
        options=event.options or run.options,
        requirements=requirements,
        reason="",
        spent=Spent(),
        resumed=True,
        work=work,
        dismissed=run.dismissed | set(event.dismissed),
        issues=tuple(issue for issue in run.issues if issue.finding.id not in event.dismissed),
    )
    if run.block and run.block.afresh and run.research.searched and not run.research.findings:
        return run.but(research=Research())  # Nothing was found, so the sources are read and searched anew.
    return _without_dismissed_repair(run) if event.dismissed else run


def _without_dismissed_repair(run: Run) -> Run:
    """With nothing left to repair, the unit is offered again as it was verified."""
    work = run.work
    if work.repair_from and not run.repairs_due:
        as_verified = work.but(repair_from=None, pending=None, finished=True, failed=None)
        return run.but(snapshot=work.repair_from, work=as_verified)
    return run
