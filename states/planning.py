"""A draft becomes a plan version: the engine numbers it, and sets its place in the version tree."""

import re
from collections.abc import Iterator, Sequence
from itertools import count

from engine.core.code.plan import Origin, Plan, Unit
from engine.core.planning.run import PlannedRun
from engine.core.probe.claim import PLAN_PATH
from engine.core.probe.ledger import Finding
from engine.llm.replies import UnusableReply


def next_origin(run: PlannedRun) -> Origin:
    if not run.plans:
        return "draft"
    return "rollback" if run.plan.plan_version in run.rejected else "revision"


def next_version(
    run: PlannedRun,
    origin: Origin,
    approach: str,
    assumptions: Sequence[str],
    units: Sequence[Unit],
    **more: object,
) -> Plan:
    """The units have no ids yet. Raises `UnusableReply` for a slip in the draft."""
    previous = run.plan.plan_version if run.plans else None
    plan = Plan(
        plan_version=len(run.plans) + 1,
        parent_plan_version=run.plan.parent_plan_version if origin == "rollback" else previous,
        replaces=previous if origin == "rollback" else None,
        origin=origin,
        caused_by=tuple(issue.id for issue in run.outstanding),
        approach=approach,
        assumptions=tuple(assumptions),
        units=_numbered(run, origin, units),
        snapshot=run.progress.snapshot,
    ).but(**more)
    _check(run, plan)
    return plan


def _numbered(run: PlannedRun, origin: Origin, drafted: Sequence[Unit]) -> tuple[Unit, ...]:
    """The finished units, then the drafted ones. A unit that stays the same keeps its id."""
    drafted = [
        unit.but(requirements=[name.strip().upper() for name in unit.requirements]) for unit in drafted
    ]
    known = (*run.progress.finished, *run.units_left)
    units = [old for old in run.progress.finished if not any(map(old.same_work, drafted))]
    for unit in drafted:
        if not any(map(unit.same_work, units)):
            units.append(unit.but(id=next((old.id for old in known if old.same_work(unit)), "")))
    taken = {unit.id for unit in units} | run.spent_unit_ids
    replaced = next((unit.id for unit in run.units_left if unit.id not in taken), None)
    prefix = f"{replaced or run.unit.id}." if origin == "split" else "U"
    fresh: Iterator[str] = (name for number in count(1) if (name := f"{prefix}{number}") not in taken)
    return tuple(unit if unit.id else unit.but(id=next(fresh)) for unit in units)


def _check(run: PlannedRun, plan: Plan) -> None:
    """Slips of the pen are cheaper to send straight back than to put through the plan gate."""
    ids = [requirement.id for requirement in run.requirements]
    for unit in plan.units:
        if unknown := [name for name in unit.requirements if name not in ids]:
            raise UnusableReply(f"{unknown[0]!r} is not a requirement id. The ids are {', '.join(ids)}.")
    at_fault = bool(plan.caused_by)
    failed = (old for old in run.plans if (old is run.plan and at_fault) or old.plan_version in run.rejected)
    if plan.content_id in (old.content_id for old in failed):
        raise UnusableReply("This is the plan that the issues were found in. Change it to answer them.")
    if plan.origin == "split" and len(plan.units) <= len(run.plan.units):
        raise UnusableReply(
            f"A split needs at least {len(run.units_left) + 1} units for the work that is left."
        )


def without_rejected_text(run: PlannedRun, finding: Finding) -> Finding:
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
