"""Trying the mutants of a change on the tests that run their lines: in batches where that is possible."""

from collections.abc import Collection, Iterator, Mapping
from itertools import chain, zip_longest

from engine.core.proof.observations import ReachMap
from engine.core.proof.reach import Place
from engine.proof import batches
from engine.proof.change import Change
from engine.proof.experiments import Experiments
from engine.syntax.mutants import Mutant, mutants

_AHEAD = 3


def mutants_of(change: Change) -> Iterator[Mutant]:
    """Logic comes before strings. Within each kind the files take turns, to share a short budget."""
    programs = (path for path in change.runnable if change.is_program(path))
    by_file = (mutants(path, *change.runnable[path]) for path in programs)
    in_turn = filter(None, chain.from_iterable(zip_longest(*by_file)))
    return iter(sorted(in_turn, key=lambda mutant: mutant.rank))


def place_of(mutant: Mutant) -> Place:
    """The changed place whose tests are the ones to notice it."""
    return Place(path=mutant.path, line=mutant.runs_at or mutant.line)


class MutantRuns:
    """One round of mutants. It goes on from the `earlier` round, if there was one."""

    def __init__(self, experiments: Experiments, earlier: "MutantRuns | None" = None) -> None:
        self._experiments = experiments
        self.mutants: list[Mutant] = earlier.mutants if earlier else list(mutants_of(experiments.change))
        self.noticed: set[Mutant] = set(earlier.noticed if earlier else ())
        self.survived: dict[Mutant, Collection[str]] = {}
        """Each with the tests that it has survived in this round."""
        self._survived_earlier: Mapping[Mutant, Collection[str]] = earlier.survived if earlier else {}
        self._files_where_batches_work: set[str] = set(earlier._files_where_batches_work if earlier else ())
        """A test has noticed a batched mutant of each, which shows that the tests run what a batch edits."""

    def try_all(self, reach: ReachMap) -> None:
        """A mutant that does not build, or that finds no time left, is neither noticed nor a survivor."""
        due = {}
        for mutant in (each for each in self.mutants if each not in self.noticed):
            if (tests := self._tests_for(mutant, reach)) is None:
                self.survived[mutant] = ()
            else:
                due[mutant] = tests
        self._try_in_batches(due, reach)
        rest = [each for each in due if each not in self.noticed and each not in self.survived]
        for index, mutant in enumerate(rest):
            if not self._experiments.has_time:
                break
            for later in rest[index + 1 : index + _AHEAD]:
                self._experiments.soon_mutate(later, due[later])
            noticing = self._experiments.noticing({mutant.path: mutant.text}, "mutant", due[mutant])
            if noticing:
                self.noticed.add(mutant)
            elif noticing is not None:
                self.survived[mutant] = due[mutant]

    def _tests_for(self, mutant: Mutant, reach: ReachMap) -> Collection[str] | None:
        """Empty for all of them. None if no test is left that runs the mutant's line."""
        if reach.is_open(place := place_of(mutant)):
            return ()
        tests = reach.tests[place] & self._experiments.passing
        return tests.difference(self._survived_earlier.get(mutant, ())) or None

    def _try_in_batches(self, due: Mapping[Mutant, Collection[str]], reach: ReachMap) -> None:
        watched = {mutant: tests for mutant, tests in due.items() if place_of(mutant) in reach.tests}
        verdicts = batches.noticed_in_batches(self._experiments, watched)
        noticed = {mutant for mutant, is_noticed in verdicts.items() if is_noticed}
        self.noticed |= noticed
        self._files_where_batches_work |= {mutant.path for mutant in noticed}
        # The command may copy or compile a file before its runner starts. Then a batch changes it in vain.
        for mutant, is_noticed in verdicts.items():
            if not is_noticed and mutant.path in self._files_where_batches_work:
                self.survived[mutant] = due[mutant]
