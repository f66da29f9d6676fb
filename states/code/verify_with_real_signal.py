"""VERIFY_WITH_REAL_SIGNAL: the engine runs the checks itself, each on a clean copy of the snapshot."""

from collections.abc import Iterator
from functools import partial

from engine.core.code import ratchet
from engine.core.code.comparison import having
from engine.core.code.run import CodeRun
from engine.core.code.verification import Check, Verification
from engine.core.events import Verified
from engine.core.probe.reproduction import fail_alike
from engine.core.proof.commands import is_excused
from engine.proof import reruns
from engine.proof.baseline import Baseline
from engine.proof.suite import Suite
from states.code import proving
from states.tools import Events, Tools


def step(tools: Tools[CodeRun]) -> Events:
    run = tools.run
    checks = list(_due(tools))
    ran = {check.result.command for check in checks} | set(run.task.verify if run.on_last_unit else ())
    # The user may dismiss an earlier check that later work has rightly outdated.
    ran |= {finding.evidence.command or "" for finding in run.findings if finding.id in run.dismissed}
    if all(check.passed for check in checks):
        checks += [*_ratchet(tools, ran), *_relapses(tools, ran)]
    seen = (
        proving.verify(tools, *checks)
        if run.on_last_unit
        else Verification(snapshot=run.snapshot, checks=tuple(checks))
    )
    return [Verified(verification=seen, kept=ratchet.kept(run, passed=seen.passed))]


def _due(tools: Tools[CodeRun]) -> Iterator[Check]:
    """A model's command never shares a copy with `verify`, where it could prepare the ground."""
    run = tools.run
    if run.unit.check not in (*run.replaced_checks, *(run.task.verify if run.on_last_unit else ())):
        yield _unit_check(tools)
    reproductions = [finding.evidence.command or "" for finding in run.repairs_due]
    reproductions += run.progress.reproductions if run.on_last_unit else ()
    yield from (_reproduce(tools, command) for command in dict.fromkeys(reproductions))


def _unit_check(tools: Tools[CodeRun]) -> Check:
    """It passes if only tests fail that are excused or flaky."""
    snapshot, suite, base = tools.run.snapshot, Suite(tools, [tools.run.unit.check]), Baseline(tools)
    results = suite.on(snapshot, "unit")
    broken = having("failed", results) & having("passed", base.results)
    forgiven = base.excused | base.flaky | reruns.flaky(suite, snapshot, results, broken)
    on_base = base.results if suite.commands == list(tools.run.task.verify) else None
    (history,) = suite.histories(snapshot, results, on_base, forgiven)
    result = history.change.result
    excused = not result.passed and is_excused(history, forgiven, if_red_on_base=False)
    return Check(kind="unit", result=result, excused=excused)


def _ratchet(tools: Tools[CodeRun], ran: set[str]) -> Iterator[Check]:
    """The checks that are not due yet, but passed before this change and fail after it."""
    run = tools.run
    earlier = run.work.repair_from or run.progress.snapshot
    for commands in (group for group in ratchet.guarded(run) if not ran.issuperset(group)):
        test = partial(
            tools.test, "ratchet", commands=commands, access=commands[0] not in run.progress.reproductions
        )
        now = test(run.snapshot)
        if not all(each.result.passed for each in now):
            worse = (new for new, old in zip(now, test(earlier), strict=True) if ratchet.worse(old, new))
            yield from (Check(kind="ratchet", result=each.result) for each in worse)


def _relapses(tools: Tools[CodeRun], ran: set[str]) -> Iterator[Check]:
    """Defects that were reproduced in rolled-back work, and that the new work has too.

    A reproduction may lean on the old approach, so it counts only if it fails just as it did.
    """
    for finding in tools.run.findings if tools.run.on_last_unit else ():
        command = finding.evidence.command
        if finding.basis in ("reproduced", "regression") and command and command not in ran:
            check = _reproduce(tools, command)
            if finding.result and fail_alike(finding.result, check.result):
                yield check


def _reproduce(tools: Tools[CodeRun], command: str) -> Check:
    return Check(kind="reproduction", result=tools.reproduce("reproduction", tools.run.snapshot, command))
