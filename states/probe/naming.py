"""Giving a review's finding the id by which it can be dismissed, and setting it aside if it has been."""

from engine.core.fingerprint import anchor, hides, make_fingerprint
from engine.core.frozen import digest
from engine.core.probe.claim import CHECKS_PATH, PLAN_PATH, TASK_PATH
from engine.core.probe.ledger import Finding, Status
from engine.core.probe.quotes import find_quote
from engine.core.probe.subject import Subject
from engine.core.snapshot import BASE
from states.tools import Tools


def named(tools: Tools, subject: Subject, finding: Finding) -> Finding:
    if not subject.in_review or finding.mark == "pass":
        return finding
    if finding.fault or finding.basis == "detector":
        place, unique = _place_of_failure(tools, subject, finding), False
    else:
        place, unique = _place_of_quote(tools, subject, finding)
    folder = tools.run.base.path if tools.run.base else ""
    finding = finding.but(fingerprint=make_fingerprint(finding, place, folder), quote_is_unique=unique)
    if not any(hides(dismissal, finding) for dismissal in subject.dismissals):
        return finding
    reason = "The user dismissed this in an earlier review."
    return finding.but(status=Status.FALSE_ALARM, action=None, reason=reason, dismissed=True)


def _place_of_failure(tools: Tools, subject: Subject, finding: Finding) -> str:
    """The line that causes it. Without one, nothing less than the whole change tells it from another."""
    if (fault := finding.fault) and fault.path and fault.line:
        lines = (tools.workspace.text(subject.snapshot, fault.path) or "").split("\n")
        if fault.line <= len(lines):
            return anchor(lines, fault.line)
    files = tools.workspace.file_diffs(BASE, subject.snapshot)
    edits = ((file.path, line) for file in files for line in file.lines if line.kind in ("added", "removed"))
    return digest(*((path, line.kind, line.text) for path, line in edits))


def _place_of_quote(tools: Tools, subject: Subject, finding: Finding) -> tuple[str, bool]:
    """The place, and whether no other line of the file has the same text.

    Quotes of one place differ in extent, and mostly share their longest line, so that line is taken.
    """
    path, quote = finding.evidence.path, finding.evidence.quote or ""
    if path and path not in (PLAN_PATH, CHECKS_PATH, TASK_PATH):
        for snapshot in (subject.snapshot, BASE):  # A line that the change removes is only on the base.
            text = tools.workspace.text(snapshot, path) or ""
            if first := find_quote(quote, text):
                lines = text.split("\n")
                quoted = range(first, min(first + quote.strip().count("\n"), len(lines)) + 1)
                longest = max(quoted, key=lambda number: len(lines[number - 1].strip()))
                copies = sum(line.split() == lines[longest - 1].split() for line in lines)
                return anchor(lines, longest), copies == 1
    return " ".join(quote.split()), False
