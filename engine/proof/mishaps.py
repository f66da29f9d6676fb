"""Runs that end badly though no test says why, as when the runner crashes. One such run may be chance."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from engine.core.code.comparison import Results, settled
from engine.core.proof.observations import CommandHistory
from engine.core.proof.reach import Place
from engine.core.snapshot import BASE, SnapshotId
from engine.proof.reruns import WHOLE_RERUNS
from engine.proof.suite import Suite

REPEATS = 2


class Settled(NamedTuple):
    results: list[Results]
    mishaps: Mapping[str, Results]
    """By command, the first run wherever a later one has taken its place."""


def get_past(
    suite: Suite,
    snapshot: SnapshotId,
    first: Sequence[Results],
    only: Collection[str] = (),
    *,
    watch: Sequence[Place] = (),
    expected_to_pass: Collection[str] = (),
) -> Settled:
    """Repeats a run whose runner did not finish, until it does or stops at the same test twice.

    A command that is `expected_to_pass` is also repeated if it fails after its tests have passed.
    """
    doubted = [
        index
        for index, each in enumerate(first)
        if each.is_mishap and (each.flaw or each.result.command in expected_to_pass)
        if not (each.result.timed_out or each.result.stopped_at)
    ]
    runs = [first]
    while doubted and len(runs) <= REPEATS:
        last, again = runs[-1], suite.on(snapshot, "rerun", only, watch=watch, rerun=len(runs))
        doubted = [i for i in doubted if again[i].is_mishap and again[i].tests.keys() != last[i].tests.keys()]
        runs.append(again)
    results = settled(runs)
    replaced = (then for then, now in zip(first, results, strict=True) if then is not now)
    return Settled(results, {each.result.command: each for each in replaced})


def with_mishaps(
    suite: Suite,
    commands: Sequence[CommandHistory],
    on_change: Mapping[str, Results],
    on_base: Collection[str],
) -> list[CommandHistory]:
    """Adds each mishap of the change, and whether the base has one too. `on_base` are those known to."""
    shared = {*on_base, *_commands_with_mishaps([each.base for each in commands if each.base])}
    for number in range(1, WHOLE_RERUNS + 1):
        if not shared.issuperset(on_change):
            shared |= _commands_with_mishaps(suite.on(BASE, "rerun", rerun=number))
    return [
        each._replace(mishap=mishap, base_has_mishaps=mishap.result.command in shared)
        if (mishap := on_change.get(each.change.result.command))
        else each
        for each in commands
    ]


def _commands_with_mishaps(run: Sequence[Results]) -> set[str]:
    return {each.result.command for each in run if each.is_mishap}
