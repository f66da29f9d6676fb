"""Finding the review that a new push of a branch goes on from.

It comes from the store alone, which no command in the sandbox can reach. Nothing of it is kept in the
repository, where a branch could write it.
"""

from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from engine.core.branch_review.run import ReviewRun
from engine.core.events import Submitted
from engine.core.previous_review import PreviousReview
from engine.core.probe.ledger import Finding, Status
from engine.core.run import Run
from engine.errors import EngineError
from engine.review.outcome import as_review

if TYPE_CHECKING:
    from engine.store.runs import Store

_RUNS_SEARCHED = 1000
_MAY_DIFFER = {"goal", "requirements", "base", "head"}


def with_previous_review(event: Submitted, store: "Store", redis_url: str | None) -> Submitted:
    """Adds the newest finished review in which a model read this branch under the same conditions."""
    options, reviewed = event.options, event.reviewed
    if not (reviewed and reviewed.branch) or options.fresh or options.no_model or options.replay:
        return event
    if _can_reach_outside(event, redis_url):
        return event
    for summary in store.summaries(_RUNS_SEARCHED):
        if (summary.kind, summary.status, summary.goal) == ("review", "done", event.task.goal):
            with suppress(EngineError):  # `engine gc` may have removed it just now.
                if previous := _starting_point(as_review(store.load(summary.run_id)), event):
                    return event.but(previous_review=previous)
    return event


def _can_reach_outside(event: Submitted, redis_url: str | None) -> bool:
    """If the branch's code could, it might have rewritten the stored review. `setup` has the network."""
    task = event.task
    store_is_open = bool(redis_url and not urlsplit(redis_url).password)
    granted = task.access.granted or task.probe_access.granted
    return event.options.sandbox == "none" or granted or (bool(task.setup) and store_is_open)


def _starting_point(earlier: ReviewRun, event: Submitted) -> PreviousReview | None:
    then, now = earlier.reviewed, event.reviewed
    readings = [ledger.reading for ledger in earlier.ledgers if ledger.reading]
    if not (then and now and readings) or then.branch != now.branch:
        return None
    if earlier.scripted or earlier.options.sandbox != event.options.sandbox:
        return None
    if earlier.task.model_dump(exclude=_MAY_DIFFER) != event.task.model_dump(exclude=_MAY_DIFFER):
        return None
    asked, asked_now = earlier.requirements, event.task.numbered_requirements()
    # Each new commit brings a message, which says what that commit is for and leaves the others standing.
    only_commits_added = then.requirements_from == now.requirements_from == "commits"
    if asked != (asked_now[: len(asked)] if only_commits_added else asked_now):
        return None
    behaviour = earlier.proof.changed_behaviour if earlier.proof else ()
    return PreviousReview(
        run_id=earlier.id,
        reading=readings[-1],
        findings=_standing(earlier),
        intended_behaviour=tuple(each for each in behaviour if each.asked_for),
        same_base=then.merge_base == now.merge_base,
        has_new_requirements=asked != asked_now,
    )


def _standing(run: Run) -> tuple[Finding, ...]:
    """The tests speak for themselves on each push, so their findings are left out."""
    regraded = {finding.regrades for finding in run.findings}
    return tuple(
        finding
        for finding in run.findings
        if finding.mark != "pass"
        and finding.basis != "detector"
        and finding.id not in regraded
        and (finding.status is not Status.FALSE_ALARM or finding.dismissed)
    )
