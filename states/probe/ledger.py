"""Recording graded findings as a ledger."""

from collections.abc import Iterable
from typing import Any

from engine.core.events import LedgerRecorded
from engine.core.probe.ledger import Finding, Ledger
from engine.core.probe.subject import Subject
from engine.core.run import Run


def graded(run: Run, subject: Subject, findings: Iterable[Finding], **more: Any) -> LedgerRecorded:
    """Ids count through the whole run, so that a user can name a finding without naming its ledger."""
    numbered = (finding.but(id=f"F{n}") for n, finding in enumerate(findings, len(run.findings) + 1))
    ledger = Ledger(
        target=subject.target,
        gate=subject.gate,
        risk=subject.risk,
        pointer=run.pointer,
        findings=tuple(numbered),
        **more,
    )
    return LedgerRecorded(ledger=ledger)
