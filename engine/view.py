"""A run as users and their programs see it. This is the object that `--json` prints."""

from typing import Literal, Self

from engine.core.chat import UsageView
from engine.core.code.plan import Plan
from engine.core.code.proof import Proof
from engine.core.frozen import Frozen
from engine.core.probe.ledger import Finding, Ledger, ResumePacket
from engine.core.run import ReusedResults, Run, RunStatus
from engine.core.task import KindName, Requirement
from engine.research.report import report_text
from engine.review.outcome import Review, review_of


class PlanView(Plan):
    status: Literal["current", "superseded", "rejected"]


class RunUsageView(UsageView):
    seconds: float
    by_role: dict[str, UsageView]


class RunView(Frozen):
    run_id: str
    status: RunStatus
    state: str
    reason: str
    cause: str | None
    """Why a blocked run is blocked, as a name that programs can rely on."""
    kind: KindName
    goal: str
    title: str
    """The goal in one short line."""
    requirements: tuple[Requirement, ...]
    question: str | None
    resume_packet: ResumePacket | None
    """Where a blocked run goes on."""
    plans: tuple[PlanView, ...]
    ledgers: tuple[Ledger, ...]
    open_issues: tuple[Finding, ...]
    watchlist: tuple[Finding, ...]
    proof: Proof | None
    """Once the last unit's checks have run on the snapshot in hand."""
    report: str | None
    """A research run's Markdown, once there is a draft."""
    review: Review | None
    """What a review found, and what it did not check."""
    usage: RunUsageView
    reused_results: ReusedResults
    scripted: bool
    """Whether the model's replies came from a script."""

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(
            run_id=run.id,
            status=run.status,
            state=run.state.value,
            reason=run.reason,
            cause=run.block.cause if run.block else None,
            kind=run.task.kind,
            goal=run.task.goal,
            title=run.task.title,
            requirements=run.requirements,
            question=run.block.question if run.block else None,
            resume_packet=run.block.packet if run.block else None,
            plans=tuple(_plan_view(run, plan) for plan in run.plans),
            ledgers=run.ledgers,
            open_issues=tuple(run.open_findings),
            watchlist=run.watchlist,
            proof=run.proof,
            report=report_text(run),
            review=review_of(run),
            usage=RunUsageView(
                **dict(UsageView.of(run.total_usage)),
                seconds=round(run.seconds, 3),
                by_role={role: UsageView.of(usage) for role, usage in run.usage.items()},
            ),
            reused_results=run.reused,
            scripted=run.scripted or run.options.replay is not None,
        )


def _plan_view(run: Run, plan: Plan) -> PlanView:
    if plan.plan_version in run.rejected:
        return PlanView(**dict(plan), status="rejected")
    return PlanView(**dict(plan), status="current" if plan is run.plan else "superseded")
