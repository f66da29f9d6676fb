"""The planner: reads the repository, and drafts each plan version."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from engine.causes import Cause
from engine.core.code.comparison import listed
from engine.core.code.plan import Locator, Obligation, Origin, Plan, RequirementKind, Unit
from engine.core.code.run import CodeRun
from engine.core.code.scope import matches
from engine.core.events import PlanDrafted
from engine.core.frozen import Frozen
from engine.core.probe.ledger import Finding, Status
from engine.core.snapshot import SnapshotId
from engine.errors import Halt
from engine.llm.replies import UnusableReply
from engine.proof.baseline import Baseline
from states import excerpts
from states.code.obligations import excused, obligations_of
from states.conversation import Conversation, Role
from states.investigation import INVESTIGATING, Answer, consult, programs
from states.planning import next_version, without_rejected_text
from states.tools import Tools


class UnitDraft(Frozen):
    goal: str = Field(description="what to do, precisely enough to do it")
    requirements: list[str] = Field(description="ids, such as R1")
    files: list[str] = Field(min_length=1)
    check: str = Field(description="a shell command")
    high_risk: bool = Field(default=False, description="API, schema, auth, payment or deletion logic")


class ProofDraft(Frozen):
    requirement: str
    kind: RequirementKind = "change"
    example: str | None = Field(default=None, description="a shell command, if the task gives an example")


class Draft(Frozen):
    approach: str
    assumptions: list[str] = Field(default_factory=list)
    units: list[UnitDraft] = Field(min_length=1)
    proof: list[ProofDraft] = Field(default_factory=list, description="one for each requirement")
    unrelated_failures: list[str] = Field(
        default_factory=list, description="ids or files of red tests that no requirement asks to pass"
    )
    sources: list[Locator] = Field(
        default_factory=list,
        description="lines to change or rely on, best first: the executor and the critic see them",
    )


class Ask(Frozen):
    tool: Literal["ask"]
    question: str


def _ask_the_user(conversation: Conversation[Any, CodeRun], calls: Sequence[Ask], _tokens: int) -> str:
    """An answer becomes a requirement, and the planner then starts again with it."""
    question = " ".join(call.question.strip() for call in calls)
    if question and question not in conversation.tools.run.asked:
        raise Halt(Cause.PLANNER_ASKS, question=question)
    return "The user leaves this to you. Choose, and state your choice as an assumption."


PLANNER = Role("planner", "code/roles/planner", Answer[Draft], {**INVESTIGATING, Ask: _ask_the_user})


def draft_plan(tools: Tools[CodeRun], origin: Origin) -> PlanDrafted:
    run, workspace = tools.run, tools.workspace
    # A split starts its smaller units from handed-off work; a revision may keep the unit in hand.
    snapshot = run.snapshot if origin == "revision" else run.progress.snapshot
    unfinished = workspace.changed(run.progress.snapshot, snapshot)
    issues = run.outstanding
    doubts = list(run.ledgers[-1].findings) if origin == "rollback" else []

    base, second_try = Baseline(tools), False
    plans: list[Plan] = []

    def check(draft: Draft) -> None:
        nonlocal second_try
        obligations, complaints = obligations_of(
            tools, [Obligation(**dict(each)) for each in draft.proof], origin
        )
        plan = _version(
            run,
            origin,
            draft,
            obligations=obligations,
            excused=excused(tools, base, draft.unrelated_failures),
        )
        if complaints and not second_try:  # After that, the plan goes on without the examples at fault.
            second_try = True
            raise UnusableReply("\n".join(complaints))
        plans.append(plan)

    draft, looked = consult(
        tools,
        PLANNER,
        snapshot=snapshot,
        rounds=run.task.budget.looks,
        check=check,
        red=listed(base.red - set(run.task.verify), 40),
        flaky=listed(base.flaky | base.known),
        run=run,
        origin=origin,
        finished=run.progress.finished,
        unfinished=unfinished,
        stuck=run.work.stuck,
        issues=[without_rejected_text(run, issue) for issue in issues],
        doubts=[without_rejected_text(run, doubt) for doubt in doubts if doubt.status is not Status.ISSUE],
        programs=programs(tools),
        overview=workspace.list_folder(snapshot, ""),
        excerpts=_first_excerpts(tools, snapshot, issues),
        room=tools.room("planner", 0.15, 2000),
    )

    read = [Locator(path=r.path, start=r.start or 1, end=r.end or 200) for r in looked if r.tool == "read"]
    sources = (excerpts.resolve(workspace, snapshot, place) for place in draft.sources or read)
    plan = plans[-1].but(sources_read=tuple(dict.fromkeys(filter(None, sources))))
    first = next((unit for unit in plan.units if unit not in run.progress.finished), plan.units[-1])
    keep = unfinished and all(matches(first.files, path) for path in unfinished)
    return PlanDrafted(plan=plan, carried=snapshot if keep else None)


def _first_excerpts(tools: Tools[CodeRun], snapshot: SnapshotId, issues: list[Finding]) -> str:
    workspace = tools.workspace
    files = workspace.files(snapshot)
    places = excerpts.small_repository(workspace, snapshot)
    if tools.run.plans and tools.run.plan.snapshot == snapshot:
        places += tools.run.plan.sources_read
    places += [excerpts.around(f.evidence.path, f.line, 20) for f in issues if f.evidence.path and f.line]
    if tools.run.units_left:
        places += tools.run.plan.sources_read
    for result in tools.run.baseline or ():
        places += [] if result.passed else excerpts.places_in_output(result.output, files)[:4]
    return excerpts.show(workspace, snapshot, places, tools.room("planner", 0.25, 4000))


def _version(run: CodeRun, origin: Origin, draft: Draft, **proof: object) -> Plan:
    units = [
        Unit(
            id="",
            goal=unit.goal,
            requirements=tuple(unit.requirements),
            files=tuple(path.strip().removeprefix("./") for path in unit.files),
            check=unit.check.strip(),
            high_risk=unit.high_risk,
        )
        for unit in draft.units
    ]
    for unit in units:
        if not unit.check:
            raise UnusableReply("Every unit needs a `check` command.")
        if odd := [path for path in unit.files if not path or path[0] == "/" or ".." in path.split("/")]:
            raise UnusableReply(f"{odd[0]!r} is not a path from the repository's root.")
    return next_version(run, origin, draft.approach, draft.assumptions, units, **proof)
