"""Runs that end badly though no test says why, as when the runner crashes. One such run may be chance."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from engine.core.code.comparison import Results, settled
from engine.core.proof.observations import CommandHistory, HowOften
from engine.core.proof.reach import Place
from engine.core.snapshot import BASE, SnapshotId
from engine.proof.reruns import WHOLE_RERUNS
from engine.proof.suite import Suite


class Settled(NamedTuple):
    results: list[Results]
    mishaps: Mapping[str, Results]
    """The first run of each command for which `results` has a repeat."""


def get_past(
    suite: Suite,
    snapshot: SnapshotId,
    first: Sequence[Results],
    only: Collection[str] = (),
    *,
    watch: Sequence[Place] = (),
    also_if_failing: Collection[str] = (),
    prone: Collection[str] = (),
) -> Settled:
    """Repeats a run whose runner did not finish, or in which one of `also_if_failing` failed for no test.

    The `prone` commands are known to have mishaps by chance, so they get more tries.
    """

    def tries(each: Results) -> int:
        command = each.result.command
        if not each.mishap or each.result.timed_out or each.result.stopped_at:
            return 0
        if not (each.flaw or command in also_if_failing):
            return 0
        if command in prone:
            return WHOLE_RERUNS
        return 2 if each.flaw and each.counted else 1

    runs, results = [first], list(first)
    while any(then is now and tries(then) >= len(runs) for then, now in zip(first, results, strict=True)):
        runs.append(suite.on(snapshot, "rerun", only, watch=watch, rerun=len(runs)))
        results = settled(runs)
    replaced = (then for then, now in zip(first, results, strict=True) if then is not now)
    return Settled(results, {each.result.command: each for each in replaced})


def with_mishaps(
    suite: Suite,
    commands: Sequence[CommandHistory],
    on_change: Mapping[str, Results],
    on_base: Mapping[str, Results],
) -> list[CommandHistory]:
    """Adds each mishap of the change, and whether the base has such mishaps too."""

    def on_base_too(index: int, run: Results) -> HowOften:
        if (base := commands[index].base) and base.mishap == run.mishap:
            return "always"
        if (first := on_base.get(run.result.command)) and first.mishap == run.mishap:
            return "at times"
        more = (suite.on(BASE, "rerun", rerun=number)[index] for number in range(1, WHOLE_RERUNS + 1))
        return "at times" if any(each.mishap == run.mishap for each in more) else "never"

    return [
        each._replace(replaced_run=run, on_base_too=on_base_too(index, run))
        if (run := on_change.get(each.change.result.command))
        else each
        for index, each in enumerate(commands)
    ]
