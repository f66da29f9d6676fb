"""Running the tests on deliberately altered versions of a change, within a budget of time."""

import math
from collections.abc import Collection, Mapping, Sequence

from engine.core.code.comparison import NeverRan, Results, having
from engine.core.snapshot import SnapshotId
from engine.proof.change import Change
from engine.proof.suite import Suite
from engine.syntax.mutants import Mutant

LEAST_SECONDS = 20
"""The default budget for mutants is twice one run of the suite, but never less than this."""


class Experiments:
    """Time is counted from the journal's results, so that a step that is taken up again repeats itself."""

    def __init__(
        self,
        suite: Suite,
        change: Change,
        on_change: Sequence[Results],
        seconds: float | None = math.inf,
        *,
        within: Collection[str] = (),
    ) -> None:
        """With `seconds` None, the budget is the default one. `on_change` ran the tests `within`, or all."""
        self.suite, self.change, self.on_change, self._within = suite, change, on_change, within
        self.seconds_of_one_run = sum(each.result.seconds for each in on_change)
        self.budget = max(2 * self.seconds_of_one_run, LEAST_SECONDS) if seconds is None else seconds
        self.seconds_spent = 0.0
        # Only a mutant may loop for ever. Elsewhere, a short limit would make a busy machine a verdict.
        self._seconds_for_a_mutant = 2 * self.seconds_of_one_run + 5
        self.judging = [each for each in on_change if each.counted] or on_change
        """A linter also fails for a wrong line, but says nothing about the tests."""
        self.passing = having("passed", self.judging)

    @property
    def has_time(self) -> bool:
        return self.seconds_spent < self.budget

    def noticing(
        self,
        texts: Mapping[str, str],
        purpose: str,
        tests: Collection[str] = (),
        *,
        all_of_them: bool = False,
        loading_counts: bool = False,
    ) -> set[str] | None:
        """Some of the passing tests, or `all_of_them`, that fail when these files read otherwise.

        None if the files then do not build or load, which shows nothing unless `loading_counts`.
        """
        snapshot = self.change.workspace.with_texts(self.change.head, texts)
        run = self.run(snapshot, purpose, tests, stop_at_failure=not all_of_them)
        if any(each.result.stopped_at for each in run):
            return None
        failures = [
            (name, seen.loads or now.result.timed_out or (loading_counts and not isinstance(seen, NeverRan)))
            for then, now in zip(self.on_change, run, strict=True)
            if then in self.judging
            for name in (then.tests.keys() & tests if tests else then.tests.keys())
            if then.outcome(name) == "passed" and (seen := now.get(name)) and seen.outcome == "failed"
        ]
        noticed = {name for name, counts in failures if counts}
        return noticed if noticed or not failures else None

    def soon_mutate(self, mutant: Mutant, tests: Collection[str]) -> None:
        """Announces a call of `noticing`, so that it can start on a free core."""
        snapshot = self.change.workspace.with_texts(self.change.head, {mutant.path: mutant.text})
        seconds = self._seconds_for_a_mutant
        self.suite.soon_on(snapshot, self._to_run(tests), stop_at_failure=True, seconds=seconds)

    def run(
        self, snapshot: SnapshotId, purpose: str, tests: Collection[str], *, stop_at_failure: bool = False
    ) -> list[Results]:
        seconds = self._seconds_for_a_mutant if purpose == "mutant" else None
        only = self._to_run(tests)
        run = self.suite.on(snapshot, purpose, only, stop_at_failure=stop_at_failure, seconds=seconds)
        self.seconds_spent += sum(each.result.seconds for each in run)
        return run

    def _to_run(self, tests: Collection[str]) -> Collection[str]:
        """Naming no tests means all of those that `on_change` ran."""
        return tests or self._within
