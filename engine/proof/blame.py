"""Tracing failing tests to the changed line that they fail for."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import NamedTuple

from engine.core.code.comparison import Results
from engine.core.code.diffs import is_prose
from engine.core.proof.observations import ReachMap, Suspect
from engine.core.proof.reach import Place
from engine.core.snapshot import BASE, SnapshotId
from engine.proof.change import Change
from engine.proof.experiments import Experiments
from engine.proof.mutant_runs import mutants_of, place_of
from engine.syntax.changes import hunks, lines_of
from engine.syntax.mutants import has_behaviour

MOST_HUNKS = 8
MOST_LINES = 5
MOST_MUTANTS = 5


class Hunk(NamedTuple):
    path: str
    lines: range
    """In the new file. For a deletion, the line that now stands in its place."""
    undone: str | None
    """The file without this hunk. None if the hunk adds or deletes the whole file."""
    replaced: Sequence[str] = ()
    """The old file's lines that it takes the place of."""

    def holds(self, place: Place) -> bool:
        return place.path == self.path and place.line in self.lines


def by_reach(reach: ReachMap, failing: Collection[str]) -> dict[str, Suspect]:
    """For each test, the place that it runs and that the most failing tests and the fewest others run."""

    def suspicion(place: Place) -> tuple[int, int]:
        return len(reach.tests[place].intersection(failing)), -len(reach.tests[place])

    ranked = sorted((place for place in reach.tests), key=lambda place: (place.path, place.line))
    ranked.sort(key=suspicion, reverse=True)
    found = {name: next((place for place in ranked if name in reach.tests[place]), None) for name in failing}
    return {name: Suspect(place, confirmed=False) for name, place in found.items() if place}


def by_undoing(
    experiments: Experiments, snapshot: SnapshotId, reach: ReachMap, failing: Collection[str]
) -> dict[str, Suspect]:
    """For tests that pass on the base: the hunk whose undoing makes each pass again on `snapshot`."""
    if not failing:
        return {}
    change, left = experiments.change, set(failing)
    found: dict[str, Suspect] = {}
    every = sorted(_hunks(change), key=lambda hunk: -len(_tests_running(hunk, reach) & left))
    for hunk in every[:MOST_HUNKS]:
        if not left:
            break
        if len(every) == 1 and not change.test_files:
            mended = set(left)  # Without its only hunk, the change is the base.
        else:
            mended = _passing(experiments.run(_undo(change, snapshot, hunk), "blame", left), left)
        if mended:
            place = _line_within(experiments, snapshot, reach, hunk, mended)
            found |= dict.fromkeys(mended, Suspect(place, confirmed=True))
            left -= mended
    return found


def by_mutants(experiments: Experiments, reach: ReachMap, failing: Collection[str]) -> dict[str, Suspect]:
    """For tests that never passed. If a mutant makes them pass, its line is the likely cause."""
    places = [each.place for each in reach.places if _may_run(reach, each.place, failing)]
    found = _mending_mutant(experiments, experiments.change.head, places, failing) if failing else None
    return dict.fromkeys(found[1], Suspect(found[0], confirmed=True)) if found else {}


def first_changed_line(change: Change) -> Place | None:
    return next((Place(path=hunk.path, line=hunk.lines[0]) for hunk in _hunks(change)), None)


def _line_within(
    experiments: Experiments, snapshot: SnapshotId, reach: ReachMap, hunk: Hunk, tests: Collection[str]
) -> Place:
    places = [each.place for each in reach.places if hunk.holds(each.place)]
    places = [place for place in places if _may_run(reach, place, tests)] or places
    is_a_command = set(experiments.suite.commands).intersection(tests)  # Each try would be a whole run.
    if len(places) > 1 and not is_a_command:
        if place := _mending_line(experiments, snapshot, hunk, places, tests):
            return place
        if found := _mending_mutant(experiments, snapshot, places, tests):
            return found[0]
    counts = Counter(each.place for each in by_reach(reach, tests).values() if hunk.holds(each.place))
    return next(iter([*(place for place, _ in counts.most_common()), *places]), None) or Place(
        path=hunk.path, line=hunk.lines[0]
    )


def _mending_line(
    experiments: Experiments,
    snapshot: SnapshotId,
    hunk: Hunk,
    places: Sequence[Place],
    tests: Collection[str],
) -> Place | None:
    """The line whose undoing alone makes the tests pass, though its neighbours stay as they are."""
    if hunk.undone is None:
        return None
    workspace, new = experiments.change.workspace, lines_of(experiments.change.texts[hunk.path][1] or "")
    old_versions = _old_versions(hunk, new)
    for place in places[:MOST_LINES]:
        text = "".join([*new[: place.line - 1], old_versions.get(place.line, ""), *new[place.line :]])
        run = experiments.run(workspace.with_texts(snapshot, {hunk.path: text}), "mutant", tests)
        if _passing(run, tests):
            return place
    return None


def _old_versions(hunk: Hunk, new: Sequence[str]) -> dict[int, str]:
    """What each line of the hunk read before the change. A line that the change inserts is absent."""
    if len(hunk.replaced) == len(hunk.lines):
        return dict(zip(hunk.lines, hunk.replaced, strict=True))
    numbers = {new[number - 1]: number for number in hunk.lines}
    # Matching takes quadratic time, and in a long hunk one line can seldom be undone by itself.
    old_lines = hunk.replaced[: 10 * MOST_LINES]
    return {numbers[line]: old for old in old_lines for line in get_close_matches(old, numbers, n=1)}


def _mending_mutant(
    experiments: Experiments, snapshot: SnapshotId, places: Collection[Place], tests: Collection[str]
) -> tuple[Place, set[str]] | None:
    workspace = experiments.change.workspace
    there = (mutant for mutant in mutants_of(experiments.change) if place_of(mutant) in places)
    for mutant in islice(there, MOST_MUTANTS):
        run = experiments.run(workspace.with_texts(snapshot, {mutant.path: mutant.text}), "mutant", tests)
        if mended := _passing(run, tests):
            return Place(path=mutant.path, line=mutant.line), mended
    return None


def _passing(run: Sequence[Results], tests: Collection[str]) -> set[str]:
    return {name for name in tests if any(each.outcome(name) == "passed" for each in run)}


def _may_run(reach: ReachMap, place: Place, tests: Collection[str]) -> bool:
    return reach.is_open(place) or not reach.tests[place].isdisjoint(tests)


def _tests_running(hunk: Hunk, reach: ReachMap) -> set[str]:
    return {name for place, tests in reach.tests.items() if hunk.holds(place) for name in tests}


def _undo(change: Change, snapshot: SnapshotId, hunk: Hunk) -> SnapshotId:
    if hunk.undone is None:
        return change.workspace.with_files_of(snapshot, BASE, [hunk.path])
    return change.workspace.with_texts(snapshot, {hunk.path: hunk.undone})


def _hunks(change: Change) -> Iterator[Hunk]:
    """The product's come first, and prose and other tools' settings last. A fixture can break a test too."""
    paths = sorted(
        change.texts, key=lambda path: (is_prose(path), path.startswith("."), path not in change.product)
    )
    for path in paths:
        before, after = change.texts[path]
        old, new = lines_of(before or ""), lines_of(after or "")
        if not (before and after):
            yield Hunk(path, range(1, max(len(new), 1) + 1), None)
            continue
        for gone, come in hunks(old, new):
            undone = "".join([*new[: come.start], *old[gone], *new[come.stop :]])
            if has_behaviour(path, undone, after):
                first = min(come.start + 1, len(new))
                yield Hunk(path, range(first, max(come.stop, first) + 1), undone, old[gone])
