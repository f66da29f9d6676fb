"""Gathering all that bears on whether a change has broken anything."""

from dataclasses import dataclass

from engine.core.proof.fates import Fate, with_fate
from engine.core.proof.observations import CommandHistory, Observations, ReachMap
from engine.proof import excuses, histories, mishaps, steadiness, suspects
from engine.proof.base_results import BaseResults, ask_base, soon_ask_base
from engine.proof.baseline import Baseline
from engine.proof.change import Change
from engine.proof.context import RehearsingContext
from engine.proof.experiments import Experiments
from engine.proof.reach import recorded
from engine.proof.rehearsal import rehearse
from engine.proof.suite import Suite


@dataclass(frozen=True)
class Trial:
    """The observations, with the runs that they came from, which later gathering builds on."""

    suite: Suite
    change: Change
    base: BaseResults
    seen: Observations


def try_change(tools: RehearsingContext, baseline: Baseline | None = None) -> Trial:
    """A code run has its `baseline` already. A review asks the base only what it needs to know."""
    suite = Suite(tools, tools.run.task.verify)
    change = Change(tools.workspace, tools.run.task, tools.run.snapshot)
    if not baseline:
        soon_ask_base(suite, change)
    if change.product and change.touched_tests:
        suite.soon_on(change.with_old_code(), change.touched_tests)  # For the witnesses.
    # A review expects to need no whole run of the base, as is the case if the change is green.
    old_files = _old_test_files(change, base_is_whole=bool(baseline))
    histories.soon_run_old_tests(
        suite, change, old_files, all_of_them=bool(baseline) and _may_hide_its_reach(change)
    )
    with tools.rehearsing(lambda ahead: rehearse(ahead, change, baseline.results if baseline else None)):
        first = suite.on(change.head, "verify", watch=change.watched)
    reach = recorded(change, first)
    if baseline:
        base = BaseResults(baseline.results, is_whole=True, mishaps=baseline.mishaps)
    else:
        base = ask_base(suite, change, first, reach)
    sound = [each.result.command for each in base.results if not each.mishap]
    on_change, unlucky = mishaps.get_past(
        suite, change.head, first, watch=change.watched, also_if_failing=sound, prone=base.mishaps
    )
    reach = recorded(change, on_change) if unlucky else reach
    experiments = Experiments(suite, change, on_change)
    # The executor knows what it has just written, so a code run spends no runs on finding the line.
    traced = {} if baseline else suspects.of_commands(experiments, reach, base, on_change)
    if any(each.result.stopped_at for each in on_change):
        stopped = Observations((), tuple(map(CommandHistory, on_change)), suspects=traced)
        return Trial(suite, change, base, stopped)

    every = histories.paired(change, base, on_change)
    may_be_bent = bool(baseline) and not _old_tests_run_the_change(reach, base)
    old_files = _old_test_files(change, base_is_whole=base.is_whole)
    every, on_old_tests = histories.with_old_tests_run(
        suite, change, every, old_files, all_of_them=may_be_bent
    )
    every, varying = excuses.checked(suite, change, reach, every, baseline.flaky if baseline else ())
    every, failing_alone = steadiness.with_steadiness(suite, change, reach, every, on_change, varying)

    excusable = {name for each in with_fate(every, Fate.RED_ON_BOTH, Fate.FLAKY) for name in each.ids}
    excusable |= {name for fault in tools.run.dismissed_faults for name in fault.tests}
    whole_base = base.results if base.is_whole else None
    commands = suite.histories(change.head, on_change, whole_base, excusable, briefly=not baseline)
    commands = mishaps.with_mishaps(suite, commands, unlucky, base.mishaps)
    old_reach = recorded(change, on_old_tests)
    traced = suspects.by_reach(change, every, reach, old_reach) | traced
    if not baseline:
        traced |= suspects.by_experiment(experiments, every, reach, old_reach, failing_alone)
    seen = Observations(
        histories=tuple(every),
        commands=tuple(commands),
        reach=reach,
        suspects=traced,
        edited_tests=tuple(change.edited_tests),
        added_tests=tuple(path for path in change.test_files if path not in change.edited_tests),
        product=tuple(change.product),
    )
    return Trial(suite, change, base, seen)


def _old_test_files(change: Change, *, base_is_whole: bool) -> set[str]:
    """The changed test files whose old version has run on the base, and is to run on the new code too."""
    return change.own_tests("before") if base_is_whole else change.rewritten_tests


def _may_hide_its_reach(change: Change) -> bool:
    """Whether old code or data changes outside any function. `_old_tests_run_the_change` then fails."""
    return change.edits_outside_functions(counting_new_code=False)


def _old_tests_run_the_change(reach: ReachMap, base: BaseResults) -> bool:
    """If they do not, something that the change added to the tests may have put a stand-in in its place."""
    old_tests = {name for each in base.results for name in each.tests}
    is_observed = not any(reach.is_open(each.place) for each in reach.places if each.kind != "new code")
    return is_observed and all(not tests.isdisjoint(old_tests) for tests in reach.entering.values())
