"""The tree of plan versions, and what changed from one to another."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from engine.core.code.diffs import Line, aligned
from engine.core.code.plan import Plan, Unit
from engine.core.planning.decision import outlived_revision
from engine.core.planning.run import PlannedRun
from engine.core.probe.ledger import Action, Finding, Gate
from engine.core.run import Run


class Version(NamedTuple):
    plan: Plan
    status: Literal["current", "superseded", "rejected"]
    causes: tuple[Finding, ...]
    """What it was drafted to answer."""
    rejected_for: tuple[Finding, ...]
    earlier: Plan | None
    """The version that this one revises or replaces."""
    children: tuple["Version", ...]


def tree(run: Run, parent: int | None = None) -> tuple[Version, ...]:
    return tuple(version(run, plan) for plan in run.plans if plan.parent_plan_version == parent)


def version(run: Run, plan: Plan) -> Version:
    number, earlier = plan.plan_version, plan.replaces or plan.parent_plan_version
    return Version(
        plan,
        status="rejected" if number in run.rejected else "current" if plan is run.plan else "superseded",
        causes=tuple(finding for finding in run.findings if finding.id in plan.caused_by),
        rejected_for=_rejected_for(run, number) if number in run.rejected else (),
        earlier=run.plans[earlier - 1] if earlier else None,
        children=tree(run, number),
    )


def origin(plan: Plan) -> str:
    if plan.replaces:
        return f"replaces v{plan.replaces}"
    return f"{plan.origin} of v{plan.parent_plan_version}" if plan.parent_plan_version else plan.origin


def changes(old: Plan, new: Plan) -> Iterator[Line]:
    """Unit by unit: one that both versions have is left out, and one that was altered keeps its heading."""
    yield from (change for change in aligned(_head(old), _head(new)) if change.sign != " ")
    before, after = ({unit.id: _unit(unit) for unit in plan.units} for plan in (old, new))
    for name in (name for name in before if name not in after):
        yield from aligned(before[name], [])
    for name, lines in after.items():
        if lines != before.get(name):
            yield from aligned(before.get(name, []), lines)
    orders = [[name for name in units if name in before and name in after] for units in (before, after)]
    if orders[0] != orders[1]:
        yield from aligned(*([f"Order: {', '.join(order)}"] for order in orders))


def unit_status(run: Run, unit: Unit) -> Literal["done", "begun", "to do"]:
    """For a unit of the current plan."""
    if run.status == "done" or (isinstance(run, PlannedRun) and run.has_finished(unit)):
        return "done"
    return "begun" if unit == _begun_unit(run) else "to do"


def position(run: Run) -> str:
    """Such as `plan v2, U3 (3 of 4)`."""
    if not run.plans:
        return "no plan yet"
    place = f"plan v{run.plan.plan_version}"
    if (unit := _begun_unit(run)) and unit in run.plan.units:
        place += f", {unit.id} ({run.plan.units.index(unit) + 1} of {len(run.plan.units)})"
    return place


def _begun_unit(run: Run) -> Unit | None:
    return run.begun_unit if isinstance(run, PlannedRun) else None


def _rejected_for(run: Run, number: int) -> tuple[Finding, ...]:
    """The findings against its approach, or else the defects that it was revised for and still had."""
    since = max((other for other in run.rejected if other < number), default=0)
    raised = [
        (ledger.pointer.plan_version or 0, finding)
        for ledger in run.ledgers
        for finding in ledger.findings
        if finding.id not in run.dismissed
    ]
    then = run.but(plans=run.plans[:number], gate=Gate.PLAN)
    return tuple(f for at, f in raised if since < at <= number and f.action is Action.ROLL_BACK) or tuple(
        f for at, f in raised if at == number and f.action is Action.REVISE and outlived_revision(then, f)
    )


def _head(plan: Plan) -> list[str]:
    return [f"Approach: {plan.approach}", *(f"Assumes: {text}" for text in plan.assumptions)]


def _unit(unit: Unit) -> list[str]:
    parts = {"covers": ", ".join(unit.requirements), "writes": ", ".join(unit.files), "check": unit.check}
    return [f"{unit.id}: {unit.goal}", *(f"    {name}: {text}" for name, text in parts.items() if text)]
