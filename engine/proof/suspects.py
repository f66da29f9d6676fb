"""Giving every failure its line in the diff."""

from collections.abc import Collection, Sequence

from engine.core.code.comparison import NeverRan, Results, having
from engine.core.proof.fates import Fate, with_fate
from engine.core.proof.observations import History, ReachMap, Suspect, ids_of
from engine.core.proof.reach import Place
from engine.core.proof.successors import own_name
from engine.proof import blame
from engine.proof.base_results import BaseResults
from engine.proof.change import Change
from engine.proof.experiments import Experiments


def of_commands(
    experiments: Experiments, reach: ReachMap, base: BaseResults, on_change: Sequence[Results]
) -> dict[str, Suspect]:
    """For the commands that passed on the base and now fail for no test, as when the build breaks."""
    broken = [
        now.result
        for then, now in zip(base.results, on_change, strict=False)
        if then.result.passed and not now.result.passed and (then.counted or now.result.stopped_at)
        if not (now.counted and having("failed", [now]))
    ]
    first_line = blame.first_changed_line(experiments.change) if broken else None
    guesses = {each.command: Suspect(first_line, confirmed=False) for each in broken} if first_line else {}
    ending = [each.command for each in broken if not each.timed_out]
    return guesses | blame.by_undoing(experiments, experiments.change.head, reach, ending)


def by_reach(
    change: Change, every: Sequence[History], reach: ReachMap, old_reach: ReachMap
) -> dict[str, Suspect]:
    """The best guess for each failing test that no further run is needed for."""
    broken = _current_ids(with_fate(every, Fate.REGRESSION, Fate.UNRELIABLE))
    old_failing = ids_of(with_fate(every, Fate.HIDDEN_FAILURE, Fate.CHANGED_BEHAVIOUR))
    lost = ids_of(with_fate(every, Fate.STOPPED))
    on_load = sorted(reach.on_load, key=lambda place: (place.path, place.line))
    failing = (*broken, *old_failing, *lost)
    fallback = (next(iter(on_load), None) or blame.first_changed_line(change)) if failing else None
    suspects = dict.fromkeys(failing, Suspect(fallback, False)) if fallback else {}
    for history in with_fate(every, Fate.NEW_AND_FAILS):
        if place := _where_it_is_written(change, history):
            suspects[history.test.id] = Suspect(place, confirmed=False)
    return suspects | blame.by_reach(reach, broken) | blame.by_reach(old_reach, old_failing)


def by_experiment(
    experiments: Experiments,
    every: Sequence[History],
    reach: ReachMap,
    old_reach: ReachMap,
    failing_alone: Collection[str],
) -> dict[str, Suspect]:
    change = experiments.change
    broken = set(failing_alone).intersection(_current_ids(with_fate(every, Fate.REGRESSION)))
    found = blame.by_undoing(experiments, change.head, reach, broken)
    if hidden := ids_of(with_fate(every, Fate.HIDDEN_FAILURE)):
        found |= blame.by_undoing(experiments, change.with_old_tests(), old_reach, hidden)
    return found | blame.by_mutants(experiments, reach, _current_ids(with_fate(every, Fate.NEW_AND_FAILS)))


def _where_it_is_written(change: Change, history: History) -> Place | None:
    path, name = history.test.file or "", own_name(history.test.id).partition("[")[0]
    lines = (change.texts.get(path, ("", ""))[1] or "").split("\n")
    return next((Place(path=path, line=number) for number, text in enumerate(lines, 1) if name in text), None)


def _current_ids(every: Sequence[History]) -> list[str]:
    return sorted({each.change.id for each in every if each.change and not isinstance(each.change, NeverRan)})
