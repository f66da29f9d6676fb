"""Checking that a test's result comes from the code, and not from the tests that ran before it.

A witness must fail on the old code and pass on the new. But one failing test can leave a mess that fails the
next, and a test can pass only because another has prepared something. So the witnesses are run again, apart
from the rest of the suite.
"""

from collections.abc import Collection, Sequence

from engine.core.code.comparison import NeverRan, Results, having
from engine.core.code.results import Test
from engine.core.snapshot import SnapshotId
from engine.proof.change import Change
from engine.proof.first_round import Selection, touched_selection
from engine.proof.suite import Suite, is_among

_SPLITS = 6
"""How often the tests that fail on the old code are halved, to find one that breaks the others."""


def outcomes_of(
    run: Sequence[Results], on_change: Sequence[Results], tests: Collection[str]
) -> dict[str, Test]:
    outcomes: dict[str, Test] = {}
    for then, now in zip(run, on_change, strict=False):
        for name in now.tests.keys() & tests:
            if seen := then.get(name):
                outcomes[name] = outcomes.get(name, seen).joined(seen)
    return outcomes


def confirmed(
    suite: Suite,
    change: Change,
    on_old_code: dict[str, Test],
    on_change: Sequence[Results],
    was_green: set[str],
) -> set[str]:
    """The tests that still fail on the old code, and pass on the new, without the rest of the suite."""
    failing = {name: test for name, test in on_old_code.items() if test.outcome == "failed"}
    touched = {name for each in on_change for name in each.tests if is_among(change.touched_tests, name)}

    def alone(tests: set[str]) -> Selection:
        """If these are the touched tests, the first round of mutants can use the same run."""
        return touched_selection(change) if tests == touched else Selection(tests)

    if tests := failing.keys() - set(suite.commands):
        only, watch = alone(tests)
        suite.soon_on(change.head, only, watch=watch)
    still_failing = _failing_apart(suite, change.with_old_code(), failing, was_green)
    commands = still_failing & set(suite.commands)
    if still_failing == commands:
        return commands
    only, watch = alone(still_failing - commands)
    run = suite.on(change.head, "witnesses alone", only, watch=watch)
    return commands | (still_failing & having("passed", run))


def _failing_apart(
    suite: Suite, before: SnapshotId, failing: dict[str, Test], was_green: set[str]
) -> set[str]:
    """The tests that fail on the old code by themselves, and not because another test has left a mess.

    The failing tests are run in two separate groups. If all of them fail again, neither group's failures
    come from the other. Otherwise those that did fail again are split once more. A test that cannot even be
    loaded is not run again, since it fails before any other test has run.
    """
    cut_off = {name for name, test in failing.items() if isinstance(test, NeverRan)}
    certain = {name for name, test in failing.items() if not test.loads or name in suite.commands} - cut_off
    doubtful = sorted(failing.keys() - certain, key=lambda name: (name in was_green, name))
    if len(doubtful) <= 1 and not cut_off:
        return set(failing)  # No other test has failed, and so none has stopped halfway.
    for _ in range(_SPLITS):
        new = sum(name not in was_green for name in doubtful)
        middle = new if 0 < new < len(doubtful) else len(doubtful) // 2
        suite.soon_on(before, doubtful[middle:])
        still = [
            name
            for group in filter(None, (doubtful[:middle], doubtful[middle:]))
            for run in [suite.on(before, "tests on the base", group)]
            for name in group
            if any(_is_seen_to_fail(each, name) for each in run)
        ]
        if still == doubtful or len(doubtful := still) <= 1:
            break
    return certain | set(doubtful)


def _is_seen_to_fail(results: Results, name: str) -> bool:
    """A test that the run did not come to counts only if no test could start, as when conftest.py fails."""
    test = results.get(name)
    if isinstance(test, NeverRan):
        return not (results.counted and any(each.loads for each in results.tests.values()))
    return bool(test and test.outcome == "failed")
