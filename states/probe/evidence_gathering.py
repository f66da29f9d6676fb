"""EVIDENCE_GATHERING: one bounded round to prove or clear the suspicions about high-risk work."""

from engine.core.probe.claim import Claim
from engine.core.probe.ledger import Finding
from engine.core.probe.subject import Subject
from engine.core.run import AnyRun
from states.probe import parts
from states.probe.evidence import examine
from states.probe.gates import Gates
from states.probe.ledger import graded
from states.probe.roles.critic import look_again
from states.tools import Events, Tools


def step(gates: Gates[AnyRun], tools: Tools[AnyRun]) -> Events:
    subject = gates.subject_of(tools)
    first = tools.run.ledgers[-1]
    suspicions = {finding.id: finding for finding in first.unsettled}
    about = parts.about(tools, subject, *(finding.evidence.path for finding in first.unsettled))
    # An earlier release may have stopped here for claims that were only to be watched.
    claims = look_again(tools, about, first.unsettled, first.shown) if suspicions else {}
    findings = [_regraded(tools, subject, suspicions[name], claim) for name, claim in claims.items()]
    return [graded(tools.run, subject, findings, gathered=True, shown=first.shown, not_read=first.not_read)]


def _regraded(tools: Tools, subject: Subject, suspicion: Finding, claim: Claim) -> Finding:
    """A suspicion that is not cleared keeps whatever evidence the second look does not replace."""
    if claim.mark != "pass":
        added = claim.evidence.model_dump(exclude_none=True)
        if suspicion.evidence.quote and not claim.evidence.quote:
            added.pop("path", None)  # A quote is of no use without its own file.
        claim = claim.but(evidence=suspicion.evidence.but(**added))
    finding = examine(tools, subject, claim).but(regrades=suspicion.id)
    if finding.result is None and finding.evidence.command == suspicion.evidence.command:
        return finding.but(result=suspicion.result, on_base=suspicion.on_base)
    return finding
