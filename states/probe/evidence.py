"""Checking a claim's evidence: the engine looks for whatever the grading table asks for next."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import assert_never

from engine.core.code.dependencies import is_dependency_file
from engine.core.code.plan import Locator
from engine.core.frozen import digest
from engine.core.probe.closure import bind
from engine.core.probe.grading import Grade, Need, Seen, grade
from engine.core.probe.ledger import (
    CHECKS_PATH,
    PLAN_PATH,
    Claim,
    Evidence,
    Finding,
    Gate,
    Status,
    evidence_id,
)
from engine.core.probe.quotes import find_quote
from engine.core.probe.subject import Subject
from engine.core.snapshot import BASE, CommandResult, Delete, SnapshotId
from engine.workspace import EditRefused
from states import excerpts
from states.probe.roles import verifier
from states.tools import Tools

_TASK_PATH = "<task>"


def examine(tools: Tools, subject: Subject, claim: Claim) -> Finding:
    """The claim, graded. It has no id yet."""
    if subject.gate is Gate.WRITE:
        # No command runs on pending changes: it, or the `setup` before it, would carry them outside.
        claim = claim.but(evidence=claim.evidence.but(command=None, prediction=None))
    evidence, line, unlocated = _locate(tools, subject, claim.evidence)
    claim, seen = claim.but(evidence=evidence), Seen(unlocated=unlocated)
    content = _content_id(tools, subject, evidence)
    outcome = _settled(tools, claim, content) or grade(claim, subject.gate, seen)
    while not isinstance(outcome, Grade):
        seen = _see(tools, subject, claim, line, seen, outcome)
        outcome = grade(claim, subject.gate, seen)
    if outcome.status is Status.ISSUE and not seen.needs_the_user:
        claim = claim.but(question=None)
    reproduced = outcome.basis in ("reproduced", "regression")
    return Finding(
        **dict(claim),
        id="",
        status=outcome.status,
        reason=outcome.reason,
        basis=outcome.basis,
        action=bind(claim, subject.gate, reproduced=reproduced) if outcome.status is Status.ISSUE else None,
        line=line,
        result=seen.result,
        subject=content,
    )


def settled(tools: Tools) -> list[Finding]:
    """The claims that were refuted, or that the user dismissed."""
    return [
        finding
        for finding in tools.run.findings
        if finding.id in tools.run.dismissed
        or (finding.status is Status.FALSE_ALARM and finding.mark == "issue")
    ]


def _settled(tools: Tools, claim: Claim, content: str) -> Grade | None:
    for earlier in settled(tools):
        if evidence_id(earlier) != evidence_id(claim):
            continue
        if earlier.id in tools.run.dismissed:
            return Grade(Status.FALSE_ALARM, f"The user dismissed this as {earlier.id}.")
        if earlier.subject == content:
            return Grade(Status.FALSE_ALARM, f"Refuted as {earlier.id}, and the evidence has not changed.")
    return None


def _content_id(tools: Tools, subject: Subject, evidence: Evidence) -> str:
    """Names what the evidence is checked against: if that changes, a refuted claim may have come true."""
    plan = subject.plan if subject.gate in (Gate.PLAN, Gate.IMPASSE) else ""
    if evidence.command or not _is_file(evidence.path):
        return digest(plan, subject.snapshot, *subject.requirements)
    return digest(plan, _texts(tools, subject, evidence.path)[:1], *subject.requirements)


def _locate(tools: Tools, subject: Subject, evidence: Evidence) -> tuple[Evidence, int | None, str | None]:
    """The evidence with its names as the engine knows them, the quote's line, and why it is not there."""
    named = re.findall(r"R\d+", (evidence.requirement or "").upper())
    evidence = evidence.but(requirement=named[0] if named else None)
    if named and named[0] not in (requirement.id for requirement in subject.requirements):
        return evidence, None, f"there is no requirement {named[0]}"
    if not evidence.quote:
        return evidence, None, None if named else "there is neither a quote nor a requirement"
    given = re.sub(r"^\./|:\d+(-\d+)?$", "", (evidence.path or "").strip())
    # A real quote under the wrong name is still a real quote.
    for path in dict.fromkeys((given, PLAN_PATH, CHECKS_PATH, _TASK_PATH, *subject.files)):
        for index, text in enumerate(_texts(tools, subject, path)):
            if line := find_quote(evidence.quote, text):
                # A removed line has no place in the file as it is now.
                return evidence.but(path=path), None if index else line, None
    return evidence, None, f"the quote is not in {given or 'the work under review'}"


