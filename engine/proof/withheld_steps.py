"""Whether tests say nothing because CI runs a step before them that the task leaves out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engine.core.proof.hindrances import Hindrance
from engine.core.snapshot import BASE, SnapshotId
from engine.proof.withheld_tests import SilentTests


class _Need(NamedTuple):
    steps: list[str]
    tests: set[str]
    """They pass after those steps, and not without them."""


def missing_steps(inquiries: Sequence[SilentTests]) -> Iterator[Hindrance]:
    """There is one inquiry for each command that has such tests."""
    needs = {each.whole.result.command: need for each in inquiries if (need := _need(each))}
    if not needs:
        return
    mended = {command: _after(need.steps, command) for command, need in needs.items()}
    verify = (mended.get(command, command) for command in inquiries[0].tools.run.task.verify)
    yield Hindrance(
        kind="missing_step",
        names=tuple(dict.fromkeys(step for need in needs.values() for step in need.steps)),
        tests=tuple(sorted({name for need in needs.values() for name in need.tests})),
        flags=tuple(word for command in verify for word in ("--verify", command)),
    )


def _need(silent: SilentTests) -> _Need | None:
    run = silent.tools.run
    # On this machine's own network, a step from CI could reach a database of the user's.
    if not (run.guesses.steps_not_taken and silent.own_network):
        return None
    # If the change breaks the tests or the step, only the base can show the need.
    return _need_on(run.snapshot, silent) or _need_on(BASE, silent)


def _need_on(side: SnapshotId, silent: SilentTests) -> _Need | None:
    def passing_after(steps: Sequence[str]) -> set[str]:
        return set(silent.passing(silent.run(_after(steps, silent.command()), side)))

    steps = list(silent.tools.run.guesses.steps_not_taken)
    # Some may pass by chance, or for being run alone.
    if not (passing := passing_after(steps)) or not (tests := passing - passing_after(())):
        return None
    for step in list(steps):
        rest = [other for other in steps if other != step]
        if tests <= passing_after(rest):
            steps = rest
    return _Need(steps, tests)


def _after(steps: Sequence[str], command: str) -> str:
    return "".join(f"({step}); " for step in steps) + command
