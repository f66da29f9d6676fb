"""Test runs, and how one stands to another."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal

from engine.core.code.results import NO_REPORT, Outcome, Report, Test
from engine.core.events import CommandsRan
from engine.core.proof.reach import Place
from engine.core.snapshot import CommandResult

Mishap = Literal["unfinished", "failed"]
"""A bad ending that no test explains: the runner stops early, or the command fails though no test does."""


class NeverRan(Test):
    """Stands for a test that a failing run did not come to."""


class Results:
    """What one command showed. If its runners reported no test, the command itself counts as one."""

    def __init__(self, result: CommandResult, report: Report | None) -> None:
        self.result = result
        self._report = report
        self.counted = bool(report and report.tests)
        self.reach = report.reach if report else None
        self.mutants = report.mutants if report else ()
        self.flaw = report.flaw if report and (self.counted or report.flaw != NO_REPORT) else None

    @classmethod
    def of(cls, ran: CommandsRan) -> list["Results"]:
        return [cls(*each) for each in zip(ran.results, ran.reports, strict=True)]

    @cached_property
    def tests(self) -> Mapping[str, Test]:
        return self._report.tests if self._report and self.counted else {self.result.command: self._whole}

    @cached_property
    def mishap(self) -> Mishap | None:
        if self.flaw:
            return "unfinished"
        return "failed" if self.counted and not (self.result.passed or having("failed", [self])) else None

    def get(self, name: str) -> Test | None:
        """What became of a test that another run of the command had. None if it is gone."""
        if test := self.tests.get(name):
            return test
        if name == self.result.command:
            return self._whole
        for owner in _owners(name):
            if (test := self.tests.get(owner)) and not test.loads:
                return test._replace(id=name)
        if name in self._groups:  # It stood for tests that did not load, and now they speak for themselves.
            return Test(name, self._groups[name])
        if not self.result.passed and (self.flaw or not self.counted):
            return NeverRan(name, "failed", message="The run did not come to this test.", loads=False)
        return None

    def outcome(self, name: str) -> Outcome | None:
        return test.outcome if (test := self.get(name)) else None

    def is_subtest(self, name: str) -> bool:
        return any(owner in self.tests for owner in _owners(name))

    def has_tests_under(self, name: str) -> bool:
        return name in self._groups

    def reaching(self) -> dict[Place, frozenset[str]]:
        return self._report.reaching() if self._report else {}

    @cached_property
    def run_outside_tests(self) -> set[Place]:
        return {each.place for each in self.reach.visits if each.outside_tests} if self.reach else set()

    @property
    def _whole(self) -> Test:
        return Test(self.result.command, "passed" if self.result.passed and not self.flaw else "failed")

    @cached_property
    def _groups(self) -> dict[str, Outcome]:
        groups: dict[str, Outcome] = {}
        for test in self.tests.values():
            for owner in _owners(test.id):
                if groups.get(owner) != "passed":
                    groups[owner] = "skipped" if test.outcome == "skipped" else "passed"
        return groups


def _owners(name: str) -> Iterator[str]:
    while "::" in name:
        name = name.rpartition("::")[0]
        yield name


def having(outcome: Outcome, run: Iterable[Results]) -> set[str]:
    return {test.id for results in run for test in results.tests.values() if test.outcome == outcome}


def by_command(outcome: Outcome, run: Iterable[Results]) -> set[tuple[str, str]]:
    """Two commands may run one test under different settings, and rightly differ."""
    return {(each.result.command, name) for each in run for name in having(outcome, [each])}


def settled(runs: Sequence[Sequence[Results]]) -> list[Results]:
    """Each command's first run, unless that was a mishap and another run went better."""

    def best(first: Results, *others: Results) -> Results:
        candidates = [first, *(each for each in others if each.counted and first.mishap)]
        return min(candidates, key=lambda each: (None, "failed", "unfinished").index(each.mishap))

    return [best(*each) for each in zip(*runs, strict=True)]


def pairs(one: Sequence[Results], other: Sequence[Results]) -> Iterator[tuple[Test, Test | None]]:
    """Each test of one run of some commands, with what became of it in another."""
    for ours, theirs in zip(one, other, strict=True):
        yield from ((test, theirs.get(test.id)) for test in ours.tests.values())


def is_named(patterns: Iterable[str], name: str) -> bool:
    """A pattern is a test's id, a part of it between `::`, a folder, or any of these with wildcards."""
    parts = name.split("::")
    spans = {"::".join(parts[a:b]) for a in range(len(parts)) for b in range(a + 1, len(parts) + 1)}
    spans |= {span.partition("[")[0] for span in spans}
    return any(
        pattern in spans
        or name.startswith(f"{pattern.rstrip('/')}/")
        or ("*" in pattern and any(fnmatchcase(span, pattern) for span in spans))
        for pattern in patterns
    )


def listed(names: Iterable[str], most: int = 8) -> str:
    """For a prompt or a message, however many there are."""
    every = sorted(names)
    shown = ", ".join(name if len(name) <= 200 else f"{name[:200]}…" for name in every[:most])
    return shown + f", and {len(every) - most:,} more" * (len(every) > most)
