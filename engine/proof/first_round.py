"""The first round of mutants, which only the tests that the change adds or edits get to see.

Those notice most mutants, and take little time. The round needs nothing from the whole run, so a rehearsal
can make its runs meanwhile.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from engine.core.code.comparison import Results, having
from engine.core.proof.observations import ReachMap
from engine.core.proof.reach import Place
from engine.proof.change import Change
from engine.proof.experiments import Experiments
from engine.proof.mutant_runs import MutantRuns
from engine.proof.reach import knocked_out, recorded
from engine.proof.suite import Suite, is_among

LONG_RUN_SECONDS = 4
"""Where the whole suite is quicker than this, a round of its own costs more than it saves."""


class FirstRound(NamedTuple):
    mutants: MutantRuns
    reach: ReachMap
    """Has the data files that these tests were seen to need."""
    seconds: float


class Selection(NamedTuple):
    """The tests to run, and the lines to watch while they run."""

    only: Collection[str]
    watch: Sequence[Place] = ()


def is_worth_it(change: Change, seconds_of_whole_run: float, passing: Collection[str]) -> bool:
    """Whether the suite is slow, and the change touches at most a quarter of its `passing` tests."""
    count = sum(is_among(change.touched_tests, name) for name in passing)
    return seconds_of_whole_run >= LONG_RUN_SECONDS and 0 < 4 * count <= len(passing)


def touched_selection(change: Change) -> Selection:
    return Selection(change.touched_tests, change.watched)


def run_touched_tests(suite: Suite, change: Change) -> list[Results] | None:
    """None unless they pass by themselves. Some tests fail without the rest of the suite."""
    only, watch = touched_selection(change)
    run = suite.on(change.head, "witnesses alone", only, watch=watch)
    return run if all(each.result.passed for each in run) and not having("failed", run) else None


def holds_any_of(tests: Collection[str], run: Sequence[Results]) -> bool:
    """Whether the runner names its tests by their files, and so can be narrowed to files."""
    files = {name.partition("::")[0] for name in tests}
    return any(is_among(files, name) for each in run for name in each.tests)


def first_round(suite: Suite, change: Change, run: Sequence[Results], seconds: float | None) -> FirstRound:
    """`run` is what `run_touched_tests` gave, and `seconds` is the budget."""
    experiments = Experiments(suite, change, run, seconds, within=change.touched_tests)
    data_files = [path for path in change.runnable if not change.is_program(path)]
    reach = knocked_out(experiments, ReachMap(change.places), data_files, experiments.passing)
    # That none of these tests needs a file says nothing about the others.
    reach = replace(reach, needing={path: tests for path, tests in reach.needing.items() if tests})
    mutants = MutantRuns(experiments)
    mutants.try_all(recorded(change, run))
    return FirstRound(mutants, reach, experiments.seconds_spent)
