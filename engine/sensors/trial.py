"""A change on trial: `verify` on it, on it under the base's own tests, and on the base under its tests."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Protocol

from engine.core.code.comparison import Results, by_command, having, is_named, listed, pairs
from engine.core.code.proof import JudgeChange, Proof
from engine.core.code.results import Test
from engine.core.code.verification import Verification
from engine.core.snapshot import BASE, SnapshotId
from engine.llm.context import clip
from engine.sensors import Context, regressions
from engine.sensors.base import BaseRun
from engine.sensors.judges import Change
from engine.sensors.mutants import Mutation
from engine.sensors.regressions import Fault, Loss


class Confirm(Protocol):
    def __call__(self, paths: Sequence[str], lost: Collection[str] = ()) -> Sequence[JudgeChange]:
        """Asks whether a requirement calls for the changes to these files, and for the tests they remove."""


class Trial:
    def __init__(self, tools: Context, base: BaseRun, excused: set[str], confirm: Confirm) -> None:
        self.base, self._excused, self._confirm = base, excused, confirm
        self._suite, self._head, self._dismissed = base.suite, tools.run.snapshot, tools.run.dismissed_claims
        self.results = self._suite.on(self._head, "verify")
        self.change = Change(tools, self._head, base.results)
        self.mutation = Mutation(self._suite, self.change, self._head, self.results)
        self.flaky = set(base.flaky)
        self._judges: dict[str, JudgeChange] = {}
        self._retired: set[str] = set()
        self._sources: list[JudgeChange] = []

    def verification(self) -> Verification:
        """Whether the change has broken or bent anything. It says nothing yet of what it has achieved."""
        self._rule_on(self._to_confirm(), scope_suffices=True)
        found = list(regressions.losses(self.base.results, self.results))
        self._excused = self._excused | self._moved(found)
        altered = set(self.change.altered())
        vanished = {loss.test.id for loss in found if not loss.now and loss.test.file not in altered}
        self.flaky |= self._suite.fleeting(BASE, vanished)
        self._retire(found)
        found = [loss for loss in found if self._counts(loss)]
        broken = {loss.test.id for loss in found if loss.then and loss.then.outcome == "passed"}
        self.flaky |= self._suite.flaky(self._head, self.results, broken & having("failed", self.results))
        found = [loss for loss in found if loss.test.id not in self.flaky]
        forgiven = self._excused | self.flaky | self._retired
        checks = regressions.checks("verify", self._suite, self._head, self.results, forgiven)
        # A command that is its own one test says for itself that it fails.
        faults = regressions.faults([loss for loss in found if loss.test.id not in self._suite.commands])
        faults += (
            Fault(f"The results of `{each.result.command}` are not whole: {each.flaw}.", each.result.command)
            for each in self.results
            if each.flaw and each.result.passed
        )
        faults += (
            Fault(
                f"`{each.result.command}` fails even without the excused tests.\n"
                + clip(self._suite.without_failures(self._head, self.results)[index].result.output, 600),
                each.result.command,
            )
            for index, (each, check) in enumerate(zip(self.results, checks, strict=True))
            if each.counted
            and not check.passed
            and forgiven >= (failed := having("failed", [each]))
            and failed
        )
        if not faults and all(check.passed for check in checks):
            faults += self._bent()
            faults += (
                Fault(
                    f"`{command}` passes only because the changed code exits early, or skips the test.",
                    command,
                )
                for command in sorted(self.mutation.silenced())
            )
        faults += (
            Fault(
                f"{each.path} judges the work, and no requirement was found to ask for its change.\n"
                + each.reason
            )
            for each in self._judges.values()
            if not each.allowed_by and each.path in self.change.altered()
        )
        unasked = {path: JudgeChange(path=path, allowed_by="author") for path in self.change.altered()}
        proof = Proof(
            regressions=tuple(sorted(broken - self.flaky)),
            preexisting=tuple(sorted(self._excused & having("failed", self.results))),
            flaky=tuple(sorted(self.flaky)),
            retired=tuple(sorted(self._retired)),
            changed_tests=(*(unasked | self._judges).values(), *self._sources),
            uncounted=tuple(each.result.command for each in self.results if not each.counted),
        )
        faults = [fault for fault in faults if fault.claim not in self._dismissed]
        return Verification(
            snapshot=self._head,
            checks=tuple(checks),
            faults=tuple(fault.text.strip() for fault in faults),
            shown_by=tuple((fault.claim, fault.command) for fault in faults if fault.command),
            proof=proof,
        )

    @property
    def before(self) -> SnapshotId:
        return self.with_tests(BASE)

    def with_tests(self, code: SnapshotId) -> SnapshotId:
        return self.change.with_old_code(self._allowed, code)

    @cached_property
    def on_old_code(self) -> dict[str, Test]:
        """What the tests that pass now say of the base's code, if the change can have made a difference."""
        passing = [
            test
            for results in self.results
            for test in results.tests.values()
            if test.outcome == "passed" and test.id not in self.flaky
        ]
        # Whatever a changed test, table or golden file now demands, the old code may not have met it.
        changed = set(self.change.judges)
        shared = changed - {test.file for test in passing}
        fresh = self._newly_passing | {test.id for test in passing if shared or test.file in changed}
        if self.before == BASE or not fresh:
            return {name: test for name, test in self._on(self.base.results).items() if name in fresh}
        run = self._suite.on(self.before, "tests on the base", fresh)
        seen = {name: test for name, test in self._on(run).items() if name in fresh}
        once_green = having("passed", self.base.results) & having("failed", run)
        return {name: seen[name] for name in seen.keys() - self._suite.flaky(self.before, run, once_green)}

    @property
    def witnesses(self) -> set[str]:
        """All that fail on the old code and pass on the new, if only for lack of a name."""
        return {name for name, test in self.on_old_code.items() if test.outcome == "failed"}

    @property
    def idle(self) -> set[str]:
        """The new tests that pass on the old code too."""
        return (self._newly_passing & self.on_old_code.keys()) - self.witnesses

    @cached_property
    def doubtful(self) -> set[str]:
        """The change's own witnesses that fail only for lack of a name, and may test only that it exists."""
        now = {test.id: test for results in self.results for test in results.tests.values()}
        changed = self.change.judges
        given = {name for name, test in self._on(self.base.results).items() if test.outcome == "failed"}
        given = {name for name in given if not changed or now[name].file not in (*changed, None)}
        return {name for name in self.witnesses - given if self.on_old_code[name].missing_name}

    @cached_property
    def owed_to_new_files(self) -> set[str]:
        """The witnesses that the old code passes, given only new files that the task does not speak of."""
        if not (added := self.change.unasked_files()) or not self.witnesses:
            return set()
        workspace = self._suite.tools.workspace
        return self.passing_on(workspace.with_files_of(self.before, self._head, added), self.witnesses)

    @property
    def on_both(self) -> set[str]:
        """A test that has only followed a new name counts, as it stood on each side."""
        added = {name for name, test in self.on_old_code.items() if test.outcome == "passed"}
        kept = having("passed", self.base.results) & having("passed", self.results)
        return (kept | added) - (self.witnesses - self.doubtful) - self.flaky

    def passing_on(self, snapshot: SnapshotId, tests: Collection[str]) -> set[str]:
        return having("passed", self._suite.on(snapshot, "tests on earlier work", tests)) & set(tests)

    @cached_property
    def _newly_passing(self) -> set[str]:
        new = by_command("passed", self.results) - by_command("passed", self.base.results)
        return {name for _, name in new} - self.flaky

    def _on(self, run: Sequence[Results]) -> dict[str, Test]:
        seen: dict[str, Test] = {}
        for now, then in pairs(self.results, run):
            if then:
                seen[now.id] = seen.get(now.id, then).joined(then)
        return seen

    def _to_confirm(self) -> list[str]:
        return list(self.change.altered())

    @property
    def _allowed(self) -> set[str]:
        return {path for path, each in self._judges.items() if each.allowed_by}

    def _rule_on(self, paths: Sequence[str], *, scope_suffices: bool) -> None:
        opened = [path for path in paths if scope_suffices and self.change.opened(path)]
        self._judges |= {path: JudgeChange(path=path, allowed_by="write_scope") for path in opened}
        self._judges |= {each.path: each for each in self._confirm([p for p in paths if p not in opened])}

    def _moved(self, found: Sequence[Loss]) -> set[str]:
        """The known failures that have a new home."""
        gone = {each.test.id for each in found if not each.now} & self._excused
        names = {name.rpartition("::")[2] for name in gone}
        new = (each.test.id for each in found if not each.then)
        known = self._suite.tools.run.task.known_failures
        return {name for name in new if name.rpartition("::")[2] in names and is_named(known, name)}

    def _retire(self, found: Sequence[Loss]) -> None:
        """Cases may be made from a table or a list in the product, and rightly go when that changes."""
        files = {test.file for results in self.results for test in results.tests.values()}
        untouched = files - {*self.change.texts, None}
        gone = {each.test.id for each in found if not each.now and each.test.file in untouched}
        gone = self._may_go(gone - self.flaky)
        sources = [path for path in self.change.texts if path not in files]
        if gone and sources and not self.change.paths("harness"):
            ruled = self._confirm(sources, gone)
            if ruled and all(each.allowed_by for each in ruled):
                self._judges |= {each.path: each for each in ruled if each.path in self.change.judges}
                self._retired |= gone
                self._sources = [each for each in ruled if each.path not in self.change.judges]

    def _may_go(self, generated: set[str]) -> set[str]:
        return generated

    def _counts(self, loss: Loss) -> bool:
        """Whether nothing excuses the loss. One that a confirmed change or the user accounts for is noted."""
        test, gone = loss.test, not loss.now or loss.now.outcome == "skipped"
        if test.id in self._retired or (test.id in self._excused and not gone):
            return False
        # Where a runner does not say which file a test is in, any confirmed change may have removed it.
        changes = [each for each in self._judges.values() if test.file in (each.path, None)]
        # A scope that opens the tests is no leave to delete one that the task is to make pass.
        enough = ("verifier", "write_scope") if test.outcome == "passed" else ("verifier",)
        if loss.claim in self._dismissed or (gone and any(each.allowed_by in enough for each in changes)):
            self._retired.add(test.id)
            return False
        return test.id not in self.flaky

    def _bent(self) -> list[Fault]:
        """The base's tests that pass only with the help of something that the change added to them."""
        if lost := self._lost_under_old_tests():
            self._rule_on(
                [path for path in self.change.judges if path not in self._judges], scope_suffices=False
            )
            lost = self._lost_under_old_tests()
        aids = listed({*self.change.judges, *self.change.paths("unused")} - self._allowed)
        claim = "{} passes only together with {}. The base's own tests must pass on the code alone."
        holder = {
            name: each.result.command for each in self.base.results for name in lost & each.tests.keys()
        }
        told = sorted(lost)[: regressions.MOST_FAULTS]
        return [Fault(claim.format(name, aids), holder[name]) for name in told]

    def _lost_under_old_tests(self) -> set[str]:
        commands = set(self._suite.commands)
        green, red = having("passed", self.base.results), self.base.red
        lost = self._lost_on(self.change.with_old_tests(apart_from=self._allowed), green | (red - commands))
        # A command that failed on the base may rightly need a new test file, but no stand-in.
        return lost | self._lost_on(self.change.without_unused(), red & commands)

    def _lost_on(self, snapshot: SnapshotId, due: set[str]) -> set[str]:
        if not (due := due - self.flaky):
            return set()
        run = self._suite.on(snapshot, "the base's own tests")
        lost = {
            name
            for then, now, there in zip(self.base.results, self.results, run, strict=True)
            for name in due & then.tests.keys()
            if now.outcome(name) == "passed" and there.outcome(name) != "passed"
        }
        return lost - self._suite.flaky(snapshot, run, lost & having("failed", run))
