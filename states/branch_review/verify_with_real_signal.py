"""VERIFY_WITH_REAL_SIGNAL: run the checks on the base and on the change."""

from engine.causes import Cause
from engine.core.code.verification import Check, Verification
from engine.core.events import Verified
from engine.core.probe.reproduction import cannot_run
from engine.core.snapshot import BASE
from engine.errors import Halt
from engine.sensors.evasions import evasions
from states.tools import Events, Tools


def step(tools: Tools) -> Events:
    run = tools.run
    on_base = tools.shell("baseline", BASE, run.task.verify)
    results = tools.shell("verify", run.snapshot, run.task.verify)
    for then, now in zip(on_base, results, strict=True):
        if cannot_run(then) and (reason := cannot_run(now)):
            raise Halt(Cause.CHECK_CANNOT_RUN, command=now.command, why=reason, output="", afresh=True)
    checks = tuple(Check(kind="verify", result=result) for result in results)
    verification = Verification(snapshot=run.snapshot, checks=checks)
    if verification.passed:
        verification = verification.but(faults=evasions(tools, on_base, results))
    return [Verified(verification=verification, kept=run.snapshot)]
