"""How events change the unit in hand, and the work that has been handed off."""

from engine.core import events as e
from engine.core import tested
from engine.core.code import ratchet
from engine.core.code.plan import Plan
from engine.core.code.run import CodeRun, Work
from engine.core.machine import State, Trigger
from engine.core.planning.fold import fold as fold_plan
from engine.core.planning.run import Progress
from engine.core.probe.ledger import Action, Gate


def start(event: e.Submitted) -> CodeRun:
    return CodeRun.submitted(
        event,
        state=State.PLAN_DRAFT,
        mends=event.mends,
        to_become_tests=event.to_become_tests,
        progress=Progress(reproductions=event.earlier.duties if event.earlier else ()),
    )


def fold(run: CodeRun, event: e.Event) -> CodeRun:
    run = tested.fold(fold_plan(run, event), event)
    match event:
        case e.Blocked(question=str(question)) if not event.afresh and run.state is not State.PROBE_DECISION:
            return run.but(asked=run.asked | {question})
        case e.PlanDrafted(plan=plan):
            return run.but(work=Work(), split_units=run.split_units | _split_off(run, plan))
        case e.Decided(rollback=True):
            return run.but(work=Work(), split_units=frozenset())
        case e.Baselined():
            return run.but(baseline=event.results)
        case e.UnitStarted():
            return run.but(work=run.work.but(pack=event.pack))
        case e.Built():
            return _built(run, event)
        case e.Verified():
            return _verified(run, event)
        case e.Moved(trigger=Trigger.CANNOT_PROCEED | Trigger.ATTEMPTS_SPENT):
            return run.but(work=run.work.but(stuck=True))
        case e.Decided():
            return _decided(run, event)
        case e.Resumed():
            return _resumed(run, event)
    return run


def _split_off(run: CodeRun, plan: Plan) -> set[str]:
    """The units that a split has added. `plan` is already the run's last."""
    if plan.origin != "split":
        return set()
    return {unit.id for unit in plan.units} - {unit.id for unit in run.plans[-2].units}


def _built(run: CodeRun, event: e.Built) -> CodeRun:
    work = run.work.but(
        finished=event.finished, turns=event.turns, note=event.note, obstacle=event.obstacle, objected=None
    )
    run = run.but(witnesses=run.witnesses | event.witnesses)
    if event.pending:
        return run.but(work=work.but(pending=event.snapshot))
    if event.obstacle and work.repair_from:
        work = work.but(repairs=work.repairs + 1)
    return run.but(snapshot=event.snapshot, work=work)


def _verified(run: CodeRun, event: e.Verified) -> CodeRun:
    verification, work = event.verification, run.work.but(turns=0, note="")
    kept = event.kept or ratchet.kept(run, passed=verification.passed)  # Format 1 did not record it.
    if work.repair_from:
        work = work.but(repairs=work.repairs + 1)
    elif not verification.passed:
        work = work.but(attempts=work.attempts + 1)
    if verification.passed:
        work = work.but(repair_from=None, failed=None)
    else:
        work = work.but(finished=False, failed=verification)
    return run.but(
        snapshot=kept, work=work, verification=run.verification if work.repair_from else verification
    )


def _decided(run: CodeRun, event: e.Decided) -> CodeRun:
    if run.gate is Gate.HANDOFF:
        closed = (finding for finding in run.findings if finding.id in event.closed)
        mended = filter(None, (each.evidence.command for each in closed if each.action is Action.REPAIR))
        run = run.but(progress=run.progress.but(reproductions=(*run.progress.reproductions, *mended)))
    match event.decision, run.gate:
        case Trigger.PASS, Gate.WRITE:
            return run.but(snapshot=run.work.pending or run.snapshot, work=run.work.but(pending=None))
        case Trigger.PASS, Gate.HANDOFF:
            progress = run.progress.but(
                snapshot=run.snapshot,
                finished=(*run.progress.finished, run.unit),
                handed_off=(*run.progress.handed_off, (run.unit, run.snapshot)),
            )
            return run.but(progress=progress, work=Work())
        case Trigger.REPAIR, _:
            return _repair_ordered(run)
    return run


def _repair_ordered(run: CodeRun) -> CodeRun:
    work = run.work.but(finished=False, note="", stuck=False, obstacle=None, turns=0)
    if run.gate is Gate.WRITE:
        return run.but(work=work.but(pending=None, objected=work.pending, attempts=work.attempts + 1))
    earlier = work.repair_from or run.snapshot
    return run.but(snapshot=earlier, work=work.but(repair_from=earlier))


def _resumed(run: CodeRun, event: e.Resumed) -> CodeRun:
    # The count of turns stays, because a halted step must find its own prompts in the journal.
    work = run.work.but(attempts=0, repairs=0)
    if run.decision and run.decision.decision is Trigger.BLOCKED:
        work = work.but(stuck=False, obstacle=None, turns=0)
    run, other_checks = run.but(waived=run.waived | set(event.waived)), bool(event.checks)
    if other_checks:
        run = run.but(baseline=None)
    if (event.waived or other_checks) and work.failed and not work.repair_from and not work.pending:
        work = work.but(finished=True)  # What the executor left may now be enough.
    if event.dismissed and work.repair_from and not run.repairs_due:
        # With nothing left to repair, the unit is offered again as it was verified.
        as_verified = work.but(repair_from=None, pending=None, objected=None, finished=True, failed=None)
        return run.but(snapshot=work.repair_from, work=as_verified)
    return run.but(work=work)
