"""Verifying the last unit: the judge's verdict on the tests, and then the proof of each requirement."""

from collections.abc import Iterator, Set
from functools import partial

from engine.core.code.comparison import is_named
from engine.core.code.proof import Proof
from engine.core.code.run import CodeRun
from engine.core.code.verification import Check, Verification
from engine.core.proof import requirements
from engine.core.proof.faults import Fault
from engine.core.proof.judge import Allowances, judge_run
from engine.core.proof.requirements import Demand
from engine.core.snapshot import BASE
from engine.present import faults as fault_words
from engine.proof import witnesses
from engine.proof.baseline import Baseline
from engine.proof.experiments import Experiments
from engine.proof.hindrances import hindrances
from engine.proof.mutants import with_mutants
from engine.proof.reach import knocked_out, unobserved_files
from engine.proof.trial import Trial, try_change
from states.code.hindered import halt_if_hindered
from states.probe.roles.rulings import settle
from states.tools import Tools


def verify(tools: Tools[CodeRun], *others: Check) -> Verification:
    """`verify` on the run's snapshot. If that and the `others` leave nothing broken, the whole proof."""
    run, baseline = tools.run, Baseline(tools)
    trial = try_change(tools, baseline)
    # A hang may be the executor's own doing.
    halt_if_hindered(run, [each for each in hindrances(trial) if each.kind != "out_of_time"])
    opened = set(filter(trial.change.is_opened, trial.change.edited_tests))
    allowed = Allowances(_excused(trial, baseline), opened, run.dismissed_faults)
    seen = settle(tools, partial(judge_run, run.snapshot, trial.seen, allowed))
    seen = seen.but(checks=(*others, *seen.checks, *_examples(tools)))
    if run.snapshot == BASE:
        return seen.but(faults=(Fault(kind="nothing_changed"),))
    if not seen.passed or not seen.proof:
        return seen
    return _with_requirements(tools, trial, baseline, seen, seen.proof)


def _excused(trial: Trial, baseline: Baseline) -> set[str]:
    """A red test that has moved stays excused, if the pattern that excused it still names it."""
    run, excused = trial.suite.tools.run, baseline.excused
    moved = (each.change.id for each in trial.seen.histories if each.change and each.test.id in excused)
    return excused | {name for name in moved if is_named((*run.task.known_failures, *run.plan.excused), name)}


def _examples(tools: Tools[CodeRun]) -> Iterator[Check]:
    for each in tools.run.plan.obligations:
        if each.example and each.requirement not in tools.run.waived:
            tools.test("example", BASE, [each.example], access=False)  # The audit wants both sides.
            (now,) = tools.test("example", tools.run.snapshot, [each.example], access=False)
            yield Check(kind="example", result=now.result)


def _with_requirements(
    tools: Tools[CodeRun], trial: Trial, baseline: Baseline, seen: Verification, proof: Proof
) -> Verification:
    run, shown = tools.run, witnesses.showing(trial)
    # No requirement was thought to need an excused test, so one that turns green counts only if it is named.
    demands = list(_demands(tools, trial, shown.candidates.keys() - baseline.excused))
    for demand in demands:
        if demand.kind == "change" and not (demand.waived or demand.example):
            offered = requirements.candidates_of(demand, shown.candidates.keys())
            shown = witnesses.with_noticing(trial, shown, offered)
    if shown.passing_on_both and any(each.kind == "keep" and not each.waived for each in demands):
        experiments = Experiments(trial.suite, trial.change, trial.seen.results)
        paths = unobserved_files(shown.reach, or_run_on_load=True)
        shown = shown._replace(reach=knocked_out(experiments, shown.reach, paths, shown.passing_on_both))

    proofs = settle(tools, partial(requirements.prove, demands, shown))
    proofs = [each.but(missing=fault_words.lack(each)) for each in proofs]
    named = (name for each in proofs if each.status == "proved" for name in each.witnesses)
    proof = proof.but(
        requirements=proofs, witnesses=sorted({*shown.witnesses, *named}), before=trial.change.with_old_code()
    )
    if proof.unproved and run.task.proof == "required":
        faults = [Fault(kind="unproved", requirement=each.id, reason=each.missing) for each in proof.unproved]
        return seen.but(faults=faults, proof=proof)
    experiments = Experiments(trial.suite, trial.change, trial.seen.results, run.task.budget.mutant_seconds)
    return seen.but(proof=with_mutants(proof, experiments, shown.reach))


def _demands(tools: Tools[CodeRun], trial: Trial, candidates: Set[str]) -> Iterator[Demand]:
    run = tools.run
    has_tests = any(each.counted for each in trial.seen.results)
    unplanned = run.plan.uncovered(run.requirements)  # An answer that came later is for the next plan.
    for each in (requirement for requirement in run.requirements if requirement not in unplanned):
        obligation, named = run.plan.obligation(each.id), run.witnesses.get(each.id, ())
        is_left_open = obligation.kind == "change" and not named
        yield Demand(
            id=each.id,
            text=each.text,
            kind=obligation.kind,
            named=named,
            of_its_units=frozenset(_of_its_units(tools, trial, each.id, candidates) if is_left_open else ()),
            example=obligation.example,
            waived=each.id in run.waived,
            needs_a_test=has_tests and any(command in each.text for command in run.to_become_tests),
        )


def _of_its_units(
    tools: Tools[CodeRun], trial: Trial, requirement: str, candidates: Set[str]
) -> Iterator[str]:
    """The candidates that first pass with the work of a unit that covers the requirement."""
    run, left = tools.run, set(candidates)
    in_hand = [(unit, run.snapshot) for unit in run.units_left]
    for done, snapshot in (*run.progress.handed_off, *in_hand):
        passing = left
        if left and snapshot != run.snapshot:
            # The last version of a test file may import what only a later unit wrote.
            passing = witnesses.passing_on(trial.suite, trial.change.with_old_code(snapshot), left)
            passing = passing or witnesses.passing_on(trial.suite, snapshot, left)
        if requirement in next(filter(done.same_work, run.plan.units), done).requirements:
            yield from passing
        left = left - passing
