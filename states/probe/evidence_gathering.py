"""EVIDENCE_GATHERING: one bounded round to prove or clear the suspicions about high-risk work."""

from engine.core.advance import Outcome
from engine.core.probe.ledger import Status
from states.code.subject import subject_of
from states.probe.evidence import examine
from states.probe.ledger import graded
from states.probe.roles.critic import look_again
from states.tools import Tools


def step(tools: Tools) -> Outcome:
    subject = subject_of(tools)
    claims = look_again(tools, subject, tools.run.ledgers[-1].with_status(Status.SUSPICION))
    findings = [examine(tools, subject, claim).but(regrades=name) for name, claim in claims.items()]
    return graded(tools.run, subject, findings, gathered=True)
