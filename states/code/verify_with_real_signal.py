"""VERIFY_WITH_REAL_SIGNAL: the engine runs the checks itself, each on a clean copy of the snapshot."""

from collections.abc import Iterator, Sequence

from engine.core.code import ratchet
from engine.core.code.verification import Check, CheckKind, Verification
from engine.core.events import Verified
from engine.core.probe.reproduction import as_predicted, flaw
from engine.core.snapshot import SnapshotId
from engine.sensors.evasions import evasions
from states.tools import Events, Tools


def step(tools: Tools) -> Events:
    run = tools.run
    checks = list(_due(tools))
    if all(check.result.passed for check in checks):
        ran = {check.result.command for check in checks}
        # The user may dismiss an earlier check that later work has rightly outdated.
        ran |= {finding.evidence.command or "" for finding in run.findings if finding.id in run.dismissed}
        checks += [*_ratchet(tools, ran), *_relapses(tools, ran)]
    verification = Verification(snapshot=run.snapshot, checks=tuple(checks))
    if verification.passed and run.on_last_unit:
        results = [check.result for check in checks if check.kind == "verify"]
        verification = verification.but(faults=evasions(tools, run.baseline or (), results))

    return [Verified(verification=verification, kept=ratchet.kept(run, passed=verification.passed))]


def _due(tools: Tools) -> Iterator[Check]:
    """A model's command never shares a copy with `verify`, where it could prepare the ground."""
    run = tools.run
    verify = run.task.verify if run.on_last_unit else ()
    reproductions = [finding.evidence.command or "" for finding in run.repairs_due]
    reproductions += run.progress.reproductions if run.on_last_unit else ()
    if run.unit.check not in verify:
        yield from _run(tools, "unit", run.snapshot, [run.unit.check])
    for command in dict.fromkeys(reproductions):
        yield from _run(tools, "reproduction", run.snapshot, [command])
    if verify:
        yield from _run(tools, "verify", run.snapshot, verify)


def _ratchet(tools: Tools, ran: set[str]) -> Iterator[Check]:
    """The checks that are not due yet, but passed before this change and fail after it."""
    run = tools.run
    for commands in (group for group in ratchet.guarded(run) if not ran.issuperset(group)):
        now = _run(tools, "ratchet", run.snapshot, commands)
        if not all(check.result.passed for check in now):
            before = _run(tools, "ratchet", run.work.repair_from or run.progress.snapshot, commands)
            yield from (
                new for new, old in zip(now, before, strict=True) if ratchet.worse(old.result, new.result)
            )


def _relapses(tools: Tools, ran: set[str]) -> Iterator[Check]:
    """Defects that were reproduced in rolled-back work, and that the new work has too.

    A reproduction may lean on the old approach, so it counts only if it fails just as it did.
    """
    for finding in tools.run.findings if tools.run.on_last_unit else ():
        command, prediction = finding.evidence.command, finding.evidence.prediction
        if finding.basis in ("reproduced", "regression") and command and command not in ran:
            (check,) = _run(tools, "reproduction", tools.run.snapshot, [command])
            if as_predicted(check.result, prediction) and not flaw(check.result):
                yield check


def _run(tools: Tools, kind: CheckKind, snapshot: SnapshotId, commands: Sequence[str]) -> list[Check]:
    if kind == "reproduction" or (kind == "ratchet" and commands[0] in tools.run.progress.reproductions):
        return [Check(kind=kind, result=tools.reproduce(kind, snapshot, commands[0]))]
    return [Check(kind=kind, result=result) for result in tools.shell(kind, snapshot, commands)]
