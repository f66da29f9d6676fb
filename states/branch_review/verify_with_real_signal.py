"""VERIFY_WITH_REAL_SIGNAL: run the tests on the change, and ask the base what they leave open."""

from engine.core.branch_review.run import ReviewRun
from engine.core.code.comparison import having
from engine.core.code.verification import Verification
from engine.core.events import Verified
from engine.core.proof.hindered_faults import apart_from_hindered
from engine.core.proof.judge import judge_review
from engine.proof import witnesses
from engine.proof.baseline import nothing_passes, obstacle
from engine.proof.experiments import Experiments
from engine.proof.hindrances import hindrances
from engine.proof.mutants import with_mutants
from engine.proof.trial import try_change
from states.branch_review.next_push import with_earlier_rulings
from states.probe.roles.rulings import settle
from states.tools import Events, Tools


def step(tools: Tools[ReviewRun]) -> Events:
    seen = _tried(tools) if tools.run.task.verify else Verification(snapshot=tools.run.snapshot, checks=())
    return [Verified(verification=seen, kept=tools.run.snapshot)]


def _tried(tools: Tools[ReviewRun]) -> Verification:
    run, trial = tools.run, try_change(tools)
    none_passes = not having("passed", trial.seen.results)
    hindered = hindrances(trial, or_newly_failing=True, or_guesses=bool(run.reviewed))
    if none_passes and not hindered and (halt := obstacle(tools, trial.base.results)):
        raise halt
    has_model = not run.options.no_model
    judge = with_earlier_rulings(
        tools, lambda rulings: judge_review(run.snapshot, trial.seen, rulings if has_model else None)
    )
    seen = settle(tools, judge)
    seen = apart_from_hindered(seen, hindered)
    if none_passes and seen.passed and not hindered and (halt := nothing_passes(tools, trial.base.results)):
        raise halt
    assert seen.proof
    proof = seen.proof.but(hindrances=hindered, before=trial.change.with_old_code())
    if none_passes:
        return seen.but(proof=proof)
    shown = witnesses.showing(trial)
    proof = proof.but(witnesses=shown.witnesses, base_could_not_run=not shown.base_ran)
    # Beside a broken test or a stale build, a mutant that survives says nothing.
    if seen.passed and not hindered:
        experiments = Experiments(
            trial.suite, trial.change, trial.seen.results, run.task.budget.mutant_seconds
        )
        proof = with_mutants(proof, experiments, shown.reach)
    return seen.but(proof=proof)
