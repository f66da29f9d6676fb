"""Holding a run of some commands against the base's."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from engine.core.code.comparison import Results, pairs
from engine.core.code.results import Test
from engine.core.code.verification import Check, CheckKind
from engine.core.snapshot import SnapshotId
from engine.sensors.suite import Suite

MOST_FAULTS = 12
_NOW = {"failed": "still fails", "skipped": "is now skipped", None: "has been removed"}


class Fault(NamedTuple):
    text: str
    command: str | None = None

    @property
    def claim(self) -> str:
        return self.text.partition("\n")[0]


class Loss(NamedTuple):
    """A test that does not pass now, and should."""

    then: Test | None
    now: Test | None
    command: str

    @property
    def test(self) -> Test:
        test = self.then or self.now
        assert test
        return test

    @property
    def claim(self) -> str:
        if self.then is None:
            return f"{self.test.id} is new, and fails."
        now = _NOW[self.now.outcome] if self.now else _NOW[None]
        if self.then.outcome == "passed":
            now = now.replace("still", "now")
        return f"{self.test.id} {self.then.outcome} on the base, and {now}."

    @property
    def fault(self) -> Fault:
        return Fault(f"{self.claim}\n{self.now.message if self.now else ''}", self.command)


def losses(base: Sequence[Results], head: Sequence[Results]) -> Iterator[Loss]:
    known = {test.id for results in base for test in results.tests.values() if test.outcome != "skipped"}
    for old_run, new_run in zip(base, head, strict=True):
        command = new_run.result.command
        for then, now in pairs([old_run], [new_run]):
            if then.outcome != "skipped" and not (now and now.outcome == "passed"):
                yield Loss(then, now, command)
        for new, before in pairs([new_run], [old_run]):
            if new.outcome == "failed" and new.id not in known:
                yield Loss(before if before and before.outcome == "failed" else None, new, command)


def faults(found: Collection[Loss]) -> list[Fault]:
    """However many tests there are."""
    ordered = sorted(found, key=lambda loss: loss.test.id)
    told, rest = [loss.fault for loss in ordered[:MOST_FAULTS]], ordered[MOST_FAULTS:]
    return [*told, Fault(f"{len(rest):,} more tests do not pass.", rest[0].command)] if rest else told


def checks(
    kind: CheckKind, suite: Suite, snapshot: SnapshotId, results: Sequence[Results], forgiven: set[str]
) -> list[Check]:
    explained = suite.explained(snapshot, results, forgiven)
    return [
        Check(kind=kind, result=each.result, excused=yes)
        for each, yes in zip(results, explained, strict=True)
    ]
