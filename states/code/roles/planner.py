"""The planner: drafts each plan version. The engine numbers it, and sets its place in the version tree."""

import re
from collections.abc import Iterator
from itertools import count

from pydantic import Field

from engine.core.code.plan import Locator, Origin, Plan, Unit
from engine.core.code.scope import matches
from engine.core.events import PlanDrafted
from engine.core.frozen import Frozen
from engine.core.probe.closure import carried_out
from engine.core.probe.ledger import PLAN_PATH, Finding, Status
from engine.core.run import Run
from engine.core.snapshot import SnapshotId
from engine.llm.replies import UnusableReply
from states import excerpts, looking
from states.research import sources as shelves
from states.tools import Tools


class UnitDraft(Frozen):
    goal: str = Field(description="what to do, precisely enough to do it")
    requirements: list[str] = Field(description="ids, such as R1")
    files: list[str] = Field(min_length=1)
    check: str = Field(description="a shell command")
    high_risk: bool = Field(default=False, description="API, schema, auth, payment or deletion logic")


class Draft(Frozen):
    approach: str
    assumptions: list[str] = Field(default_factory=list)
    units: list[UnitDraft] = Field(min_length=1)
    sources: list[Locator] = Field(
        default_factory=list,
        description="lines to change or rely on, best first: the executor sees all, the critic about 60",
    )


class Subtopic(Frozen):
    question: str
    requirements: list[str] = Field(description="ids, such as R1")


class Outline(Frozen):
    approach: str
    assumptions: list[str] = Field(default_factory=list)
    subtopics: list[Subtopic] = Field(min_length=1)

    def as_draft(self) -> Draft:
        """A subtopic is a unit that writes nothing and has no check."""
        units = [
            UnitDraft.model_construct(goal=each.question, requirements=each.requirements, files=[], check="")
            for each in self.subtopics
        ]
        return Draft(approach=self.approach, assumptions=self.assumptions, units=units)


def draft_plan(tools: Tools, origin: Origin) -> PlanDrafted:
    if tools.run.task.kind == "research":
        return _outline(tools, origin)
    run, workspace = tools.run, tools.workspace
    # A split starts its smaller units from handed-off work; a revision may keep the unit in hand.
    snapshot = run.snapshot if origin == "revision" else run.progress.snapshot
    unfinished = workspace.changed(run.progress.snapshot, snapshot)
    issues = [issue.finding for issue in run.issues if not carried_out(run, issue)]
    doubts = list(run.ledgers[-1].findings) if origin == "rollback" else []

    draft, looked = looking.consult(
        tools,
        "planner",
        "code/roles/planner",
        Draft,
        snapshot=snapshot,
        rounds=run.task.budget.looks,
        check=lambda draft: _check(run, _number(run, origin, draft)),
        run=run,
        origin=origin,
        finished=run.progress.finished,
        unfinished=unfinished,
        stuck=run.work.stuck,
        issues=[_without_rejected_text(run, issue) for issue in issues],
        doubts=[_without_rejected_text(run, doubt) for doubt in doubts if doubt.status is not Status.ISSUE],
        overview=workspace.list_folder(snapshot, ""),
        excerpts=_first_excerpts(tools, snapshot, issues),
        room=tools.room("planner", 0.15, 2000),
    )

    read = [Locator(path=r.path, start=r.start or 1, end=r.end or 200) for r in looked if r.tool == "read"]
    sources = (excerpts.resolve(workspace, snapshot, place) for place in draft.sources or read)
    plan = _number(run, origin, draft).but(
        caused_by=tuple(issue.id for issue in issues),
        sources_read=tuple(dict.fromkeys(filter(None, sources))),
    )
    first = next((unit for unit in plan.units if unit not in run.progress.finished), plan.units[-1])
    keep = unfinished and all(matches(first.files, path) for path in unfinished)
    return PlanDrafted(plan=plan, carried=snapshot if keep else None)


def _outline(tools: Tools, origin: Origin) -> PlanDrafted:
    run, library = tools.run, shelves.library_of(tools)
    issues = [issue.finding for issue in run.issues if not carried_out(run, issue)]
    asked = " ".join((run.task.goal, *(requirement.text for requirement in run.requirements)))
    outline, _ = looking.consult(
        tools,
        "planner",
        "research/roles/outliner",
        Outline,
        snapshot=run.snapshot,
        rounds=0,
        check=lambda outline: _check(run, _number(run, origin, outline.as_draft())),
        run=run,
        origin=origin,
        issues=[_without_rejected_text(run, issue) for issue in issues],
        catalogue=shelves.overview(tools, tools.room("planner", 0.2, 3000)),
        passages=shelves.shown(shelves.within(library.search(asked), tools.room("planner", 0.3, 3000))),
    )
    plan = _number(run, origin, outline.as_draft())
    return PlanDrafted(plan=plan.but(caused_by=tuple(issue.id for issue in issues)))


