"""Whether the tests notice a change: its lines are made wrong on purpose, one at a time."""

from dataclasses import replace

from engine.core.code.proof import Proof, Untested
from engine.core.proof.observations import ReachMap
from engine.proof.experiments import Experiments
from engine.proof.first_round import FirstRound, first_round, is_worth_it, run_touched_tests
from engine.proof.mutant_runs import MutantRuns, place_of
from engine.proof.reach import knocked_out, unobserved_files


def with_mutants(proof: Proof, experiments: Experiments, reach: ReachMap) -> Proof:
    """Adds the mutants that no test notices, and all that the budget lets the engine learn about reach."""
    has_budget = experiments.has_time and bool(experiments.passing)
    first = _first_round(experiments) if has_budget else None
    runs = MutantRuns(experiments, first.mutants if first else None)
    if first:
        experiments.seconds_spent += first.seconds
        needing, known = {**first.reach.needing, **reach.needing}, first.reach.known_to_run
        reach = replace(reach, needing=needing, known_to_run=reach.known_to_run | known)
    if has_budget:
        reach = knocked_out(experiments, reach, unobserved_files(reach))
        runs.try_all(reach)
    untested = [Untested(path=each.path, line=each.line, mutation=each.mutation) for each in runs.survived]
    tried = len(runs.noticed) + len(runs.survived)
    reached, unreached, unknown = reach.marked(set(map(place_of, runs.noticed)))
    return proof.but(
        untested=sorted(untested, key=lambda each: (each.path, each.line, each.mutation)),
        mutants_run=tried,
        mutants_left_out=len(runs.mutants) - tried,
        reached=reached,
        unreached=unreached,
        reach_unknown=unknown,
    )


def _first_round(whole: Experiments) -> FirstRound | None:
    if not is_worth_it(whole.change, whole.seconds_of_one_run, whole.passing):
        return None
    run = run_touched_tests(whole.suite, whole.change)
    return first_round(whole.suite, whole.change, run, whole.budget) if run else None
