"""Running the tests that say nothing again, on their own and under other conditions."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from engine.core.code.comparison import Results
from engine.core.code.results import Test
from engine.core.proof.hindrances import Hindrance
from engine.core.proof.request import TestRequest
from engine.core.snapshot import SnapshotId
from engine.proof.context import Context

PURPOSE = "what the tests lack"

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
        ids = {test.id for test in silent}
        for whole in run:
            tests = [test for test in whole.tests.values() if test.id in ids]
            if tests and not whole.result.stopped_at:
                yield cls(tools, whole, tests)

    def words(self, test: Test, results: Results) -> str:
        return test.message if results.counted else results.result.output

    def run(self, command: str, snapshot: SnapshotId | None = None) -> Results:
        """By default they run on the change."""
        only = tuple(sorted(test.id for test in self.tests)) if self.whole.counted else ()
        result, budget = self.whole.result, self.tools.run.task.budget
        seconds = min(budget.command_seconds, 60 + (0 if result.timed_out else 2 * result.seconds))
        snapshot, request = snapshot or self.tools.run.snapshot, TestRequest(only=only)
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
