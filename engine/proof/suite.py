"""Some commands as a test suite, which can be run on any snapshot."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from engine.core.code.comparison import Results, having
from engine.core.code.scope import is_test
from engine.core.proof.observations import CommandHistory
from engine.core.proof.reach import Place
from engine.core.proof.request import TestRequest
from engine.core.snapshot import BASE, SnapshotId
from engine.proof.context import Context


@dataclass(frozen=True)
class Suite:
    tools: Context
    commands: Sequence[str]

    def on(
        self,
        snapshot: SnapshotId,
        purpose: str,
        only: Collection[str] = (),
        *,
        watch: Sequence[Place] = (),
        stop_at_failure: bool = False,
        rerun: int = 0,
        seconds: float | None = None,
    ) -> list[Results]:
        """A run that has been made already is not repeated, unless `rerun` gives it a new number."""
        request = self._request(only, watch, stop_at_failure)
        return self.tools.test(
            purpose, snapshot, self.commands, request=request, rerun=rerun, seconds=seconds
        )

    def soon_on(
        self,
        snapshot: SnapshotId,
        only: Collection[str] = (),
        *,
        watch: Sequence[Place] = (),
        stop_at_failure: bool = False,
        seconds: float | None = None,
    ) -> None:
        """Announces a call of `on`, so that its run can start on a free core."""
        self.tools.test_soon(snapshot, self.commands, self._request(only, watch, stop_at_failure), seconds)

    def listed_on(self, snapshot: SnapshotId, files: Collection[str] = ()) -> list[Results]:
        """Only the ids count. A runner that cannot list its tests runs them."""
        return self.tools.test("list of tests", snapshot, self.commands, request=_listing(files))

    def soon_listed_on(self, snapshot: SnapshotId, files: Collection[str] = ()) -> None:
        self.tools.test_soon(snapshot, self.commands, _listing(files))

    def _request(self, only: Collection[str], watch: Sequence[Place], stop_at_failure: bool) -> TestRequest:
        # A command that counts as one test cannot be narrowed, and its whole run may be at hand already.
        only = () if set(only) & set(self.commands) else only
        return TestRequest(only=tuple(sorted(only)), watch=tuple(watch), stop_at_failure=stop_at_failure)

    def histories(
        self,
        snapshot: SnapshotId,
        results: Sequence[Results],
        on_base: Sequence[Results] | None,
        excusable: Collection[str],
        *,
        briefly: bool = False,
    ) -> list[CommandHistory]:
        """Each command's run, with one more wherever only `excusable` tests fail.

        That run is there to reach the checks after the tests. With `briefly`, it first tries to get there
        with one passing test from each command, which is enough unless a coverage limit objects.
        """
        histories = []
        for index, now in enumerate(results):
            history = CommandHistory(now, on_base[index] if on_base else None)
            failed = having("failed", [now])
            if not now.result.passed and now.counted and failed and failed.issubset(excusable):
                rest = self._without_failures(snapshot, results, briefly=briefly)[index]
                if briefly and not rest.result.passed:
                    rest = self._without_failures(snapshot, results)[index]
                history = history._replace(change_without_failures=rest)
            rest_passes = history.change_without_failures and history.change_without_failures.result.passed
            if not (now.result.passed or rest_passes) and on_base and _has_red_tests(on_base[index]):
                history = history._replace(base_without_failures=self._without_failures(BASE, on_base)[index])
            histories.append(history)
        return histories

    def _without_failures(
        self, snapshot: SnapshotId, first: Sequence[Results], *, briefly: bool = False
    ) -> list[Results]:
        """The tests that passed, and the test files that the first run never came to."""
        tests = [test for results in first if results.counted for test in results.tests.values()]
        files = {test.file for test in tests if test.file and test.id.startswith(test.file)}
        suffixes = tuple({PurePosixPath(path).suffix for path in files})
        not_run = {
            path
            for path in self.tools.workspace.files(snapshot)
            if path.endswith(suffixes) and path not in files and is_test(path)
        }
        by_command = (sorted(having("passed", [each])) for each in first if each.counted)
        passed = {name for names in by_command for name in (names[:1] if briefly else names)}
        return self.on(snapshot, "without the excused tests", passed | not_run)


def narrowed_to(groups: Collection[str], tests: Iterable[str]) -> set[str]:
    """Whole groups, and the tests outside them. Groups are known beforehand, so their run can start early."""
    return {*groups, *(name for name in tests if not is_among(groups, name))}


def is_among(groups: Collection[str], test: str) -> bool:
    """A group is a file, a class, or a test with all of its parameters and subtests."""
    file = test.partition("::")[0]
    parts = test.removeprefix(file).partition("[")[0].split("::")
    return any(file + "::".join(parts[:end]) in groups for end in range(1, len(parts) + 1))


def _listing(files: Collection[str]) -> TestRequest:
    return TestRequest(only=tuple(sorted(files)), list_only=True)


def _has_red_tests(results: Results) -> bool:
    return results.counted and not results.result.passed and bool(having("failed", [results]))
