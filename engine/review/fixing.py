"""A code run that mends what a review found, on top of the reviewed change."""

from collections.abc import Iterator
from pathlib import Path

from engine.core.branch_review.run import ReviewRun
from engine.core.ports import Blobs
from engine.core.run import Run
from engine.core.snapshot import Base
from engine.core.task import Task
from engine.errors import InputError
from engine.review.problems import NOT_SHOWN_BY_A_COMMAND, Problem, failure_of, problems_from
from engine.snapshots.base import base_of, open_base
from engine.snapshots.snapshot import Snapshot

_MOST_TESTS_NAMED = 20
_MOST_ERROR_CHARACTERS = 1000
_RESTORE_THE_TESTS = "They must run and pass again, checking what they checked before the reviewed change."
_KEEP_AS_A_TEST = (
    "Add the same case to the project's own tests, so that it stays mended. Put it beside the tests of that "
    "code, written with their framework, helpers and naming, and add no separate script."
)


def can_be_mended(run: Run) -> bool:
    return isinstance(run, ReviewRun) and run.status == "done" and bool(run.open_findings)


def to_be_mended(run: Run) -> ReviewRun:
    if not (isinstance(run, ReviewRun) and can_be_mended(run)):
        raise InputError(f"Run {run.id} is not a finished review with an open finding, so it needs no fix.")
    return run


def fixing_task(review: ReviewRun) -> Task:
    findings, task = review.open_findings, review.task
    # A detector's failure is one of `verify`'s already. A model's command must keep the access it had.
    reproductions = [
        failure.command
        for finding in findings
        if (failure := failure_of(finding))
        and finding.basis != "detector"
        and task.access == task.probe_access
    ]
    if not (verify := tuple(dict.fromkeys((*task.verify, *reproductions)))):
        raise InputError("A fix needs a test command. Review again with --verify.")
    purpose = "".join(f"\n- {requirement.text}" for requirement in review.requirements)
    return task.but(
        kind="code",
        base=None,
        head=None,
        goal=f"Mend what review {review.id} found.\nKeep what the reviewed change was made for:{purpose}",
        requirements=[_requirement(problem, task) for problem in problems_from(review, findings)],
        verify=verify,
        known_failures=tuple(dict.fromkeys((*task.known_failures, *_may_stay_red(review)))),
    )


def reviewed_tree(review: ReviewRun, home: Path, blobs: Blobs) -> Base:
    assert review.base and review.reviewed
    home = home.resolve()
    head = Snapshot(open_base(review.base, home, blobs), blobs, review.snapshot)
    files = ((path, file) for path in head.paths if (file := head.file(path)))
    return base_of(files, head.rules, Path(review.base.path), review.reviewed.merge_base, home, blobs)


def _may_stay_red(review: ReviewRun) -> Iterator[str]:
    """What failed before the change, and what the user has dismissed."""
    if review.proof:
        yield from review.proof.preexisting
    for finding in review.findings:
        if (fault := finding.fault) and review.is_dismissed(finding):
            yield from fault.tests or filter(None, [fault.command])


def _requirement(problem: Problem, task: Task) -> str:
    place = ":".join(str(part) for part in (problem.path, problem.line) if part)
    lines = [f"This is no longer so{f' in {place}' if place else ''}: {problem.claim}", *problem.also]
    if problem.tests:
        lines += ["It concerns these tests:", *problem.tests[:_MOST_TESTS_NAMED]]
        if problem.kind in NOT_SHOWN_BY_A_COMMAND:
            lines.append(_RESTORE_THE_TESTS)
        if problem.output:
            lines += ["The first of them fails with:", problem.output[:_MOST_ERROR_CHARACTERS]]
    elif problem.command:
        lines += ["This command fails now, and must pass:", problem.command]
        if problem.command not in task.verify:
            lines.append(_KEEP_AS_A_TEST)
    return "\n".join(lines)
