"""What a command's test runners said, test by test."""

import base64
import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import compress
from types import MappingProxyType
from typing import Literal, NamedTuple, Self

from engine.core.frozen import Frozen
from engine.core.proof.batch import MutantResult
from engine.core.proof.reach import Place, Reach

Outcome = Literal["passed", "failed", "skipped"]
"""An error is `failed`. An expected failure and a todo are `skipped`."""

MESSAGE_CHARACTERS = 600
ALL_MESSAGES_CHARACTERS = 60_000
"""For the distinct messages of each outcome. Once they have used it up, each keeps only its start."""
SHORT_MESSAGE_CHARACTERS = 100
NO_REPORT = "it wrote no report that `results` names (one left from before does not count)"
"""The flaw, too, of a command that was never meant to write one, such as a linter's."""

_WEIGHT = {"skipped": 0, "passed": 1, "failed": 2}


class Test(NamedTuple):
    id: str
    """The same on every snapshot and in every run: `FILE::NAME`, or `PACKAGE::NAME` where files mean less.

    A subtest's id is its parent's, `::` and its own name.
    """
    outcome: Outcome
    """A subtest is a test of its own, and its failure is not its parent's."""
    file: str | None = None
    """From the repository's root."""
    message: str = ""
    """Why it failed, or why it was skipped."""
    loads: bool = True
    """False for what stands for a file, package or class that failed to import, compile or be set up.

    Its tests are absent. Their ids would begin with this one's and `::`.
    """

    def joined(self, other: "Test") -> "Test":
        """One result for a test that ran twice. Any failure counts, and a pass outweighs a skip."""
        return max(self, other, key=lambda test: _WEIGHT[test.outcome])


class Report(Frozen):
    runners: tuple[str, ...]
    packed: str
    """The tests, compressed, so that 20,000 cost little in an event."""
    flaw: str | None = None
    """Why this is not the whole story: a runner did not finish, or a report is cut off, stale or missing."""
    reach: Reach | None = None
    """None if no place was watched, or no runner could record."""
    mutants: tuple[MutantResult, ...] = ()
    """Of the request's batch."""

    @classmethod
    def of(cls, tests: Iterable[Test], runners: Iterable[str] = (), flaw: str | None = None) -> Self:
        by_id: dict[str, Test] = {}
        for test in tests:
            by_id[test.id] = by_id[test.id].joined(test) if test.id in by_id else test
        packed = _pack(_bounded(by_id[name] for name in sorted(by_id)))
        return cls(runners=tuple(sorted(set(runners))), packed=packed, flaw=flaw)

    @property
    def tests(self) -> Mapping[str, Test]:
        """By id."""
        return _unpack(self.packed)

    def reworded(self, change: Callable[[str], str]) -> Self:
        """With each id and message changed. The tests keep their order, by which `reach` names them."""
        tests = (
            test._replace(id=change(test.id), message=change(test.message)) for test in self.tests.values()
        )
        return self.but(packed=_pack(tests), flaw=self.flaw and change(self.flaw))

    def reaching(self) -> dict[Place, frozenset[str]]:
        """The ids of the tests that ran each place that was watched."""
        visits = self.reach.visits if self.reach else ()
        # Neighbouring places are mostly run by the same tests, and then they share one set.
        distinct = {each.tests: each for each in visits}
        ids = {tests: frozenset(compress(self.tests, each.flags)) for tests, each in distinct.items()}
        return {each.place: ids[each.tests] for each in visits}


def _bounded(tests: Iterable[Test]) -> Iterator[Test]:
    room = dict.fromkeys(_WEIGHT, ALL_MESSAGES_CHARACTERS)
    whole: set[str] = set()
    for test in tests:
        message = test.message[:MESSAGE_CHARACTERS]
        if message not in whole and room[test.outcome] >= len(message):
            whole.add(message)
            room[test.outcome] -= len(message)
        yield test._replace(message=message if message in whole else message[:SHORT_MESSAGE_CHARACTERS])


def _pack(tests: Iterable[Test]) -> str:
    """In place of a message that an earlier row has, a row holds the position of that row."""
    first_rows: dict[str, int] = {}
    rows = []
    for position, test in enumerate(tests):
        first = first_rows.setdefault(test.message, position) if test.message else position
        rows.append(test if first == position else (*test[:3], first, *test[4:]))
    return base64.b64encode(zlib.compress(json.dumps(rows, separators=(",", ":")).encode())).decode()


@lru_cache(maxsize=8)
def _unpack(packed: str) -> Mapping[str, Test]:
    rows = json.loads(zlib.decompress(base64.b64decode(packed)))
    for row in rows:
        if isinstance(row[3], int):
            row[3] = rows[row[3]][3]
    return MappingProxyType({row[0]: Test(*row) for row in rows})
