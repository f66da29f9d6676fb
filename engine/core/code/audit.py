"""Holding a verification and its proof against the journal. A state's word counts for nothing here."""

from collections import Counter

from engine.core.code.comparison import Results, by_command, having, is_named, pairs, settled
from engine.core.code.proof import Proof, RequirementProof
from engine.core.code.run import CodeRun
from engine.core.code.verification import Verification
from engine.core.events import CommandsRan, ModelReplied
from engine.core.kind import require
from engine.core.run import Run
from engine.core.snapshot import BASE, SnapshotId


def audit_checks(run: Run, verification: Verification) -> None:
    require(verification.snapshot == run.snapshot, "a verification is of the snapshot in hand")
    results = [result for ran in _ran_on(run, run.snapshot) for result in ran.results]
    journaled = all(check.result in results for check in verification.checks)
    require(journaled, "a check counts only with its result on this snapshot in the journal")


def audit_proof(run: CodeRun, proof: Proof) -> None:
    """Of a verification that has passed."""
    base, head = (_verify_on(run, snapshot) for snapshot in (BASE, run.snapshot))
    unfinished = {results.result.command for results in head if results.flaw}
    unfinished -= {*run.task.known_failures, *proof.flaky}
    require(run.dismissed or not unfinished, "an unfinished report is no pass")
    seen = {snapshot: _results_on(run, snapshot) for snapshot in {BASE, proof.before, run.snapshot}}
    excused = (*run.task.known_failures, *run.plan.excused)
    require(all(is_named(excused, name) for name in proof.preexisting), "only an excused test stays red")
    differing = {name for snapshot in (BASE, run.snapshot) for name in _differing(seen[snapshot])}
    again = [Results.of(ran) for ran in _whole_runs(run, BASE)]
    differing |= {then.id for other in again for then, now in pairs(base, other) if not now}
    differing |= {name for name in proof.flaky if _is_a_missing_subtest(name, seen[BASE])}
    require(differing.issuperset(proof.flaky), "a flaky test has differed between runs of one snapshot")
    confirmed = run.dismissed or any(change.allowed_by for change in proof.changed_tests)
    require(confirmed or not proof.retired, "a test is retired only by a confirmed change, or by the user")
    lost = having("failed", head) | {
        then.id
        for then, now in pairs(base, head)
        if then.outcome == "passed" and not (now and now.outcome == "passed")
    }
    accounted_for = lost <= {*proof.preexisting, *proof.flaky, *proof.retired}
    require(accounted_for, "no test that passed before is broken or gone, and none fails unexcused")
    for each in proof.requirements:
        holds = _holds(run, seen, proof, each)
        require(holds, f"{each.id} is {each.status} only with its proof in the journal")


def _holds(
    run: CodeRun, seen: dict[SnapshotId, list[Results]], proof: Proof, claimed: RequirementProof
) -> bool:
    def outcomes(name: str, *snapshots: SnapshotId) -> set[str | None]:
        every = (each for snapshot in snapshots for each in seen[snapshot])
        return {each.outcome(name) for each in every if each.result.command in (*run.task.verify, name)}

    def before(name: str) -> set[str | None]:
        return outcomes(name, proof.before, BASE)

    passing = bool(claimed.witnesses) and all(
        "passed" in outcomes(name, run.snapshot) and name not in proof.flaky for name in claimed.witnesses
    )
    if claimed.kind != run.plan.obligation(claimed.id).kind:
        return False
    match claimed.status, claimed.kind:
        case "proved", "change":
            return passing and all("failed" in before(name) for name in claimed.witnesses)
        case "kept", "keep":
            return passing and all("passed" in before(name) for name in claimed.witnesses)
        case "read", "text":
            return any(isinstance(recorded, ModelReplied) for recorded in run.journal.values())
        case "waived", _:
            return claimed.id in run.waived
    return claimed.status == "unproved"


def _ran_on(run: Run, snapshot: SnapshotId) -> list[CommandsRan]:
    recorded = (run.tested | run.journal).values()
    return [each for each in recorded if isinstance(each, CommandsRan) and each.snapshot == snapshot]


def _results_on(run: Run, snapshot: SnapshotId) -> list[Results]:
    return [results for ran in _ran_on(run, snapshot) if ran.reports for results in Results.of(ran)]


def _whole_runs(run: Run, snapshot: SnapshotId) -> list[CommandsRan]:
    whole = (ran for ran in _ran_on(run, snapshot) if ran.whole)
    return [ran for ran in whole if tuple(each.command for each in ran.results) == run.task.verify]


def _verify_on(run: Run, snapshot: SnapshotId) -> list[Results]:
    found = _whole_runs(run, snapshot)
    require(found, "a proof needs `verify` on the base and on the snapshot in the journal")
    return settled([Results.of(ran) for ran in found])


def _is_a_missing_subtest(name: str, results: list[Results]) -> bool:
    """Whether some run had its parent and not it, as when a random number is part of its id."""
    return any(each.is_subtest(name) and not each.get(name) for each in results)


def _differing(results: list[Results]) -> set[str]:
    tests = {name for _, name in by_command("passed", results) & by_command("failed", results)}
    endings = {(each.result.command, each.mishap) for each in results}
    return tests | {command for command, count in Counter(name for name, _ in endings).items() if count > 1}
