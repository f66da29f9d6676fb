"""Gathering what a change has achieved: the tests that fail on the old code and pass on the new."""

from collections.abc import Collection, Sequence
from itertools import islice

from engine.core.code.comparison import Results, having
from engine.core.code.results import Test
from engine.core.proof.fates import Fate, fate_of
from engine.core.proof.grouping import is_same_error
from engine.core.proof.observations import ids_of
from engine.core.proof.requirements import Showing
from engine.core.proof.witnesses import Candidate
from engine.core.snapshot import BASE, SnapshotId
from engine.proof.apart import confirmed, outcomes_of
from engine.proof.base_results import run_a_control
from engine.proof.experiments import Experiments
from engine.proof.mutant_runs import mutants_of, place_of
from engine.proof.suite import Suite, narrowed_to
from engine.proof.trial import Trial

MOST_MUTANTS = 8
"""For each requirement, until one of its witnesses notices."""


def showing(trial: Trial) -> Showing:
    suite, seen, before = trial.suite, trial.seen, trial.change.with_old_code()
    passing = _passing(trial)
    was_green = {each.change.id for each in seen.histories if each.change and _passed(each.base)}
    fresh = _fresh(trial, passing, was_green)
    on_old_code = _on_old_code(trial, before, fresh)
    outcomes = outcomes_of(on_old_code, seen.results, fresh)
    sure = confirmed(suite, trial.change, outcomes, seen.results, was_green)
    candidates = {
        name: Candidate(name, outcomes[name].message, is_command=name in suite.commands) for name in sure
    }
    on_old_too = {name for name, test in outcomes.items() if test.outcome == "passed"}
    # A test that has only followed a new name has passed on both sides, as it stood on each.
    changed = {each.test.id for each in seen.histories if fate_of(each) is Fate.CHANGED_BEHAVIOUR}
    followed = {each.test.id for each in seen.histories if each.removed_name}
    as_before = {
        name for name in was_green if any(each.outcome(name) == "passed" for each in trial.base.results)
    }
    on_both = (as_before - (changed | sure) | as_before & followed | on_old_too) & passing.keys()
    return Showing(
        reach=seen.reach,
        candidates=candidates,
        passing_on_both=on_both,
        passing_on_old_code=on_old_too - was_green,
        base_ran=not candidates or _base_runs(trial, on_old_code, passing.keys() - fresh),
    )


def with_noticing(trial: Trial, shown: Showing, offered: Collection[str]) -> Showing:
    """Makes changed lines of the old code wrong, until one of the offered witnesses notices."""
    reach = shown.reach
    tests = {name for name in offered if shown.standing(name) not in ("command", "runs_no_change")}
    if not tests or not shown.base_ran or any(shown.candidates[name].notices for name in tests):
        return shown
    old_code = [each.place for each in reach.places if each.kind == "old code"]
    places = {place for place in old_code if reach.is_open(place) or reach.tests[place] & tests}
    experiments = Experiments(trial.suite, trial.change, trial.seen.results)
    for mutant in islice(
        (each for each in mutants_of(trial.change) if place_of(each) in places), MOST_MUTANTS
    ):
        if noticing := experiments.noticing({mutant.path: mutant.text}, "mutant", tests, all_of_them=True):
            noticed = {name: shown.candidates[name]._replace(notices=True) for name in noticing}
            return shown._replace(candidates={**shown.candidates, **noticed})
    return shown


def passing_on(suite: Suite, snapshot: SnapshotId, tests: Collection[str]) -> set[str]:
    return having("passed", suite.on(snapshot, "tests on earlier work", tests)).intersection(tests)


def _passing(trial: Trial) -> dict[str, Test]:
    """The tests that pass on the change, under every command that has them, and are not known to vary."""
    results = trial.seen.results
    left_out = {
        *having("failed", results),
        *ids_of(h for h in trial.seen.histories if fate_of(h) is Fate.FLAKY),
    }
    tests = (test for each in results for test in each.tests.values())
    return {test.id: test for test in tests if test.outcome == "passed" and test.id not in left_out}


def _fresh(trial: Trial, passing: dict[str, Test], was_green: set[str]) -> set[str]:
    """The passing tests that the old code may fail: those that are new, were red, or demand more now."""
    change, reach = trial.change, trial.seen.reach
    shared = set(change.test_files) - {test.file for test in passing.values()}
    not_green = {each.change.id for each in trial.seen.histories if each.change and not _passed(each.base)}
    demanding = {
        name for name, test in passing.items() if change.touches(test) or (shared and name in was_green)
    }
    return (not_green | {name for name in demanding if reach.may_reach(name) or name not in was_green}) & (
        passing.keys()
    )


def _on_old_code(trial: Trial, before: SnapshotId, fresh: set[str]) -> Sequence[Results]:
    if before == BASE:
        return trial.base.results
    if not fresh or before == trial.change.head:
        return trial.seen.results
    return trial.suite.on(before, "tests on the base", narrowed_to(trial.change.touched_tests, fresh))


def _base_runs(trial: Trial, on_old_code: Sequence[Results], left_alone: Collection[str]) -> bool:
    """If no test has passed on the old code so far, one that the change leaves alone is tried there."""
    seen = [*trial.base.results, *on_old_code]
    if left_alone and not trial.base.is_whole and not having("passed", seen):
        seen += run_a_control(trial.suite, trial.change, left_alone)
    return _could_run(seen)


def _could_run(on_old_code: Sequence[Results]) -> bool:
    """False if no test passes there, and all fail in the same way, as when a server refuses to start."""
    tests = [test for each in on_old_code if each.counted for test in each.tests.values()]
    errors = {test.id: test.message for test in tests if test.outcome == "failed"}
    if any(test.outcome == "passed" for test in tests) or len(errors) == 1:
        return True
    if not errors:
        return not any(each.flaw for each in on_old_code)
    first = next(iter(errors.values()))
    return not all(is_same_error(first, error) for error in errors.values())


def _passed(test: Test | None) -> bool:
    return bool(test and test.outcome == "passed")
