"""Some commands as a test suite: what it says of a snapshot, and which of its failures are steady."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from engine.core.code.comparison import Results, having
from engine.core.snapshot import SnapshotId
from engine.sensors import Context

QUICK_RERUNS = 3
"""Of just the tests that failed. They share one copy, so that a project is built once."""
WHOLE_RERUNS = 5
"""At most, and only once a quick rerun has passed."""


@dataclass(frozen=True)
class Suite:
    tools: Context
    commands: Sequence[str]

    def on(
        self, snapshot: SnapshotId, purpose: str, only: Collection[str] = (), seconds: float | None = None
    ) -> list[Results]:
        # A command that counts as one test cannot be narrowed, and its whole run may be at hand already.
        only = () if set(only) & set(self.commands) else only
        return self.tools.test(purpose, snapshot, self.commands, only=only, seconds=seconds)

    def flaky(self, snapshot: SnapshotId, first: Sequence[Results], failed: set[str]) -> set[str]:
        """Those of the tests that failed in a first run which pass in another."""
        # What did not build or never ended would only do so again, and slowly.
        suspects = {
            each.result.command: names
            for each in first
            if not each.result.timed_out
            and (names := {name for name in failed & each.tests.keys() if each.tests[name].loads})
        }
        if not suspects:
            return set()
        failed = set().union(*suspects.values())
        last = max(map(self.commands.index, suspects))  # Earlier commands may build what it tests.
        again = [each.result.command for each in first if each.counted and each.result.command in suspects]
        commands = [*self.commands[: last + 1], *again * (QUICK_RERUNS - 1)]
        quick = self.tools.test("rerun", snapshot, commands, only=failed - set(self.commands), rerun=1)
        # A test that passes only when it runs alone is not flaky: another test breaks it.
        doubtful, flaky = failed & having("passed", quick), set[str]()
        for rerun in range(1, WHOLE_RERUNS + 1):
            if flaky != doubtful:
                flaky |= doubtful & having(
                    "passed", self.tools.test("rerun", snapshot, self.commands, rerun=rerun)
                )
        return flaky

    def explained(self, snapshot: SnapshotId, first: Sequence[Results], forgiven: set[str]) -> list[bool]:
        """For each command, whether it fails only because of these tests."""

        def candidate(results: Results) -> bool:
            failed = having("failed", [results])
            whole_story = not results.counted or not (results.flaw or results.result.timed_out)
            return not results.result.passed and whole_story and bool(failed) and failed <= forgiven

        explained = [candidate(results) for results in first]
        if any(yes and results.counted for yes, results in zip(explained, first, strict=True)):
            # A red test also keeps `make` or `&&` from the next check, so they get a run without it.
            others = having("passed", (results for results in first if results.counted))
            for index, rest in enumerate(self.on(snapshot, "without the excused tests", others)):
                if (
                    first[index].counted
                    and not rest.result.passed
                    and not (rest.counted and having("failed", [rest]))
                ):
                    explained[index] = False
        return [
            not results.result.passed and (yes or results.result.command in forgiven)
            for yes, results in zip(explained, first, strict=True)
        ]
