"""A probe outside any run, for `engine probe`: a run's critic, grading and decision, on another's work."""

from collections.abc import Iterator, Sequence

from engine.cards.probe import Case
from engine.cards.verdict import Verdict
from engine.core.code.plan import Plan, Unit
from engine.core.code.scope import matches, refusal
from engine.core.events import Blocked, Decided, PlanDrafted
from engine.core.frozen import digest
from engine.core.machine import State, Trigger
from engine.core.probe import risk
from engine.core.probe.ledger import Action, Claim, Evidence, Finding, Gate, Ledger, Status
from engine.core.probe.reproduction import cannot_run
from engine.core.probe.subject import Subject
from engine.core.snapshot import BASE, SnapshotId
from engine.errors import Halt
from engine.sensors.evasions import evasions
from engine.view import UsageView
from engine.workspace import sandbox_problem
from states import excerpts
from states.code import guards
from states.probe import probe_decision
from states.probe.detectors import detected
from states.probe.evidence import examine
from states.probe.ledger import graded
from states.probe.roles.critic import find_defects, look_again
from states.tools import Services, Tools

_MOST_REASONS = 8
_MOST_FILES = 40


def probe(case: Case) -> Verdict:
    log = case.log
    services = Services(case.model, case.workspace, None, case.settings)
    log.append([PlanDrafted(plan=_as_plan(case))])
    subject = _diff_subject(case, case.snapshot) if case.snapshot else _plan_subject(case)
    log.run = log.run.but(state=State.PROBE_DECISION, gate=subject.gate, snapshot=subject.snapshot)

    tools = Tools(log, services)
    findings = list(_detect(tools, subject)) if case.snapshot else []
    findings = findings or [_examine(tools, subject, claim) for claim in find_defects(tools, subject, ())]
    log.append(graded(log.run, subject, findings).events)
    outcome = probe_decision.step(Tools(log, services))
    if outcome.trigger is Trigger.NEEDS_EVIDENCE:
        tools = Tools(log, services)
        claims = look_again(tools, subject, log.run.ledgers[-1].with_status(Status.SUSPICION))
        findings = [_examine(tools, subject, claim).but(regrades=name) for name, claim in claims.items()]
        log.append(graded(log.run, subject, findings, gathered=True).events)
        outcome = probe_decision.step(Tools(log, services))

    decided = next(event for event in outcome.events if isinstance(event, Decided))
    blocked = next((event for event in outcome.events if isinstance(event, Blocked)), None)
    return Verdict(
        status="blocked" if blocked else "passed" if decided.decision is Trigger.PASS else "failed",
        decision=decided.decision.value,
        reason=decided.reason,
        question=blocked.question if blocked else None,
        scripted=log.run.options.replay is not None,
        usage=UsageView.of(log.run.total_usage),
        probe_ledger=_merged(log.run.ledgers).but(resume_packet=decided.packet),
    )


def _as_plan(case: Case) -> Plan:
    """The card as a plan of one unit, which is what the task pointer and the decision rules read."""
    run = case.log.run
    covers = tuple(requirement.id for requirement in run.requirements)
    unit = Unit(id="U1", goal=run.task.goal, requirements=covers, files=run.task.write_scope, check="")
    return Plan(
        plan_version=1,
        parent_plan_version=None,
        origin="draft",
        approach=case.plan,
        assumptions=(),
        units=(unit,),
        snapshot=BASE,
    )


def _plan_subject(case: Case) -> Subject:
    run, task = case.log.run, case.log.run.task
    existing = [path for path in case.workspace.files(BASE) if matches(task.write_scope, path)]
    new = [glob for glob in task.write_scope if not any(matches([glob], path) for path in existing)]
    files = (*existing, *(glob for glob in new if not glob.startswith("!")))
    checks = [f"At the end: {' ; '.join(task.verify)}"] if task.verify else []
    checks += [f"Only these may be written: {', '.join(task.write_scope)}"] if task.write_scope else []
    return Subject(
        gate=Gate.PLAN,
        target=f"task_card_{digest(task.goal, *run.requirements, task.write_scope, case.plan)[:8]}",
        goal=task.goal,
        requirements=run.requirements,
        risk=risk.assess(task, [run.unit.but(files=files)])[:_MOST_REASONS],
        plan=case.plan or task.goal,
        checks="\n".join(checks),
        sources=tuple(excerpts.short_files(case.workspace, BASE, existing[:_MOST_FILES], 300)),
        files=files[:_MOST_FILES],
    )


def _diff_subject(case: Case, after: SnapshotId) -> Subject:
    run, workspace = case.log.run, case.workspace
    changes = [change for change in guards.changes(workspace, BASE, after) if change.path in case.changed]
    return Subject(
        gate=Gate.HANDOFF,
        target=f"diff_{after[:8]}",
        goal=run.task.goal,
        requirements=run.requirements,
        risk=risk.assess(run.task, [run.unit], changes)[:_MOST_REASONS],
        snapshot=after,
        diff=workspace.diff(BASE, after, paths=case.changed, context=8),
        # The critic sees these only if no detector has fired.
        checks="\n".join(f"passed: {command}" for command in run.task.verify) or "None were given.",
        files=case.changed,
    )


def _detect(tools: Tools, subject: Subject) -> Iterator[Finding]:
    task, workspace = tools.run.task, tools.workspace
    # Without a scope, nobody has said which tests a diff may change.
    for path in subject.files if task.write_scope else ():
        before, after = (guards.text_of(workspace, tree, path) for tree in (BASE, subject.snapshot))
        if reason := refusal(task, path, before, after):
            yield detected("overreach", f"{reason}.", Evidence(path=path), Action.REVISE)
    if not task.verify:
        return
    on_base = tools.shell("baseline", BASE, task.verify)
    results = tools.shell("verify", subject.snapshot, task.verify)
    for then, now in zip(on_base, results, strict=True):
        if cannot_run(then) and (reason := cannot_run(now)):
            raise Halt(f"`{now.command}` cannot run: {reason}. Install what is missing, or give a `setup`.")
        if not now.passed:
            claim, evidence = f"`{now.command}` fails.", Evidence(command=now.command)
            yield detected("requirement_loss", claim, evidence, Action.REPAIR).but(result=now)
    for fault in evasions(tools, on_base, results) if all(now.passed for now in results) else ():
        yield detected("requirement_loss", fault, Evidence(command=task.verify[0]), Action.REPAIR)


def _examine(tools: Tools, subject: Subject, claim: Claim) -> Finding:
    """A plan can be probed where no sandbox runs, on located evidence alone."""
    confined = claim.evidence.command and tools.run.options.sandbox != "none"
    if confined and sandbox_problem(tools.services.settings.home):
        claim = claim.but(evidence=claim.evidence.but(command=None, prediction=None))
    return examine(tools, subject, claim)


def _merged(ledgers: Sequence[Ledger]) -> Ledger:
    """One ledger, in which a second look stands in the place of its suspicion."""
    first, last = ledgers[0], ledgers[-1]
    regraded = {finding.regrades: finding for finding in last.findings}
    return last.but(findings=tuple(regraded.get(finding.id, finding) for finding in first.findings))
