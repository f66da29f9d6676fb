"""What each step of a review cost, and which claims it raised or set aside, as its log shows."""

import re
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum

from benchmarks.evaluation.lab import Row
from engine.core.code.proof import Proof
from engine.core.events import LedgerRecorded, ModelReplied, Verified
from engine.core.probe.ledger import Finding, Status
from engine.core.probe.reproduction import flaw
from engine.core.run import Run
from engine.store.runs import Store
from states.prompts import fence


class Step(StrEnum):
    SENSORS = "The engine's own tests and sensors"
    RULINGS = "Rulings on changed tests"
    FIRST_REQUEST = "The critic's first request"
    FURTHER_ROUNDS = "The critic's further rounds"
    HINTS = "… hints from mutants and coverage"
    USES = "… uses of what changed"
    REPRODUCTIONS = "Running the reproductions"
    SECOND_LOOK = "The second look at suspicions"
    VERIFIER = "The verifier's verdict"
    THRESHOLD = "The threshold for minor faults"


_PASSAGES = {
    Step.HINTS: re.compile(r"^(?:No test runs these|A test runs) .*\n", re.MULTILINE),
    Step.USES: re.compile(r"^# Uses of what changed\n.*?(?=^# )", re.MULTILINE | re.DOTALL),
}
"""Parts of the critic's prompt. Their tokens and their problems also count for the round that they are in."""


def worded(finding: Finding) -> str:
    """The accusation as the grader reads it."""
    command = finding.evidence.command
    return f"{finding.claim}\n{fence(command)}" if command else finding.claim


def account_of(run: Run, store: Store) -> Row:
    calls, tokens = Counter[Step](), Counter[Step]()
    for step, call in _calls(run, store):
        calls[step] += 1
        tokens[step] += call.reply.usage.tokens
        if call.role == "critic":
            prompt = "".join(store.blobs(run.id).get(blob).decode() for _, blob in call.prompt)
            for part, pattern in _PASSAGES.items():
                share = sum(map(len, pattern.findall(prompt))) / len(prompt)
                tokens[part] += round(share * call.reply.usage.prompt_tokens)

    problems = [issue.finding for issue in run.issues]
    critic = Step.FURTHER_ROUNDS if calls[Step.FURTHER_ROUNDS] else Step.FIRST_REQUEST
    raised = [(step, worded(each)) for each in problems for step in _raised_by(run, each, critic)]
    looked_at_again = {finding.regrades for finding in run.findings}
    dropped = [
        (_dropped_by(finding), worded(finding))
        for finding in run.findings
        if (finding.mark == "issue" or finding.regrades)
        and finding.status is not Status.ISSUE
        and finding.id not in looked_at_again
    ]
    return {"step_calls": calls, "step_tokens": tokens, "raised": raised, "dropped": dropped}


def _calls(run: Run, store: Store) -> Iterator[tuple[Step, ModelReplied]]:
    tested = criticized = False
    for event in (entry.event for entry in store.entries(run.id)):
        tested |= isinstance(event, Verified)
        criticized |= isinstance(event, LedgerRecorded)
        if not isinstance(event, ModelReplied):
            continue
        if not tested:
            yield Step.RULINGS, event
        elif event.role == "verifier":
            yield Step.VERIFIER, event
        elif criticized:
            yield Step.SECOND_LOOK, event
        elif any(speaker == "assistant" for speaker, _ in event.prompt):
            yield Step.FURTHER_ROUNDS, event
        else:
            yield Step.FIRST_REQUEST, event


def _raised_by(run: Run, problem: Finding, critic: Step) -> Iterator[Step]:
    if problem.basis == "detector":
        yield Step.RULINGS if problem.fault and problem.fault.kind == "unasked_behaviour" else Step.SENSORS
        return
    yield Step.SECOND_LOOK if problem.regrades else critic
    proof = run.proof or Proof()
    hinted = {(each.path, each.line) for each in proof.unnoticed}
    hinted |= {(each.path, each.line) for each in proof.unreached}
    if (problem.evidence.path, problem.line) in hinted:
        yield Step.HINTS
    changed = [change for ledger in run.ledgers for part in ledger.shown for change in part.changes]
    if problem.line and all(change.path != problem.evidence.path for change in changed):
        yield Step.USES


def _dropped_by(finding: Finding) -> Step:
    if finding.mark != "issue":
        return Step.SECOND_LOOK
    if finding.label == "minor":
        return Step.THRESHOLD
    now, before = finding.result, finding.on_base
    reproduced = now and not now.passed and ((before and before.passed) or not flaw(now))
    return Step.VERIFIER if reproduced else Step.REPRODUCTIONS
