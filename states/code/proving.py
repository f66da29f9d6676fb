"""The proof of each requirement: a witness, tests that pass on both sides, or the verifier's reading."""

import re
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import islice
from pathlib import PurePosixPath

from engine.core.code.comparison import having, is_named, listed
from engine.core.code.proof import RequirementProof
from engine.core.code.verification import NOTHING_CHANGED, Check, Verification
from engine.core.snapshot import BASE
from engine.core.task import Requirement
from engine.sensors.base import BaseRun
from engine.sensors.trial import Trial
from engine.syntax.mutants import Mutant
from states.probe.roles import rulings
from states.tools import Tools

MUTANTS_FOR_A_WITNESS = 25
_NO_PARAMETER = re.compile(r"TypeError: .*(unexpected keyword argument|positional arguments? but)")
_NAMED = 20
"""How many of the tests that keep a requirement are named."""


def verify(tools: Tools, *others: Check) -> Verification:
    """`verify` on the run's snapshot. If that and the `others` leave nothing broken, the whole proof."""
    run, base = tools.run, BaseRun(tools)
    trial = Trial(tools, base, base.excused, partial(rulings.on_changed_tests, tools))
    seen = trial.verification()
    seen = seen.but(checks=(*others, *seen.checks, *_examples(tools)))
    if run.snapshot == BASE:
        return seen.but(faults=(NOTHING_CHANGED,))
    if not seen.passed or not seen.proof:
        return seen
    # An answer that came after the plan is for the next plan to take in.
    prover, unplanned = _Prover(tools, trial), run.plan.uncovered(run.requirements)
    proof = seen.proof.but(
        requirements=[prover.prove(each) for each in run.requirements if each not in unplanned],
        before=trial.before,
    )
    faults = [
        f"{each.id} is unproved.\n{each.missing}" for each in proof.unproved if run.task.proof == "required"
    ]
    if not faults:
        untested, ran, left_out = trial.mutation.survivors(trial.witnesses | trial.idle)
        proof = proof.but(untested=untested, mutants_run=ran, mutants_left_out=left_out)
    examples = (check.result.command for check in seen.checks if check.kind == "example")
    return seen.but(faults=faults, proof=proof.but(witnesses=sorted({*prover.witnesses, *examples})))


def _examples(tools: Tools) -> Iterator[Check]:
    for each in tools.run.plan.obligations:
        if each.example and each.requirement not in tools.run.waived:
            _, (now,) = (
                tools.test("example", on, [each.example], access=False) for on in (BASE, tools.run.snapshot)
            )
            yield Check(kind="example", result=now.result)


