"""EVIDENCE_GATHERING: one bounded round to prove or clear the suspicions about high-risk work."""

from states.probe.evidence import examine
from states.probe.gates import Gates
from states.probe.ledger import graded
from states.probe.roles.critic import look_again
from states.tools import Events, Tools


def step(gates: Gates, tools: Tools) -> Events:
    subject = gates.subject_of(tools)
    first = tools.run.ledgers[-1]
    claims = look_again(tools, subject, first.unsettled)
    findings = [examine(tools, subject, claim).but(regrades=name) for name, claim in claims.items()]
    return [graded(tools.run, subject, findings, gathered=True, shown=first.shown, not_read=first.not_read)]
