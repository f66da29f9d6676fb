"""How each event changes any run. The fold trusts the log; `advance` decides what may enter it."""

from collections.abc import Iterable

from engine.core import events as e
from engine.core.chat import Usage
from engine.core.kinds import KINDS
from engine.core.machine import BLOCKED, Trigger
from engine.core.probe.ledger import Gate, Issue, Status
from engine.core.research.events import LookedUp
from engine.core.run import Run, Spent
from engine.core.task import Requirement
from engine.errors import IllegalMove

Changes = dict[str, object]
"""The fields of a run that an event sets."""

_GATE_AFTER = {
    Trigger.PLAN_DRAFTED: Gate.PLAN,
    Trigger.WRITE_PENDING: Gate.WRITE,
    Trigger.CHECKS_PASSED: Gate.HANDOFF,
    Trigger.CHECKS_RAN: Gate.HANDOFF,
    Trigger.CANNOT_PROCEED: Gate.IMPASSE,
    Trigger.ATTEMPTS_SPENT: Gate.IMPASSE,
}


def start(event: e.Submitted) -> Run:
    run: Run = KINDS[event.task.kind].start(event)
    return run


def fold(run: Run, events: Iterable[e.Event]) -> Run:
    own = KINDS[run.task.kind].fold
    for event in events:
        run = own(run.but(seq=run.seq + 1, **_changes(run, event)), event)
    return run


def _changes(run: Run, event: e.Event) -> Changes:
    match event:
        case e.Moved():
            return _moved(run, event)
        case e.ModelReplied():
            return _model_replied(run, event)
        case e.CommandsRan(reused_from=str(source)):
            seconds = sum(result.seconds for result in event.results)
            return dict(_recorded(run, event, 0), reused=run.reused.and_one_more(source, seconds))
        case e.CommandsRan():
            return _recorded(run, event, sum(result.seconds for result in event.results))
        case LookedUp():
            return _recorded(run, event, event.seconds)
        case e.PlanDrafted():
            return dict(plans=(*run.plans, event.plan))
        case e.LedgerRecorded(ledger=ledger):
            raised = (Issue(finding=f, pointer=ledger.pointer) for f in ledger.with_status(Status.ISSUE))
            return dict(ledgers=(*run.ledgers, ledger), issues=(*run.issues, *raised))
        case e.Decided():
            return _decided(run, event)
        case e.Blocked():
            return dict(block=event, reason=event.reason, journal={} if event.afresh else run.journal)
        case e.Resumed():
            return _resumed(run, event)
        case e.Steered():
            return dict(steering=(*run.steering, event.text))
        case e.Ended():
            return dict(reason=event.reason)
        case e.Submitted():
            raise IllegalMove(f"run {run.id} was submitted twice")
    return {}


def _moved(run: Run, event: e.Moved) -> Changes:
    changes: Changes = dict(state=event.target, block=run.block if event.target is BLOCKED else None)
    if event.trigger in _GATE_AFTER:
        changes["gate"] = _GATE_AFTER[event.trigger]
    if event.trigger is Trigger.STEERED:
        requirements = _with_answers(run, run.steering)
        changes.update(requirements=requirements, steering=(), spent=run.spent.but(plan_versions=0))
    # A step that was halted goes on from its journal when the run is resumed.
    if event.trigger not in (Trigger.HALTED, Trigger.RESUMED):
        changes["journal"] = {}
    return changes


def _recorded(run: Run, event: e.Recorded, seconds: float, **spent: float) -> Changes:
    return dict(
        journal={**run.journal, event.key: event},
        seconds=run.seconds + seconds,
        spent=run.spent.but(seconds=run.spent.seconds + seconds, **spent),
    )


def _model_replied(run: Run, event: e.ModelReplied) -> Changes:
    usage, spent = event.reply.usage, run.spent
    return dict(
        _recorded(
            run, event, event.seconds, tokens=spent.tokens + usage.tokens, usd=spent.usd + (usage.usd or 0)
        ),
        usage={**run.usage, event.role: run.usage.get(event.role, Usage()) + usage},
        scripted=run.scripted or event.reply.scripted,
    )


def _decided(run: Run, event: e.Decided) -> Changes:
    return dict(
        decision=event,
        issues=tuple(issue for issue in run.issues if issue.finding.id not in event.closed),
        ledgers=(*run.ledgers[:-1], run.ledgers[-1].but(resume_packet=event.packet)),
        rejected=run.rejected | {run.plan.plan_version} if event.rollback else run.rejected,
    )


def _with_answers(run: Run, texts: Iterable[str]) -> tuple[Requirement, ...]:
    numbered = enumerate(texts, len(run.requirements) + 1)
    return (*run.requirements, *(Requirement(id=f"R{n}", text=text, answer=True) for n, text in numbered))


def _resumed(run: Run, event: e.Resumed) -> Changes:
    task = run.task.but(
        write_scope=run.task.write_scope if event.write_scope is None else event.write_scope,
        access=event.access or run.task.access,
    )
    return dict(
        task=task,
        options=event.options or run.options,
        requirements=_with_answers(run, filter(None, [event.answer])),
        reason="",
        spent=Spent(),
        resumed=True,
        dismissed=run.dismissed | set(event.dismissed),
        issues=tuple(issue for issue in run.issues if issue.finding.id not in event.dismissed),
    )
