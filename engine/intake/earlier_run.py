"""A run that goes on from a finished one: a follow-up, or the mending of what a review found."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from engine.core.code.run import CodeRun
from engine.core.earlier import Earlier, EarlierRequest
from engine.core.events import Submitted
from engine.core.kinds import KINDS
from engine.core.ports import Blobs
from engine.core.research.run import ResearchRun
from engine.core.run import Run
from engine.core.service import joined
from engine.core.task import KindName, Task
from engine.delivery.lineage import base_after
from engine.errors import InputError
from engine.intake.submission import Intake
from engine.research import citations
from engine.review.fixing import fixing_task, reviewed_tree, to_be_mended
from engine.snapshots.base import open_base
from engine.snapshots.snapshot import Snapshot


def from_result_of(earlier: Run, asked: Task) -> Intake:
    def on_the_result(event: Submitted, home: Path, blobs: Blobs) -> Submitted:
        if not earlier.base:
            return event
        result = Snapshot(open_base(earlier.base, home.resolve(), blobs), blobs, earlier.snapshot)
        return event.but(base=base_after(earlier.id, earlier.base, result, home.resolve(), blobs))

    return Intake(_follow_up_task(earlier, asked), on_the_result, earlier=what_stands(earlier))


def from_problems_of(run: Run) -> Intake:
    review = to_be_mended(run)

    def on_the_change(event: Submitted, home: Path, blobs: Blobs) -> Submitted:
        reproductions = [command for command in event.task.verify if command not in review.task.verify]
        base = reviewed_tree(review, home, blobs)
        return event.but(base=base, mends=review.id, to_become_tests=reproductions)

    return Intake(fixing_task(review), on_the_change)


def _follow_up_task(earlier: Run, asked: Task) -> Task:
    """The earlier task's settings, with what is `asked` now."""
    if KINDS[earlier.task.kind].only_judges:
        raise InputError(
            f"Run {earlier.id} is a review, and has no result to go on from. "
            f"To mend what it found: engine review --run {earlier.id} --fix"
        )
    if earlier.status != "done":
        remedy = f' To add to it: engine answer {earlier.id} "..."' * bool(earlier.live or earlier.block)
        raise InputError(f"Run {earlier.id} is {earlier.status}, and --after needs one that is done.{remedy}")
    if not earlier.base and any((asked.verify, asked.setup, asked.build, asked.services, asked.env)):
        raise InputError(
            f"Run {earlier.id} is research, which runs no command. Leave out --verify and the like."
        )
    task = earlier.task
    return task.but(
        goal=asked.goal,
        requirements=asked.requirements,
        plan=None,
        # The earlier commands stay, because they run the earlier witnesses.
        verify=_union(task.verify, asked.verify),
        setup=asked.setup if "setup" in asked.model_fields_set else task.setup,
        build=asked.build if "build" in asked.model_fields_set else task.build,
        services=joined(asked.services, task.services),
        env=task.env | asked.env,
        access=task.access.widened(asked.access),
        known_failures=_union(task.known_failures, earlier.proof.preexisting if earlier.proof else ()),
    )


def what_stands(earlier: Run) -> Earlier:
    return _WHAT_STANDS[earlier.task.kind](earlier)


def _after_code(earlier: CodeRun) -> Earlier:
    obligations = (each for each in earlier.plan.obligations if each.requirement not in earlier.waived)
    examples = [each.example for each in obligations if each.example]
    duties = _union(earlier.progress.reproductions, examples)
    return Earlier(requests=_requests(earlier, earlier.waived), duties=duties)


def _after_research(earlier: ResearchRun) -> Earlier:
    report = earlier.research.report  # Its citations would be taken for those of the new run.
    text = citations.without(f"# {report.title}\n\n{report.body}") if report else None
    return Earlier(requests=_requests(earlier), report=text)


_WHAT_STANDS: dict[KindName, Callable[[Any], Earlier]] = {"code": _after_code, "research": _after_research}


def _requests(earlier: Run, waived: Collection[str] = ()) -> tuple[EarlierRequest, ...]:
    goal = earlier.task.goal
    requirements = [each.text for each in earlier.requirements if each.id not in waived and each.text != goal]
    request = EarlierRequest(run_id=earlier.id, goal=goal, requirements=tuple(requirements))
    return (*(earlier.earlier.requests if earlier.earlier else ()), request)


def _union(old: Sequence[str], new: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*old, *new)))