def _is_file(path: str | None) -> bool:
    return bool(path) and path not in (PLAN_PATH, CHECKS_PATH, _TASK_PATH)


def _texts(tools: Tools, subject: Subject, path: str | None) -> list[str]:
    if path and _is_file(path) and tools.services.workspace:
        snapshots = dict.fromkeys((subject.snapshot, subject.before) if subject.diff else (subject.snapshot,))
        return [tools.workspace.text(snapshot, path) or "" for snapshot in snapshots]
    task = "\n".join((subject.goal, *(requirement.text for requirement in subject.requirements)))
    return [{PLAN_PATH: subject.plan, CHECKS_PATH: subject.checks, _TASK_PATH: task}.get(path or "", "")]


def _see(tools: Tools, subject: Subject, claim: Claim, line: int | None, seen: Seen, need: Need) -> Seen:
    command = claim.evidence.command or ""
    places = partial(_places, tools, subject, claim.evidence.path, line)

    def reproduce(purpose: str, snapshot: SnapshotId) -> CommandResult:
        seconds = tools.run.task.budget.reproduction_seconds
        return tools.shell(purpose, snapshot, [command], seconds=seconds)[0]

    match need:
        case "result":
            return seen.but(result=reproduce("reproduction", subject.snapshot))
        case "control":
            output = seen.result.output if seen.result else ""
            return seen.but(
                control=reproduce("control", _without_the_code(tools, subject, claim.evidence, output))
            )
        case "on_base":
            return seen.but(on_base=reproduce("reproduction on the base", BASE))
        case "soundness" | "expectation" if not tools.has("verifier"):
            return seen.but(verdict="no verifier")
        case "coherence" if not tools.has("verifier"):
            return seen.but(coherence="no verifier")
        case "soundness":
            return seen.but(verdict=verifier.soundness(tools, subject, claim, places()))
        case "expectation":
            return seen.but(verdict=verifier.expectation(tools, subject, command, places()))
        case "coherence":
            return seen.but(coherence=verifier.coherence(tools, subject, claim, places()))
        case _:
            assert_never(need)


def _places(tools: Tools, subject: Subject, path: str | None, line: int | None) -> Sequence[Locator]:
    if not (path and line and _is_file(path)):
        return subject.sources
    in_diff_whole = subject.diff and not tools.workspace.text(subject.before, path)
    return subject.sources if in_diff_whole else [excerpts.around(path, line, 30), *subject.sources]


def _without_the_code(tools: Tools, subject: Subject, evidence: Evidence, output: str) -> SnapshotId:
    """A command that fails alike on this snapshot never depended on the code under test."""
    workspace, snapshot = tools.workspace, subject.snapshot
    files = workspace.files(snapshot)
    words = set(re.findall(r"\w+", evidence.command or ""))
    mentioned = [path for path in files if PurePosixPath(path).stem in words][:20]
    in_output = [place.path for place in excerpts.places_in_output(output, files)]
    for path in dict.fromkeys((*subject.files, evidence.path or "", *in_output, *mentioned)):
        if workspace.text(snapshot, path) and not is_dependency_file(path):
            with suppress(EditRefused):  # A link, say. The other files still tell whether the code matters.
                snapshot = workspace.edit(snapshot, [Delete(tool="delete", path=path)])
    return snapshot
