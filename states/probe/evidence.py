"""Checking a claim's evidence: the engine looks for whatever the grading table asks for next."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any, assert_never

from engine.core.code.plan import Locator
from engine.core.frozen import digest
from engine.core.probe.claim import CHECKS_PATH, PLAN_PATH, TASK_PATH, Claim, Evidence, evidence_id
from engine.core.probe.closure import bind
from engine.core.probe.failures import steady
from engine.core.probe.grading import Grade, Need, Seen, grade
from engine.core.probe.ledger import Finding, Gate, Status
from engine.core.probe.quotes import find_quote, whole_lines
from engine.core.probe.subject import Subject
from engine.core.snapshot import BASE, CommandResult
from engine.proof.reproductions import runs_the_change
from states import excerpts
from states.probe import parts
from states.probe.failing_checks import FaultClaim
from states.probe.naming import named
from states.probe.roles import verifier
from states.tools import Tools

_QUESTIONS = ("soundness", "expectation", "coherence")
_NOT_YET_CONFIRMED = Grade(Status.SUSPICION, "The verifier has not been asked.")


def examine(tools: Tools, subject: Subject, claim: Claim, earlier: Finding | None = None) -> Finding:
    """The claim, graded. It has no id yet.

    `earlier` is how the same claim was graded on the same file. The verifier is then asked only if the
    claim's command now gives something else.
    """
    if not subject.runnable:
        claim = claim.but(evidence=claim.evidence.but(command=None))
    evidence, line, unlocated = _locate(tools, subject, claim.evidence)
    claim = claim.but(evidence=evidence)
    seen = Seen(unlocated=unlocated, in_review=subject.in_review)
    content = _content_id(tools, subject, evidence)

    def graded_as(outcome: Grade) -> Finding:
        finding = _finding(claim, subject, outcome, line=line, result=seen.result, subject_id=content)
        return named(tools, subject, finding.but(on_base=seen.on_base))

    outcome = _settled(tools, claim, content) or grade(claim, subject.gate, seen)
    while not isinstance(outcome, Grade):
        # A finding's id is known once its command has run. No model is asked about a dismissed one.
        if outcome in _QUESTIONS and (so_far := graded_as(_NOT_YET_CONFIRMED)).dismissed:
            return so_far
        if outcome in _QUESTIONS and earlier and not earlier.dismissed and _ran_alike(seen, earlier):
            return graded_as(Grade(earlier.status, earlier.reason, earlier.basis, earlier.label))
        seen = _see(tools, subject, claim, line, seen, outcome)
        outcome = grade(claim, subject.gate, seen)
    if outcome.status is Status.ISSUE and not seen.needs_the_user:
        claim = claim.but(question=None)
    return graded_as(outcome)


def _ran_alike(seen: Seen, earlier: Finding) -> bool:
    def ending(result: CommandResult | None) -> object:
        return result and (result.exit_code, result.timed_out, steady(result.output))

    return (ending(seen.result), ending(seen.on_base)) == (ending(earlier.result), ending(earlier.on_base))


def detected(tools: Tools, subject: Subject, claim: Claim) -> Finding:
    """A claim from one of the engine's own sensors, whose evidence the engine has seen already."""
    outcome = grade(claim, subject.gate, Seen(unlocated=None, detected=True))
    assert isinstance(outcome, Grade)
    fault, result = (claim.fault, claim.result) if isinstance(claim, FaultClaim) else (None, None)
    if claim.defect_class == "regression":
        outcome = outcome._replace(label="regression")
    elif fault and fault.kind in ("new_test_fails", "still_fails"):
        outcome = outcome._replace(label="unmet")
    line = fault.line if fault else None
    return named(tools, subject, _finding(claim, subject, outcome, line=line, result=result, subject_id=""))


def _finding(
    claim: Claim,
    subject: Subject,
    outcome: Grade,
    *,
    line: int | None,
    result: CommandResult | None,
    subject_id: str,
) -> Finding:
    action = bind(claim, subject.gate, outcome.basis) if outcome.status is Status.ISSUE else None
    fields: dict[str, Any] = dict(claim) | outcome._asdict() | {"result": result}
    return Finding(**fields, id="", action=action, line=line, subject=subject_id)


