"""A research task: its table, and the promises that are its own."""

from engine.core.events import Blocked, Event
from engine.core.kind import Kind, require
from engine.core.machine import BLOCKED, State, Trigger
from engine.core.planning import promises
from engine.core.planning.decision import roll_back, split_or_revise, wait_for_approval
from engine.core.probe.decision import ask_the_user, look_again
from engine.core.research import review
from engine.core.research.events import FindingsRecorded, Remembered, ReportDrafted
from engine.core.research.fold import fold, start
from engine.core.research.run import ResearchRun
from engine.core.table import PLANNING, PROBING, Guard, Move, Table, on_decision, recorded


def _nothing_left_to_ask(step: Move[ResearchRun]) -> bool:
    return not step.events and step.run.research.has_news


def _review_calls_for(choice: Trigger) -> Guard:
    return lambda step: not step.events and review.decide(step.run) is choice


TABLE = Table(
    *PLANNING,
    *PROBING,
    on_decision(Trigger.PASS, State.RESEARCH),
    (State.RESEARCH, Trigger.FINDINGS_RECORDED, State.WRITE_REPORT, _nothing_left_to_ask),
    (State.WRITE_REPORT, Trigger.REPORT_DRAFTED, State.REVIEW, recorded(ReportDrafted)),
    (State.REVIEW, Trigger.RE_RESEARCH, State.RESEARCH, _review_calls_for(Trigger.RE_RESEARCH)),
    (State.REVIEW, Trigger.REWORK, State.WRITE_REPORT, _review_calls_for(Trigger.REWORK)),
    (State.REVIEW, Trigger.PASS, State.DONE, recorded(Remembered)),
    (State.REVIEW, Trigger.BLOCKED, BLOCKED, recorded(Blocked)),
)


def _admit(run: ResearchRun, event: Event) -> None:
    promises.admit(run, event)
    match event:
        case FindingsRecorded():
            require(run.passed_version == run.plan.plan_version, "research needs a passed probe of its plan")
        case ReportDrafted(report=report):
            require(not review.missing_notes(run.research, report), "a settled conflict needs its note")
            known = {finding.id for finding in run.research.findings}
            require(known.issuperset(report.cited), "every citation resolves")
        case Remembered():
            require(review.passed(run), "memory takes conclusions only from a report that passed")


def _admit_done(run: ResearchRun) -> None:
    require(not run.issues, "`done` needs every issue closed")
    require(review.passed(run) and run.research.remembered, "`done` needs a passed, remembered report")


RESEARCH = Kind(
    TABLE,
    start,
    fold,
    (ask_the_user, roll_back, split_or_revise, look_again, wait_for_approval),
    _admit,
    _admit_done,
    has_repository=False,
    required_keys={},
    unused_keys=dict.fromkeys(
        (
            *("verify", "setup", "build", "services", "env", "generated"),
            *("write_scope", "known_failures", "results", "image"),
        ),
        "has no use in a research task, which runs no command.",
    ),
)
