"""ASSUMED_DEFECT_PROBE: assume a serious defect, look for proof, and grade what is offered."""

from collections.abc import Sequence

from engine.core.events import LedgerRecorded
from engine.core.probe.ledger import Finding
from engine.core.probe.subject import Subject
from engine.core.run import AnyRun
from states.probe import parts
from states.probe.carried_over import CarriedOver
from states.probe.evidence import detected, examine
from states.probe.gates import Gates
from states.probe.ledger import graded
from states.probe.roles.critic import find_defects
from states.tools import Events, Tools


def step(gates: Gates[AnyRun], tools: Tools[AnyRun]) -> Events:
    run, subject = tools.run, gates.subject_of(tools)
    sensors = gates.detectors.get(run.gate, ())
    findings = [detected(tools, subject, claim) for sensor in sensors for claim in sensor(tools, subject)]
    return [gates.probe(tools, subject, findings)]


def criticized_unless_detected(tools: Tools, subject: Subject, detected: Sequence[Finding]) -> LedgerRecorded:
    """What a detector has found is acted on first, and the critic sees the result of that."""
    if detected:
        return graded(tools.run, subject, detected)
    return criticized(tools, subject, detected, CarriedOver())


def criticized(
    tools: Tools, subject: Subject, detected: Sequence[Finding], carried: CarriedOver
) -> LedgerRecorded:
    unread = subject.but(read_before=carried.reuse.files) if carried.reuse else subject
    divided = [] if carried.leaves_nothing_to_read else parts.divide(tools, unread)
    looks = [find_defects(tools, part, carried) for part in divided]
    known = {finding.evidence.command for finding in carried.findings if finding not in carried.unconfirmed}
    claims = dict.fromkeys(claim for found, _ in looks for claim in found)
    new = (claim for claim in claims if not claim.evidence.command or claim.evidence.command not in known)
    return graded(
        tools.run,
        subject,
        (*detected, *carried.findings, *(examine(tools, subject, claim) for claim in new)),
        shown=tuple(seen for _, seen in looks),
        not_read=tuple(parts.not_read(tools, subject)),
        reading=carried.reading,
        reuse=carried.reuse,
    )
