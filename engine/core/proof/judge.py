"""Whether a change has broken anything. What it has achieved is for `requirements` to say."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import get_args

from engine.core.code.comparison import NeverRan
from engine.core.code.proof import JudgeChange, Proof
from engine.core.code.verification import Check, Verification
from engine.core.proof import commands, grouping
from engine.core.proof.consent import NEEDS_CONSENT, Consent, consent
from engine.core.proof.fates import Fate, fate_of, with_fate
from engine.core.proof.faults import ChangedBehaviour, FailsDifferently, Fault, FaultKind
from engine.core.proof.observations import History, Observations, ids_of
from engine.core.proof.questions import IsBehaviourAskedFor, Question, Rulings
from engine.core.snapshot import SnapshotId

_ALWAYS_FAULTS: Mapping[Fate, FaultKind] = {
    Fate.REGRESSION: "regression",
    Fate.UNRELIABLE: "unreliable",
    Fate.NEW_AND_FAILS: "new_test_fails",
}
_FAULTS_IN_A_REVIEW: Mapping[Fate, FaultKind] = {
    **_ALWAYS_FAULTS,
    Fate.HIDDEN_FAILURE: "hidden_failure",
    Fate.STOPPED: "test_dropped",
}

Fates = Mapping[History, Fate]


@dataclass(frozen=True)
class Allowances:
    """What the task and the user have allowed a code run."""

    excused: Set[str] = frozenset()
    """Tests and commands that were red on the base, and may stay so."""
    opened: Set[str] = frozenset()
    """The changed test files that `write_scope` lets the run edit."""
    dismissed: Sequence[Fault] = ()


def judge_review(
    snapshot: SnapshotId, seen: Observations, rulings: Rulings | None
) -> Verification | Question:
    """Someone else's change. Its author may edit the tests, but not hide a failure.

    With no model to ask, `rulings` is None, and changed behaviour is shown but fails nothing.
    With one, every change of behaviour is asked about. Only the run's budget limits that, by blocking it.
    """
    if failed_build := _failed_build(snapshot, seen):
        return failed_build
    fates = {history: fate_of(history) for history in seen.histories}
    faults = list(_faults(seen, fates, _FAULTS_IN_A_REVIEW))
    behaviour = list(grouping.changed_behaviour(with_fate(fates, Fate.CHANGED_BEHAVIOUR), seen.suspects))
    for index, each in enumerate(behaviour if rulings is not None else ()):
        if not (rulings and (ruling := rulings.get(IsBehaviourAskedFor(each)))):
            return IsBehaviourAskedFor(each)
        behaviour[index] = each.but(asked_for={"yes": True, "no": False}.get(ruling.verdict))
        if ruling.verdict == "no":
            faults.append(_unasked(each, ruling.reason))
    proof = Proof(
        preexisting=_current_ids(with_fate(fates, Fate.RED_ON_BOTH)),
        retired=ids_of(with_fate(fates, Fate.DROPPED, Fate.CASE_GONE)),
        changed_tests=tuple(JudgeChange(path=path, allowed_by="author") for path in seen.edited_tests),
        changed_behaviour=tuple(behaviour),
    )
    return _verification(snapshot, seen, fates, proof, faults, forgiven=set(), in_review=True)


def judge_run(
    snapshot: SnapshotId, seen: Observations, allowed: Allowances, rulings: Rulings
) -> Verification | Question:
    """The executor's change. It must turn red tests green, and needs consent to change or drop a test."""
    if failed_build := _failed_build(snapshot, seen):
        return failed_build
    dismissed = {name for fault in allowed.dismissed for name in fault.tests}
    every = {history: fate_of(history) for history in seen.histories}
    waved_through = [history for history in every if history.ids & dismissed]
    fates = {history: fate for history, fate in every.items() if not history.ids & dismissed}
    affected = {history: fate for history, fate in fates.items() if fate in NEEDS_CONSENT}
    renamed = [each for each in with_fate(fates, Fate.PASSES, Fate.RED_ON_BOTH) if len(each.ids) > 1]
    affected |= {each: Fate.DROPPED if each.old_on_new else Fate.CASE_GONE for each in renamed}
    given = consent(seen, affected, allowed.opened, rulings)
    if not isinstance(given, Consent):
        return given

    red = with_fate(fates, Fate.RED_ON_BOTH)
    excused = [history for history in red if history.change and history.change.id in allowed.excused]
    still_red = {history: Fate.RED_ON_BOTH for history in red if history not in excused}
    faults = [
        *_faults(seen, fates, _ALWAYS_FAULTS),
        *_faults(seen, still_red, {Fate.RED_ON_BOTH: "still_fails"}),
        *_without_consent(seen, affected, given, allowed),
    ]
    gone = (each for each in affected if each not in given.refused and not _passes_by_its_old_id(each))
    behaviour = grouping.changed_behaviour(with_fate(fates, Fate.CHANGED_BEHAVIOUR), seen.suspects)
    refused = set(ids_of(given.refused))
    proof = Proof(
        preexisting=_current_ids(excused),
        retired=ids_of((*gone, *waved_through)),
        changed_tests=tuple(given.files.values()),
        changed_behaviour=tuple(each.but(asked_for=refused.isdisjoint(each.tests)) for each in behaviour),
    )
    forgiven = {*allowed.excused, *dismissed}
    verification = _verification(snapshot, seen, fates, proof, faults, forgiven, in_review=False)
    waived = {(fault.kind, fault.command) for fault in allowed.dismissed if _is_about_an_ending(fault)}
    return verification.but(
        faults=[
            f for f in verification.faults if not (_is_about_an_ending(f) and (f.kind, f.command) in waived)
        ]
    )


