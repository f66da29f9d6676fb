"""Some commands as a test suite: what it says of a snapshot, and which of its failures are steady."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from engine.core.code.comparison import Results, by_command, having
from engine.core.code.scope import is_test
from engine.core.snapshot import BASE, SnapshotId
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
        failures = {(command, name) for command, names in suspects.items() for name in names}
        last = max(map(self.commands.index, suspects))  # Earlier commands may build what it tests.
        again = [each.result.command for each in first if each.counted and each.result.command in suspects]
        commands = [*self.commands[: last + 1], *again * (QUICK_RERUNS - 1)]
        only = {name for _, name in failures} - set(self.commands)
        quick = self.tools.test("rerun", snapshot, commands, only=only, rerun=1)
        # A test that passes only when it runs alone is not flaky: another test breaks it.
        doubtful, flaky = failures & by_command("passed", quick), set[tuple[str, str]]()
        for rerun in range(1, WHOLE_RERUNS + 1):
            if flaky != doubtful:
                whole = self.tools.test("rerun", snapshot, self.commands, rerun=rerun)
                flaky |= doubtful & by_command("passed", whole)
        return {name for _, name in flaky} - {name for _, name in failures - flaky}

    def fleeting(self, snapshot: SnapshotId, tests: set[str]) -> set[str]:
        """Those that another run does not have, as when a random number or the time is part of the id."""
        again = self.tools.test("rerun", snapshot, self.commands, rerun=1) if tests else []
        return {name for name in tests if not any(each.get(name) for each in again)}

    def explained(self, snapshot: SnapshotId, first: Sequence[Results], forgiven: set[str]) -> list[bool]:
        """For each command, whether it fails only because of these tests."""

        def explains(index: int, results: Results) -> bool:
            if results.result.command in forgiven:
                return True
            failed = having("failed", [results])
            if not results.counted or results.flaw or results.result.timed_out or not failed:
                return False
            if not failed <= forgiven:
                return False
            rest = self.without_failures(snapshot, first)[index]
            if rest.result.passed or not rest.counted:
                return rest.result.passed
            # Its runner cannot leave tests out, or it has come to others that the base fails as well.
            if hidden := having("failed", [rest]) - forgiven:
                return hidden <= having("failed", [self.without_failures(BASE, first)[index]])
            return bool(having("failed", [rest]))

        return [not each.result.passed and explains(index, each) for index, each in enumerate(first)]

    def without_failures(self, snapshot: SnapshotId, first: Sequence[Results]) -> list[Results]:
        """A red test also keeps `make` or `&&` from the next check, so they get a run without it."""
        tests = [test for results in first if results.counted for test in results.tests.values()]
        files = {test.file for test in tests if test.file and test.id.startswith(test.file)}
        suffixes = tuple({PurePosixPath(path).suffix for path in files})
        unreached = {
            path
            for path in self.tools.workspace.files(snapshot)
            if path.endswith(suffixes) and path not in files and is_test(path)
        }
        passed = {test.id for test in tests if test.outcome == "passed"}
        return self.on(snapshot, "without the excused tests", passed | unreached)
