"""Whether each failure that a verdict would rest on holds in further runs."""

from collections.abc import Collection, Sequence

from engine.core.code.comparison import NeverRan, Results, by_command, having
from engine.core.proof.fates import Fate, with_fate
from engine.core.proof.grouping import is_same_error
from engine.core.proof.observations import History, ReachMap, ids_of
from engine.core.snapshot import BASE
from engine.proof import reruns
from engine.proof.change import Change
from engine.proof.reruns import Failure
from engine.proof.suite import Suite


def failing_by_chance(suite: Suite, every: Sequence[History], on_base: Sequence[Results]) -> set[str]:
    """Of the tests that are red on both sides with another error on each, those that vary on the base."""
    differing = {
        each.base.id
        for each in with_fate(every, Fate.RED_ON_BOTH)
        if each.base and each.change and not isinstance(each.change, NeverRan)
        if not is_same_error(each.base.message, each.change.message)
    }
    return reruns.flaky(suite, BASE, on_base, differing)


def without_unearned_excuses(
    suite: Suite, change: Change, every: Sequence[History], varying_on_base: Collection[str]
) -> list[History]:
    """A test that can pass on the base does not count as red there, whatever the base's first run said."""
    red = with_fate(every, Fate.RED_ON_BOTH)
    passing = {_on_base(each) for each in red if each.test.id in varying_on_base}
    passing |= _passing_once_reached(suite, change, red)
    return [
        each._replace(base=each.base._replace(outcome="passed", message="", loads=True))
        if each.base and _on_base(each) in passing
        else each
        for each in every
    ]


def _passing_once_reached(suite: Suite, change: Change, red: Sequence[History]) -> set[Failure]:
    """Of the tests that the base's run never came to. Both sides run them alone, so that they compare."""
    unseen = {
        _on_base(each)
        for each in red
        if isinstance(each.base, NeverRan) and not isinstance(each.change, NeverRan)
    }
    if unseen:
        unseen &= by_command("passed", suite.on(BASE, "baseline", {name for _, name in unseen}))
    if unseen:
        alone = suite.on(change.head, "rerun", {name for _, name in unseen}, rerun=1)
        unseen &= by_command("failed", alone)
    return unseen


def with_steadiness(
    suite: Suite,
    change: Change,
    reach: ReachMap,
    every: Sequence[History],
    on_change: Sequence[Results],
    varying_on_base: Collection[str],
) -> tuple[list[History], set[str]]:
    """Also gives the broken tests that fail without the rest of the suite."""
    regressions = with_fate(every, Fate.REGRESSION)
    broken = {each.change.id for each in regressions if each.change}
    again = reruns.rerun(suite, change.head, on_change, broken)
    by_change = {
        (command, name)
        for command, name in again.varying
        if name not in varying_on_base and (change.test_files or reach.may_reach(name))
    }
    by_change -= reruns.upset_by_watching(suite, change.head, again.passing_since, change.watched)
    doubtful = {failure for failure in again.failing_alone if failure[1] in varying_on_base}
    varying = again.varying | reruns.ever_passing(suite, change.head, doubtful)
    # The others are not the change's doing, and so count as they would on the base.
    steadiness = dict.fromkeys(varying, "varies_on_base") | reruns.steadiness(suite, by_change)
    vanished = [
        each for each in every if each.base and each.base.outcome != "skipped" and not each.old_on_new
    ]
    unstable = reruns.with_unstable_ids(suite, ids_of(vanished))
    # A test that varies on the base still counts if the change makes it fail every time.
    unstable |= set(varying_on_base).difference(ids_of(regressions))

    def marked(history: History) -> History:
        key = history.command, history.change.id if history.change else ""
        if history.test.id in unstable or steadiness.get(key) == "varies_on_base":
            return history._replace(steadiness="varies_on_base")
        return history._replace(steadiness="varies_on_change") if key in steadiness else history

    alone = {name for _, name in again.failing_alone} | (broken - having("failed", on_change))
    return list(map(marked, every)), alone


def _on_base(history: History) -> Failure:
    return history.command, history.test.id
