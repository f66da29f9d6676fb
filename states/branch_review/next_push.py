"""Going on from the review of a branch's previous push: what need not be read, and what must run again."""

from collections.abc import Callable, Collection

from engine.core.branch_review.run import ReviewRun
from engine.core.code.verification import Verification
from engine.core.frozen import digest
from engine.core.previous_review import PreviousReview
from engine.core.probe.claim import Claim
from engine.core.probe.failures import steady
from engine.core.probe.ledger import Finding, Status
from engine.core.probe.reuse import Reading, Recheck, ReusedReview
from engine.core.probe.subject import Subject
from engine.core.proof.faults import ChangedBehaviour
from engine.core.proof.questions import IsBehaviourAskedFor, Question, Ruling, Rulings
from states.probe import parts
from states.probe.carried_over import CarriedOver
from states.probe.evidence import examine
from states.prompts import wording
from states.tools import Tools

Judge = Callable[[Rulings], Verification | Question]


def _reading_of(tools: Tools[ReviewRun], subject: Subject) -> Reading:
    workspace = tools.workspace
    diffs = {
        path: digest(workspace.diff(subject.before, subject.snapshot, paths=[path], context=0))
        for path in workspace.changed(subject.before, subject.snapshot)
    }
    return Reading(reader=_reader(tools), diffs=diffs)


def _reader(tools: Tools[ReviewRun]) -> str:
    profiles = (tools.services.model.profile("critic"), tools.services.model.profile("verifier"))
    return digest(wording(), *(each and each.model for each in profiles))


def _previous(tools: Tools[ReviewRun]) -> PreviousReview | None:
    """Only the worker knows which models it has, so they are compared here."""
    previous = tools.run.previous_review
    return previous if previous and previous.reading.reader == _reader(tools) else None


def with_earlier_rulings(tools: Tools[ReviewRun], judge: Judge) -> Judge:
    """The judge, who no longer asks about a change of behaviour that was found to be intended."""
    known: dict[Question, Ruling] = {}

    def judged(rulings: Rulings) -> Verification | Question:
        while isinstance(outcome := judge({**known, **rulings}), IsBehaviourAskedFor):
            if not _was_intended(tools, outcome.behaviour):
                break
            known[outcome] = Ruling("yes")
        return outcome

    return judged


def _was_intended(tools: Tools[ReviewRun], behaviour: ChangedBehaviour) -> bool:
    """It is the same change if the same old tests fail with the same error."""
    previous = _previous(tools)
    still_holds = previous and previous.same_base and not tools.run.has_answer
    intended = previous.intended_behaviour if previous and still_holds else ()
    return any(
        (each.tests, steady(each.error)) == (behaviour.tests, steady(behaviour.error)) for each in intended
    )


def carry_over(tools: Tools[ReviewRun], subject: Subject) -> CarriedOver:
    reading = _reading_of(tools, subject)
    if not (previous := _previous(tools)):
        return CarriedOver(reading=reading)
    skipped = parts.not_read(tools, subject)
    readable = [path for path in reading.diffs if path not in skipped]
    # The previous review read no file against an answer that the user has given to this one.
    unchanged = [] if tools.run.has_answer else _unchanged(previous, reading, readable)
    findings, unconfirmed, rechecks = [], [], []
    for earlier in previous.findings:
        path = earlier.evidence.path
        same_ground = path in unchanged or bool(unchanged and reading == previous.reading)
        is_reproduced = bool(earlier.result and not earlier.result.passed)
        if not is_reproduced and path in readable and not same_ground:
            continue  # The critic reads that file again, and raises the claim anew if it still holds.
        now = None
        if not (is_reproduced and _passes_now(tools, subject, earlier)):
            now = examine(tools, subject, _claim_of(earlier), earlier if same_ground else None)
            findings.append(now := now.but(raised_in=earlier.raised_in or previous.run_id))
        if is_reproduced and _is_confirmed(earlier) and not (now and now.dismissed):
            rechecks.append(recheck := _recheck(earlier, now))
            if now and recheck.outcome == "not_confirmed":
                unconfirmed.append(now)
    doubted = {finding.evidence.path for finding in unconfirmed}
    files = tuple(path for path in unchanged if path not in doubted)
    behaviour = tools.run.proof.changed_behaviour if tools.run.proof else ()
    rulings = sum(bool(each.asked_for) and _was_intended(tools, each) for each in behaviour)
    return CarriedOver(
        tuple(findings),
        tuple(unconfirmed),
        ReusedReview(run_id=previous.run_id, files=files, rechecks=tuple(rechecks), rulings=rulings),
        leaves_nothing_to_read=bool(files) and len(files) == len(readable) and not unconfirmed,
        reading=reading,
    )


def _unchanged(previous: PreviousReview, reading: Reading, readable: Collection[str]) -> list[str]:
    """The files whose reading still holds.

    None does if the code around them has changed in a way that no diff would show to the critic: through a
    rebase, or because a file has gone back to what it is on the base.
    """
    then = previous.reading.diffs
    if not previous.same_base or then.keys() - reading.diffs.keys():
        return []
    unchanged = [path for path in readable if then.get(path) == reading.diffs[path]]
    # A new requirement that comes with no new code can only be about the code that was there.
    return [] if previous.has_new_requirements and len(unchanged) == len(readable) else unchanged


def _passes_now(tools: Tools[ReviewRun], subject: Subject, earlier: Finding) -> bool:
    return tools.reproduce("reproduction", subject.snapshot, earlier.evidence.command or "").passed


def _claim_of(finding: Finding) -> Claim:
    return Claim(**{name: getattr(finding, name) for name in Claim.model_fields})


def _is_confirmed(finding: Finding) -> bool:
    return finding.status is Status.ISSUE or finding.label == "minor"


def _recheck(earlier: Finding, now: Finding | None) -> Recheck:
    """`now` is None if the reproduction passes."""
    mended = Recheck(
        id=earlier.fingerprint, claim=earlier.claim, path=earlier.evidence.path, outcome="mended"
    )
    if now is None:
        return mended
    if _is_confirmed(now) or now.label == "pre-existing":
        return mended.but(id=now.fingerprint, outcome="still_there")
    return mended.but(outcome="intended" if now.status is Status.FALSE_ALARM else "not_confirmed")
