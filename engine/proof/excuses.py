"""Whether a test that seems red on both sides really fails on the base."""

from collections.abc import Collection, Sequence

from engine.core.code.comparison import NeverRan, by_command
from engine.core.proof.fates import Fate, with_fate
from engine.core.proof.grouping import is_same_error
from engine.core.proof.observations import History, ReachMap
from engine.core.snapshot import BASE
from engine.proof.change import Change
from engine.proof.reruns import FEW, Failure
from engine.proof.suite import Suite


def checked(
    suite: Suite, change: Change, reach: ReachMap, every: Sequence[History], flaky: Collection[str]
) -> tuple[list[History], set[str]]:
    """Corrects the base's side of each such test, and gives the tests that are known to vary on the base.

    A test counts as passing there if it passes alone on the base, and fails alone on the change.
    `flaky` are those that have been seen to vary on the base already.
    """
    red = [each for each in with_fate(every, Fate.RED_ON_BOTH) if _is_in_doubt(change, reach, each)]
    unseen = [each for each in red if isinstance(each.base, NeverRan)]
    new = _absent_from_the_base(suite, unseen)
    alike = set(filter(_fails_alike, red))
    # When many tests fail just as they did before, chance is an unlikely cause.
    not_asked = new | alike if len(alike) > FEW else new
    asked = [each for each in red if each not in not_asked]
    passing = _passing_on_the_base(suite, asked) | {_key(each) for each in red if each.test.id in flaky}
    if passing:
        alone = suite.on(change.head, "rerun", {name for _, name in passing}, rerun=1)
        passing &= by_command("failed", alone)

    def corrected(history: History) -> History:
        if history in new:
            return history._replace(base=None, old_on_new=None)
        if history.base and _key(history) in passing:
            return history._replace(base=history.base._replace(outcome="passed", message="", loads=True))
        return history

    varying = {name for _, name in passing.difference(map(_key, unseen))}
    return list(map(corrected, every)), varying.union(flaky)


def _is_in_doubt(change: Change, reach: ReachMap, history: History) -> bool:
    """Chance does not keep a file from loading, and a whole command cannot be run alone."""
    base, now = history.base, history.change
    if not (base and now) or isinstance(now, NeverRan) or base.id != now.id or base.id == history.command:
        return False
    return isinstance(base, NeverRan) or (base.loads and bool(change.test_files or reach.may_reach(now.id)))


def _fails_alike(history: History) -> bool:
    return bool(
        history.base and history.change and is_same_error(history.base.message, history.change.message)
    )


def _absent_from_the_base(suite: Suite, unseen: Sequence[History]) -> set[History]:
    listings = suite.listed_on(BASE) if unseen else []
    whole = {each.result.command: each for each in listings if each.result.passed and not each.flaw}
    return {
        each
        for each in unseen
        if (listed := whole.get(each.command)) and listed.counted
        if not (listed.get(each.test.id) or listed.is_subtest(each.test.id))
    }


def _passing_on_the_base(suite: Suite, asked: Sequence[History]) -> set[Failure]:
    """If one of the tests crashes the runner, a few of those left without a result are run one by one."""
    if not (tests := set(map(_key, asked))):
        return set()
    run = suite.on(BASE, "rerun", {name for _, name in tests}, rerun=1)
    crashed = {each.result.command for each in run if each.flaw and not each.result.timed_out}
    missed = tests - by_command("passed", run) - by_command("failed", run)
    for name in sorted({name for command, name in missed if command in crashed})[:FEW]:
        run = [*run, *suite.on(BASE, "rerun", [name], rerun=1)]
    return tests & by_command("passed", run)


def _key(history: History) -> Failure:
    return history.command, history.test.id