def _first_excerpts(tools: Tools, snapshot: SnapshotId, issues: list[Finding]) -> str:
    workspace = tools.workspace
    files = workspace.files(snapshot)
    places = excerpts.small_repository(workspace, snapshot)
    places += [excerpts.around(f.evidence.path, f.line, 20) for f in issues if f.evidence.path and f.line]
    if tools.run.units_left:
        places += tools.run.plan.sources_read
    for result in tools.run.baseline or ():
        places += [] if result.passed else excerpts.places_in_output(result.output, files)[:4]
    return excerpts.show(workspace, snapshot, places, tools.room("planner", 0.25, 4000))


def _number(run: Run, origin: Origin, draft: Draft) -> Plan:
    previous = run.plan.plan_version if run.plans else None
    return Plan(
        plan_version=len(run.plans) + 1,
        parent_plan_version=run.plan.parent_plan_version if origin == "rollback" else previous,
        replaces=previous if origin == "rollback" else None,
        origin=origin,
        approach=draft.approach,
        assumptions=tuple(draft.assumptions),
        units=_units(run, origin, draft),
        snapshot=run.progress.snapshot,
    )


def _units(run: Run, origin: Origin, draft: Draft) -> tuple[Unit, ...]:
    """The finished units, then the drafted ones. A unit that stays the same keeps its id."""
    drafted = [
        Unit(
            id="",
            goal=unit.goal,
            requirements=tuple(name.strip().upper() for name in unit.requirements),
            files=tuple(path.strip().removeprefix("./") for path in unit.files),
            check=unit.check.strip(),
            high_risk=unit.high_risk,
        )
        for unit in draft.units
    ]
    known = (*run.progress.finished, *run.units_left)
    units = [old for old in run.progress.finished if not any(map(old.same_work, drafted))]
    for unit in drafted:
        if not any(map(unit.same_work, units)):
            units.append(unit.but(id=next((old.id for old in known if old.same_work(unit)), "")))
    taken = {unit.id for unit in units}
    replaced = next((unit.id for unit in run.units_left if unit.id not in taken), None)
    prefix = f"{replaced or run.unit.id}." if origin == "split" else "U"
    fresh: Iterator[str] = (name for number in count(1) if (name := f"{prefix}{number}") not in taken)
    return tuple(unit if unit.id else unit.but(id=next(fresh)) for unit in units)


def _check(run: Run, plan: Plan) -> None:
    """Slips of the pen are cheaper to send straight back than to put through the plan gate."""
    ids = [requirement.id for requirement in run.requirements]
    for unit in plan.units:
        if unknown := [name for name in unit.requirements if name not in ids]:
            raise UnusableReply(f"{unknown[0]!r} is not a requirement id. The ids are {', '.join(ids)}.")
        if not unit.check and run.task.kind == "code":
            raise UnusableReply("Every unit needs a `check` command.")
        if odd := [path for path in unit.files if not path or path[0] == "/" or ".." in path.split("/")]:
            raise UnusableReply(f"{odd[0]!r} is not a path from the repository's root.")
    at_fault = not all(carried_out(run, issue) for issue in run.issues)
    failed = (old for old in run.plans if (old is run.plan and at_fault) or old.plan_version in run.rejected)
    if plan.content_id in (old.content_id for old in failed):
        raise UnusableReply("This is the plan that the issues were found in. Change it to answer them.")
    if plan.origin == "split" and len(plan.units) <= len(run.plan.units):
        raise UnusableReply(
            f"A split needs at least {len(run.units_left) + 1} units for the work that is left."
        )


def _without_rejected_text(run: Run, finding: Finding) -> Finding:
    """A critic may repeat a plan's words, and a rejected plan's would steer the next one back to it."""
    plans = [plan for plan in run.plans if plan.plan_version in run.rejected]
    if not plans:
        return finding
    texts = [text for p in plans for text in (p.approach, *p.assumptions, *(unit.goal for unit in p.units))]
    sentences = {part.strip() for text in texts for part in re.split(r"[.;。；]+(?:\s|$)|[。；\n]", text)}
    pattern = "|".join(map(re.escape, sorted((s for s in sentences if len(s) > 10), key=len, reverse=True)))

    def scrub(text: str) -> str:
        return re.sub(pattern, "[the rejected plan]", text, flags=re.IGNORECASE) if pattern else text

    evidence = finding.evidence.but(case=scrub(finding.evidence.case or ""))
    if evidence.path == PLAN_PATH and run.plan in plans:
        evidence = evidence.but(path=None, quote=None)
    return finding.but(claim=scrub(finding.claim), evidence=evidence)