def _is_about_an_ending(fault: Fault) -> bool:
    """If the user dismisses such a fault, its command must still pass."""
    return fault.kind in ("incomplete_results", "unreliable") and not fault.tests


def _unasked(changed: ChangedBehaviour, reason: str) -> Fault:
    return Fault(
        kind="unasked_behaviour",
        tests=changed.tests,
        path=changed.path,
        line=changed.line,
        command=changed.command,
        output=changed.error,
        reason=reason,
    )


def _failed_build(snapshot: SnapshotId, seen: Observations) -> Verification | None:
    """Then no test has run, and nothing is said about any."""
    if not (stopped := next((each.result for each in seen.results if each.result.stopped_at), None)):
        return None
    fault = _placed(Fault(kind="build_fails", command=stopped.command, output=stopped.output), seen)
    checks = tuple(Check(kind="verify", result=each.result) for each in seen.results)
    return Verification(snapshot=snapshot, checks=checks, faults=(fault,), proof=Proof())


def _verification(
    snapshot: SnapshotId,
    seen: Observations,
    fates: Fates,
    proof: Proof,
    faults: Sequence[Fault],
    forgiven: set[str],
    *,
    in_review: bool,
) -> Verification:
    """Adds what holds for reviews and code runs alike: the commands' exit codes, and what was observed."""
    flaky = ids_of(with_fate(fates, Fate.FLAKY))
    forgiven = {*forgiven, *flaky, *proof.preexisting}
    explained = {fault.command for fault in faults if fault.kind in (*_ALWAYS_FAULTS.values(), "still_fails")}
    checks, faults = [], list(faults)
    for history in seen.commands:
        result = history.change.result
        excused = not result.passed and commands.is_excused(history, forgiven, if_red_on_base=in_review)
        checks.append(Check(kind="verify", result=result, excused=excused))
        unfinished = result.passed and history.change.flaw and result.command not in forgiven
        if unfinished or not (result.passed or excused or result.command in explained):
            faults.append(_placed(commands.fault_of(history), seen))
        if history.replaced_run and result.command not in forgiven:
            if fault := commands.fault_of_a_mishap(history, in_review=in_review):
                faults.append(fault)
            else:
                flaky = (*flaky, result.command)  # Being flaky excuses no failure in the repeat.
        if in_review and excused and history.change.mishap:
            proof = proof.but(preexisting=(*proof.preexisting, result.command))
    reached, unreached, unknown = seen.reach.marked()
    proof = proof.but(
        regressions=ids_of(filter(_was_run, with_fate(fates, Fate.REGRESSION, Fate.UNRELIABLE))),
        flaky=flaky,
        fails_differently=list(_failing_differently(with_fate(fates, Fate.RED_ON_BOTH))),
        skipped=grouping.skipped(test for each in seen.results for test in each.tests.values()),
        uncounted=[each.result.command for each in seen.results if not each.counted],
        reached=reached,
        unreached=unreached,
        reach_unknown=unknown,
    )
    faults.sort(key=lambda fault: (get_args(FaultKind).index(fault.kind), fault.tests == (fault.command,)))
    return Verification(snapshot=snapshot, checks=tuple(checks), faults=tuple(faults), proof=proof)


def _faults(seen: Observations, fates: Fates, kinds: Mapping[Fate, FaultKind]) -> Iterator[Fault]:
    """A test that the run never came to is no fault of its own: its command's fault says why it stopped."""
    for fate, kind in kinds.items():
        having_it = (history for history, its_fate in fates.items() if its_fate is fate)
        yield from grouping.faults(kind, filter(_was_run, having_it), seen.suspects)


def _was_run(history: History) -> bool:
    return not isinstance(history.change, NeverRan)


def _placed(fault: Fault, seen: Observations) -> Fault:
    """For a fault of a whole command."""
    suspect = seen.suspects.get(fault.command or "")
    return fault.but(path=suspect.place.path, line=suspect.place.line) if suspect else fault


def _without_consent(
    seen: Observations, affected: Fates, given: Consent, allowed: Allowances
) -> Iterator[Fault]:
    """One fault for each kind of lost test, and one for each edited file that those do not cover."""
    refused = {history: affected[history] for history in given.refused}
    kinds: dict[Fate, FaultKind] = {
        Fate.HIDDEN_FAILURE: "hidden_failure",
        Fate.CHANGED_BEHAVIOUR: "unasked_behaviour",
        Fate.MENDED_BY_TESTS: "test_changed",
        **dict.fromkeys((Fate.DROPPED, Fate.CASE_GONE, Fate.STOPPED), "test_dropped"),
    }
    reason = next((each.reason for each in given.files.values() if not each.allowed_by), "")
    yield from (fault.but(reason=reason) for fault in _faults(seen, refused, kinds))
    covered = {path for paths in given.refused.values() for path in paths}
    # The user's word on a test holds for the edit that changed it.
    dismissed = {name for fault in allowed.dismissed for name in fault.tests}
    covered |= {each.test.file or "" for each in seen.histories if each.ids & dismissed}
    covered |= {fault.path or "" for fault in allowed.dismissed if not fault.tests}
    for path in seen.edited_tests:
        if not given.files[path].allowed_by and path not in covered:
            yield Fault(kind="test_changed", path=path, reason=reason)


def _failing_differently(red: Iterable[History]) -> Iterator[FailsDifferently]:
    for history in red:
        before, now = history.base, history.change
        if before and now and not grouping.is_same_error(before.message, now.message):
            yield FailsDifferently(test=now.id, before=before.message, now=now.message)


def _passes_by_its_old_id(history: History) -> bool:
    return bool(history.change and history.change.outcome == "passed" and len(history.ids) == 1)


def _current_ids(histories: Iterable[History]) -> tuple[str, ...]:
    return tuple(sorted({each.change.id for each in histories if each.change}))