class _Prover:
    def __init__(self, tools: Tools, trial: Trial) -> None:
        self._tools, self._trial = tools, trial
        # An import may be all that was wanted, and then no line can be made wrong.
        self._doubtful = set() if trial.doubtful and trial.change.only_imports() else trial.doubtful
        self.witnesses = trial.witnesses - self._doubtful
        self._mutants = self._real_mutants()

    def prove(self, requirement: Requirement) -> RequirementProof:
        kind = self._tools.run.plan.obligation(requirement.id).kind
        unproved = RequirementProof(id=requirement.id, kind=kind, status="unproved")
        if requirement.id in self._tools.run.waived:
            return unproved.but(status="waived")
        if kind == "text":
            objection = rulings.on_text(self._tools, requirement)
            return unproved.but(missing=objection) if objection else unproved.but(status="read")
        return self._keep(unproved) if kind == "keep" else self._change(requirement, unproved)

    def _change(self, requirement: Requirement, unproved: RequirementProof) -> RequirementProof:
        run, trial, name = self._tools.run, self._trial, requirement.id
        named, example = run.witnesses.get(name), run.plan.obligation(name).example
        if named:
            own = {test for test in trial.witnesses if is_named(named, test)}
            own = own or {test for test in trial.witnesses if any(part in test for part in named)}
        else:
            own = self._of_its_units(name)
        while own and not own & self.witnesses and not example and (mutant := next(self._mutants, None)):
            self.witnesses |= self._doubtful & (trial.mutation.noticed_by(mutant, trial.witnesses) or set())
        witnesses = [*sorted(own & self.witnesses), *filter(None, [example])]
        if not witnesses:
            return unproved.but(missing=self._why_no_witness(own, named))
        if trial.owed_to_new_files >= set(witnesses) and (
            objection := rulings.on_text(self._tools, requirement)
        ):
            added = listed(trial.change.unasked_files())
            return unproved.but(missing=f"{listed(witnesses)} needs only {added} to pass. {objection}")
        if self._may_show_only_a_parameter(witnesses) and (
            objection := rulings.on_text(self._tools, requirement)
        ):
            return unproved.but(
                missing=f"{listed(witnesses)} shows only that an argument is taken. {objection}"
            )
        return unproved.but(status="proved", witnesses=witnesses)

    def _may_show_only_a_parameter(self, witnesses: list[str]) -> bool:
        """To take an argument may be the whole fix, so where no mutant can tell, the verifier has to."""
        trial = self._trial
        before = [trial.on_old_code.get(name) for name in set(witnesses) - trial.base.red]
        if len(before) < len(witnesses) or not all(
            test and _NO_PARAMETER.search(test.message) for test in before
        ):
            return False
        return not any(trial.mutation.noticed_by(mutant, witnesses) for mutant in self._real_mutants())

    def _real_mutants(self) -> Iterator[Mutant]:
        real = (mutant for mutant in self._trial.mutation.each() if not mutant.mutation.startswith("fail at"))
        return islice(real, MUTANTS_FOR_A_WITNESS)

    def _of_its_units(self, requirement: str) -> set[str]:
        """The witnesses that first pass with a unit that covers it, unless that unit has named some."""
        run, trial, own = self._tools.run, self._trial, set[str]()
        left = trial.witnesses - trial.base.excused  # No requirement was thought to need those.
        in_hand = [(unit, run.snapshot) for unit in run.units_left]
        for done, snapshot in (*run.progress.handed_off, *in_hand):
            if not left:
                break
            unit = next(filter(done.same_work, run.plan.units), done)
            passing = left
            if snapshot != run.snapshot:
                # The last version of a test file may import what only a later unit wrote.
                passing = trial.passing_on(trial.with_tests(snapshot), left) or trial.passing_on(
                    snapshot, left
                )
            if requirement in unit.requirements and not any(map(run.witnesses.get, unit.requirements)):
                own |= passing
            left = left - passing
        return own

    def _why_no_witness(self, own: set[str], named: tuple[str, ...] | None) -> str:
        trial = self._trial
        if own:
            return (
                f"{listed(own)} fails on the base only because a name is missing, and still passes when a "
                "changed line is made wrong. Assert what the code does."
            )
        need = "It needs a test that `verify` runs, that fails on the old code and passes on the new."
        if trial.idle:
            need += f" These pass on the old code too, and so show nothing: {listed(trial.idle)}."
        if having("skipped", trial.results):
            need += " A test that is skipped, or marked as expected to fail, counts only without that mark."
        if trial.witnesses:
            how = "not the ones named" if named else "not named"
            need += f" These are such tests, but {how} for it: {listed(trial.witnesses)}."
        return need

    def _keep(self, unproved: RequirementProof) -> RequirementProof:
        if self._keeping:
            return unproved.but(status="kept", witnesses=sorted(self._keeping)[:_NAMED])
        return unproved.but(
            missing="It needs a test that `verify` runs, that passes on the old code and on the new, and "
            "that runs the changed lines."
        )

    @cached_property
    def _keeping(self) -> set[str]:
        """Tests that pass on both sides, and reach the changed code."""
        trial, both = self._trial, self._trial.on_both
        edited = [path for path, (before, after) in trial.change.code.items() if before is not None and after]
        if not edited:
            return both  # What was added or deleted whole, the old tests could not run or did not need.
        # The likeliest go first, since one is enough, and the whole suite may take long.
        stems = {PurePosixPath(path).stem for path in (*edited, *trial.change.judges)}
        near = {name for name in both if any(stem in name for stem in stems)}
        for tests in filter(None, (near, both - near)):
            reaching = trial.mutation.reaching(tests)
            # Where behaviour was to change, only a witness may be able to reach the very lines.
            if reaching is None or (not reaching and trial.witnesses):
                reaching = trial.mutation.needing(edited, tests)
            if found := reaching & both:
                return found
        return set()
