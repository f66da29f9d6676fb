"""Running the tests that say nothing again, on their own and under other conditions."""

import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Self

from engine.core.code.comparison import Results, having
from engine.core.code.results import SHORT_MESSAGE_CHARACTERS, Test
from engine.core.proof.hindrances import Hindrance
from engine.core.proof.request import TestRequest
from engine.core.service import Service
from engine.core.snapshot import BASE, SnapshotId
from engine.proof.context import Context

PURPOSE = "what the tests lack"
SAMPLE = 6
QUICK_SECONDS = 20
"""After a whole run that took longer, a cause is first looked for in a sample of the failing tests."""

_VARIES = re.compile(r"0x[0-9a-f]+|[\d.]+ ?m?s\b|duration_ms\W+[\d.]+|\d+:\d\d:\d\d[\d.,]*|/tmp/\S+")


@dataclass(frozen=True)
class SilentTests:
    """The tests of one command that are skipped or red, and the whole run that they were part of."""

    tools: Context
    whole: Results
    tests: Sequence[Test]

    @classmethod
    def of_each_command(
        cls, tools: Context, silent: Iterable[Test], run: Sequence[Results]
    ) -> Iterator[Self]:
        # A test that one command skips has had its say if another runs it.
        passed = having("passed", run)
        ids = {test.id for test in silent if test.outcome != "skipped" or test.id not in passed}
        for whole in run:
            tests = [test for test in whole.tests.values() if test.id in ids and test.outcome != "passed"]
            if tests and not whole.result.stopped_at:
                yield cls(tools, whole, tests)

    @property
    def own_network(self) -> bool:
        return self.tools.run.options.sandbox != "none" and not self.tools.run.task.access.network

    @cached_property
    def red(self) -> list[Test]:
        return [test for test in self.tests if test.outcome == "failed"]

    @cached_property
    def complaints(self) -> str:
        return "\n".join(self.words(test, self.whole) for test in self.tests)

    def words(self, test: Test, results: Results) -> str:
        return test.message if results.counted else results.result.output

    def among(self, ids: Collection[str]) -> Self:
        return replace(self, tests=[test for test in self.tests if test.id in ids])

    def sample(self, keeping: Collection[str]) -> Self | None:
        """With only a few of the red tests, which fail in different ways. None if that would save little.

        A test that waits for a server in vain is slow, and hundreds of them say no more than a few do.
        """
        by_complaint: dict[str, list[str]] = {}
        for test in self.red:
            if test.id not in keeping:
                by_complaint.setdefault(_gist(test.message), []).append(test.id)
        in_turn = zip_longest(*sorted(by_complaint.values(), key=len, reverse=True))
        left_out = set([name for names in in_turn for name in names if name][SAMPLE:])
        if len(left_out) < SAMPLE or self.whole.result.seconds < QUICK_SECONDS:
            return None
        return self.among({test.id for test in self.tests} - left_out)

    def command(self, *scripts: str) -> str:
        """The tests' own command, after scripts that prepare its shell."""
        return "\n".join([*scripts, self.whole.result.command])

    def run(
        self, command: str, snapshot: SnapshotId | None = None, services: tuple[Service, ...] | None = None
    ) -> Results:
        """By default they run on the change, with the task's services."""
        only = tuple(sorted(test.id for test in self.tests)) if self.whole.counted else ()
        result, budget = self.whole.result, self.tools.run.task.budget
        seconds = min(budget.command_seconds, 60 + (0 if result.timed_out else 2 * result.seconds))
        snapshot, request = snapshot or self.tools.run.snapshot, TestRequest(only=only, services=services)
        [results] = self.tools.test(PURPOSE, snapshot, [command], request=request, seconds=seconds)
        return results

    def now(self, test: Test, results: Results) -> Test | None:
        return results.get(test.id if self.whole.counted else results.result.command)

    def states(self, results: Results) -> dict[str, tuple[str, str]]:
        """For each test, its outcome and what it says, without what differs from one run to the next."""
        states: dict[str, tuple[str, str]] = {}
        for test in self.tests:
            now = self.now(test, results)
            if not now or (test.outcome == "skipped" and not now.loads):
                now = test
            words = self.words(now, results) if now.outcome == "failed" else ""
            states[test.id] = (now.outcome, _VARIES.sub("", words))
        return states

    def passing(self, results: Results) -> list[str]:
        """Those that pass in these results. A file that could not be loaded stands for the tests in it."""
        files = tuple(f"{test.id}::" for test in self.tests if not test.loads)
        own = (test.id for test in self.tests if (now := self.now(test, results)) and now.outcome == "passed")
        return [*own, *sorted(name for name in having("passed", [results]) if name.startswith(files))]

    def broken_by_the_change(self, command: str, services: tuple[Service, ...] | None = None) -> list[str]:
        """Those that, run in this way, pass on the base and fail on the change."""
        on_change = self.run(command, services=services)
        if on_change.result.passed:
            return []
        passing = self.passing(on_change)
        return [name for name in self.passing(self.run(command, BASE, services)) if name not in passing]

    def affected(self, results: Results) -> list[str]:
        """The tests that an experiment has changed, as opposed to chance or being run alone."""
        now, in_the_whole_run = self.states(results), self.states(self.whole)
        if now == in_the_whole_run:
            return []
        alone = self.states(self.run(self.command()))
        changed = [name for name in now if now[name] not in (alone[name], in_the_whole_run[name])]
        if any(alone[name] != in_the_whole_run[name] for name in changed):
            again = self.states(self.run(self.command(":")))
            changed = [name for name in changed if again[name] == alone[name] or now[name][0] != "failed"]
        return changed


def _gist(message: str) -> str:
    return re.sub(r"\d+", "", _VARIES.sub("", message[:SHORT_MESSAGE_CHARACTERS]))


def exporting(variables: Mapping[str, str]) -> list[str]:
    return [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]


def one_of_each_kind(found: Iterable[Hindrance]) -> list[Hindrance]:
    by_kind: dict[str, list[Hindrance]] = {}
    for each in found:
        by_kind.setdefault(each.kind, []).append(each)
    return [
        group[0].but(
            names=tuple(dict.fromkeys(name for each in group for name in each.names)),
            tests=tuple(dict.fromkeys(test for each in group for test in each.tests)),
            flags=tuple(word for flags in dict.fromkeys(each.flags for each in group) for word in flags),
        )
        for group in by_kind.values()
    ]
