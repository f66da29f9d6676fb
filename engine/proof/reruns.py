"""Running failed tests again, to learn whether they fail every time, and whose doing it is if not."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from engine.core.code.comparison import Results, by_command
from engine.core.proof.observations import Steadiness
from engine.core.proof.reach import Place
from engine.core.snapshot import BASE, SnapshotId
from engine.proof.suite import Suite

RERUNS = 3
"""Of just the tests that failed. Each starts from a clean copy, so that none inherits another's files."""
FEW = 5
"""When more tests than this fail together, chance is an unlikely cause, and one rerun has to do."""
WHOLE_RERUNS = 3
PATIENT_RERUNS = 8
"""For a test that is known to vary on one side, before it counts as steady on the other."""

Failure = tuple[str, str]
"""A command and one of its tests. Two commands may run one test under different settings."""


class Reruns(NamedTuple):
    varying: set[Failure]
    """They have passed under the conditions that they failed in."""
    failing_alone: set[Failure]
    """They failed every time without the rest of the suite. Any other may be broken by another test."""
    passing_since: set[Failure]
    """They vary, but have failed only in the first run."""


def rerun(suite: Suite, snapshot: SnapshotId, first: Sequence[Results], failed: Collection[str]) -> Reruns:
    # What did not load or never ended would only do so again, and slowly.
    worth_it = [each for each in first if not each.result.timed_out]
    every = {failure for failure in by_command("failed", first) if failure[1] in failed}
    suspects = {
        (each.result.command, name)
        for each in worth_it
        for name, test in each.tests.items()
        if (each.result.command, name) in every and test.loads
    }
    passed, failed_again = set[Failure](), set[Failure]()
    for number in range(1, (RERUNS if len(suspects) <= FEW else 1) + 1):
        if not (undecided := suspects - (passed & failed_again)):
            break
        run = suite.on(snapshot, "rerun", _ids(undecided), rerun=number)
        passed |= undecided & by_command("passed", run)
        failed_again |= undecided & by_command("failed", run)
    varying = passed & failed_again
    for number in range(1, WHOLE_RERUNS + 1):
        if passed != varying:
            varying |= passed & by_command("passed", suite.on(snapshot, "rerun", rerun=number))
    return Reruns(varying, every - passed, varying - failed_again)


def flaky(suite: Suite, snapshot: SnapshotId, first: Sequence[Results], failed: Collection[str]) -> set[str]:
    """Those of the failed tests that fail steadily under no command."""
    varying = rerun(suite, snapshot, first, failed).varying
    return _ids(varying) - _ids(by_command("failed", first) - varying)


def steadiness(suite: Suite, varying: set[Failure]) -> dict[Failure, Steadiness]:
    """For tests that passed on the base and vary on the change: whether they vary on the base too."""
    passed, failed = set[Failure](), set[Failure]()
    for number in range(1, PATIENT_RERUNS + 1):
        if undecided := varying - (passed & failed):
            run = suite.on(BASE, "rerun", _ids(undecided), rerun=number)
            passed |= undecided & by_command("passed", run)
            failed |= undecided & by_command("failed", run)
    # Failing every time alone only shows that a test needs another one. It may also fail only in company.
    on_base = passed & failed
    for number in range(1, WHOLE_RERUNS + 1):
        if varying - on_base:
            on_base |= varying & by_command("failed", suite.on(BASE, "rerun", rerun=number))
    return {failure: "varies_on_base" if failure in on_base else "varies_on_change" for failure in varying}


def ever_passing(suite: Suite, snapshot: SnapshotId, failures: set[Failure]) -> set[Failure]:
    """For tests that vary on the base, and have so far failed every time on the change."""
    passed = set[Failure]()
    for number in range(RERUNS + 1, RERUNS + PATIENT_RERUNS + 1):
        if undecided := failures - passed:
            run = suite.on(snapshot, "rerun", _ids(undecided), rerun=number)
            passed |= undecided & by_command("passed", run)
    return passed


def upset_by_watching(
    suite: Suite, snapshot: SnapshotId, failures: set[Failure], watch: Sequence[Place]
) -> set[Failure]:
    """Those that fail whenever reach is recorded, as a test of a function's bytecode would."""
    for number in (1, 2):
        if failures and watch:
            run = suite.on(snapshot, "rerun", _ids(failures), watch=watch, rerun=number)
            failures = failures & by_command("failed", run)
    return failures if watch else set()


def with_unstable_ids(suite: Suite, tests: Collection[str]) -> set[str]:
    """Those that another run of the base does not have, as when the time is part of an id."""
    narrow = suite.on(BASE, "rerun", tests, rerun=1) if tests else []
    absent = {name for name in tests if not any(each.get(name) for each in narrow)}
    # A subtest's parent has run. Any other test may be absent only because the run was narrowed.
    if all(any(each.is_subtest(name) for each in narrow) for name in absent):
        return absent
    whole = suite.on(BASE, "rerun", rerun=1)
    return {name for name in absent if not any(each.get(name) for each in whole)}


def _ids(failures: Collection[Failure]) -> set[str]:
    return {name for _, name in failures}
