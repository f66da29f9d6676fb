"""Trying many mutants with one start of the test runner."""

import zlib
from collections.abc import Collection, Mapping, Sequence

from engine.core.code.comparison import Results
from engine.core.proof.batch import Batch, BatchedMutant
from engine.core.proof.request import TestRequest
from engine.core.run import Run
from engine.proof.change import Change
from engine.proof.experiments import Experiments
from engine.syntax.languages import language_of
from engine.syntax.mutants import Mutant

MUTANTS_FOR_TWO_BATCHES = 8
"""With fewer, a second start of the runner costs more than a second core saves."""


def noticed_in_batches(
    experiments: Experiments, mutants: Mapping[Mutant, Collection[str]]
) -> dict[Mutant, bool]:
    """Whether the tests notice each of the mutants that can be tried without a fresh start.

    Each comes with the tests that run its line, or with none if the line runs as its file loads.
    """
    tools, commands, change = experiments.suite.tools, experiments.suite.commands, experiments.change
    suitable = [
        (mutant, without_subtests(tests or experiments.passing, experiments.on_change))
        for mutant, tests in mutants.items()
        if _can_be_swapped_in(mutant, runs_on_load=not tests)
        and set(commands).isdisjoint(tests or experiments.passing)
    ]
    if not (suitable and experiments.has_time and can_batch(tools.run)):
        return {}
    one_run, seconds_left = experiments.seconds_of_one_run, experiments.budget - experiments.seconds_spent
    # The number does not depend on the cores, since another machine may take the step up again.
    count = 2 if len(suitable) >= MUTANTS_FOR_TWO_BATCHES and seconds_left >= 2 * one_run else 1
    shares = [dict(suitable[start::count]) for start in range(count)]
    requests = [request_for(change, share) for share in shares]
    seconds = min(max(seconds_left / count, one_run), tools.run.task.budget.command_seconds)
    for request in requests[1:]:
        tools.test_soon(change.head, commands, request, seconds)
    noticed: dict[Mutant, bool] = {}
    for share, request in zip(shares, requests, strict=True):
        run = tools.test("mutant", change.head, commands, request=request, seconds=seconds)
        experiments.seconds_spent += sum(each.result.seconds for each in run)
        pairs = zip(experiments.on_change, run, strict=True)
        noticed |= verdicts(share, [pair for pair in pairs if pair[0] in experiments.judging])
    return noticed


def can_batch(run: Run) -> bool:
    """Whether several mutants can share one start of the test runner.

    They cannot if the task has a `build`, which would have to run again for each. Nor can they if the tests
    use a service or reach outside the sandbox, since what one mutant leaves there could fail the next.
    """
    task = run.task
    return not (task.build or task.services or task.access.granted) and run.options.sandbox != "none"


def request_for(change: Change, mutants: Mapping[Mutant, Collection[str]]) -> TestRequest:
    """Each mutant comes with its tests. A runner that cannot try a batch runs none of them."""
    only = sorted(set[str]().union(*mutants.values()))
    positions = {name: position for position, name in enumerate(only)}
    batched = (
        _as_edit(change, mutant, sorted(positions[name] for name in tests))
        for mutant, tests in mutants.items()
    )
    batch = Batch(mutants=tuple(batched), likeliest_files=tuple(sorted(change.own_tests("after"))))
    return TestRequest(only=tuple(only), list_only=True, batch=batch)


def without_subtests(tests: Collection[str], run: Sequence[Results]) -> set[str]:
    """A subtest runs only with its parent, and fails a fork as its parent does."""
    return {name for name in tests if not any(each.is_subtest(name) for each in run)}


def verdicts(
    mutants: Mapping[Mutant, Collection[str]], compared: Sequence[tuple[Results, Results]]
) -> dict[Mutant, bool]:
    """Whether each mutant was noticed. `compared` pairs a command's run on the change with its batch.

    A mutant is absent unless a test noticed it, or each command ran all of its tests that reach the line.
    """
    found = {}
    for position, (mutant, tests) in enumerate(mutants.items()):
        is_complete = True
        for then, now in compared:
            results = [each for each in now.mutants if each.position == position]
            if any(each.noticed for each in results):
                found[mutant] = True
            is_complete &= sum(each.passed for each in results) == len(then.tests.keys() & tests)
        if is_complete:
            found.setdefault(mutant, False)
    return found


def _can_be_swapped_in(mutant: Mutant, *, runs_on_load: bool) -> bool:
    """Jest and Vitest load a file again for each test file. Python has loaded it once, before it forks."""
    language = language_of(mutant.path)
    grammar = language.grammar if language else None
    return grammar in ("javascript", "typescript", "tsx") or (grammar == "python" and not runs_on_load)


def _as_edit(change: Change, mutant: Mutant, tests: Sequence[int]) -> BatchedMutant:
    old, new = (text.removeprefix("\ufeff") for text in (change.runnable[mutant.path][1], mutant.text))
    start = _length_in_common(old, new)
    same_end = _length_in_common(old[start:][::-1], new[start:][::-1])
    return BatchedMutant(
        path=mutant.path,
        checksum=zlib.crc32(old.encode(errors="replace")),
        start=start,
        end=len(old) - same_end,
        replacement=new[start : len(new) - same_end],
        tests=tuple(tests),
    )


def _length_in_common(one: str, other: str) -> int:
    differences = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