def _settled(tools: Tools, claim: Claim, content: str) -> Grade | None:
    for earlier in tools.run.settled:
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
    cited = re.findall(r"R\d+", (evidence.requirement or "").upper())
    evidence = evidence.but(requirement=cited[0] if cited else None)
    if cited and cited[0] not in (requirement.id for requirement in subject.requirements):
        return evidence, None, f"there is no requirement {cited[0]}"
    given = re.sub(r"^\./|:\d+(-\d+)?$", "", (evidence.path or "").strip())
    if not evidence.quote:  # What is left out cannot be quoted. Its requirement locates it.
        return (
            evidence.but(path=given or None),
            None,
            None if cited else "there is neither a quote nor a requirement",
        )
    # A real quote under the wrong name is still a real quote.
    for path in dict.fromkeys((given, PLAN_PATH, CHECKS_PATH, TASK_PATH, *subject.files)):
        for index, text in enumerate(_texts(tools, subject, path)):
            if line := find_quote(evidence.quote, text):
                # A review's finding is named by its quote, and must keep that name on the next push.
                quote = whole_lines(evidence.quote, text, line) if subject.in_review else evidence.quote
                # A removed line has no place in the file as it is now.
                return evidence.but(path=path, quote=quote), None if index else line, None
    return evidence, None, f"the quote is not in {given or 'the work under review'}"


def _is_file(path: str | None) -> bool:
    return bool(path) and path not in (PLAN_PATH, CHECKS_PATH, TASK_PATH)


def _texts(tools: Tools, subject: Subject, path: str | None) -> list[str]:
    if path and _is_file(path) and tools.services.workspace:
        snapshots = dict.fromkeys((subject.snapshot, subject.before) if subject.diff else (subject.snapshot,))
        return [tools.workspace.text(snapshot, path) or "" for snapshot in snapshots]
    task = "\n".join((subject.goal, *(requirement.text for requirement in subject.requirements)))
    return [{PLAN_PATH: subject.plan, CHECKS_PATH: subject.checks, TASK_PATH: task}.get(path or "", "")]


def _see(tools: Tools, subject: Subject, claim: Claim, line: int | None, seen: Seen, need: Need) -> Seen:
    command, subject = claim.evidence.command or "", parts.about(tools, subject, claim.evidence.path)
    places = partial(_places, tools, subject, claim.evidence.path, line)

    match need:
        case "result":
            return seen.but(result=tools.reproduce("reproduction", subject.snapshot, command))
        case "reach":
            return seen.but(
                ran_the_change=runs_the_change(tools, subject.snapshot, command, claim.evidence.path)
            )
        case "control":
            bare = tools.workspace.open(subject.snapshot).with_files(dict.fromkeys(subject.files))
            return seen.but(control=tools.reproduce("control", bare, command))
        case "on_base":
            return seen.but(on_base=tools.reproduce("reproduction on the base", BASE, command))
        case "soundness" | "expectation" if not tools.has("verifier"):
            return seen.but(verdict="no verifier")
        case "coherence" if not tools.has("verifier"):
            return seen.but(coherence="no verifier")
        case "soundness":
            return seen.but(verdict=verifier.soundness(tools, subject, claim, places()))
        case "expectation":
            verdict, hold = verifier.expectation(tools, subject, command, places(), seen.result, seen.on_base)
            return seen.but(verdict=verdict, hold=hold)
        case "coherence":
            return seen.but(coherence=verifier.coherence(tools, subject, claim, places()))
        case _:
            assert_never(need)


def _places(tools: Tools, subject: Subject, path: str | None, line: int | None) -> Sequence[Locator]:
    if not (path and line and _is_file(path)):
        return subject.sources
    in_diff_whole = subject.diff and not tools.workspace.text(subject.before, path)
    return subject.sources if in_diff_whole else [excerpts.around(path, line, 30), *subject.sources]
