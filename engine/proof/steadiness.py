"""Whether the tests that a change seems to have broken fail in further runs too."""

from collections.abc import Collection, Sequence

from engine.core.code.comparison import Results, having
from engine.core.proof.fates import Fate, with_fate
from engine.core.proof.observations import History, ReachMap, ids_of
from engine.proof import reruns
from engine.proof.change import Change
from engine.proof.suite import Suite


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
