"""What came of a review, in its reader's terms. Every format is made from this."""

import shlex
from collections.abc import Iterable, Iterator
from typing import Literal

from engine.core.branch_review.run import ReviewRun
from engine.core.code.proof import Proof
from engine.core.dismissal import Dismissal
from engine.core.fingerprint import hides, too_broad
from engine.core.frozen import Frozen
from engine.core.probe.failures import steady
from engine.core.probe.ledger import Finding
from engine.core.probe.reproduction import fail_alike
from engine.core.probe.reuse import ReusedReview
from engine.core.proof.faults import ChangedBehaviour, Fault
from engine.core.proof.hindrances import Hindrance, HindranceKind
from engine.core.reviewed import Reviewed
from engine.core.run import Run
from engine.errors import InputError
from engine.review.problems import Problem, problems_from, untested_lines
from engine.review.unfinished import failures_so_far

Verdict = Literal["passed", "problems", "inconclusive", "unfinished"]

EXIT_CODES: dict[Verdict, int] = {"passed": 0, "problems": 1, "inconclusive": 3, "unfinished": 3}
REMEDYING_KEYS: dict[HindranceKind, str] = {
    "stale_build": "build",
    "installed_copy": "setup",
    "dependencies_differ": "setup",
    "withheld_file": "access.paths",
    "withheld_variable": "env",
    "no_network": "access.network",
    "no_service": "services",
    "empty_database": "verify",
    "missing_step": "verify",
    "guessed_service": "services",
    "guessed_variable": "env",
    "unbuilt_source": "setup",
    "out_of_time": "budget.command_seconds",
}


class InconclusiveCause(Hindrance):
    key: str
    """The key of `engine.yaml`, or for `access` of a task file, that removes it."""


class LineCounts(Frozen):
    """How many changed lines of code the tests ran."""

    run: int
    not_run: int
    unknown: int


class Review(Reviewed):
    verdict: Verdict
    verify: tuple[str, ...]
    lines: LineCounts
    problems: tuple[Problem, ...]
    """The most harmful first."""
    failures_so_far: tuple[Fault, ...]
    """What the tests have shown in an unfinished review that has no problems yet."""
    causes: tuple[InconclusiveCause, ...]
    """Why the tests could not have shown a problem. With no problem, they make the review inconclusive."""
    changed_behaviour: tuple[ChangedBehaviour, ...]
    minor: tuple[Problem, ...]
    """Reproduced and confirmed, but not worth holding the change back."""
    preexisting: tuple[Problem, ...]
    """Seen to fail, but on the base as well."""
    unconfirmed: tuple[Problem, ...]
    dismissed: tuple[Problem, ...]
    outdated_dismissals: tuple[Dismissal, ...]
    """Lines from an earlier release that would hide more than their own finding, and so hide nothing."""
    reused: ReusedReview | None
    """What was taken from the review of the previous push."""
    not_checked: tuple[str, ...]

    @property
    def entries(self) -> tuple[Problem, ...]:
        return (*self.problems, *self.minor, *self.preexisting, *self.unconfirmed, *self.dismissed)


def as_review(run: Run) -> ReviewRun:
    if not isinstance(run, ReviewRun):
        raise InputError(f"Run {run.id} is not a review. `engine show {run.id}` describes it.")
    return run


def review_of(run: Run) -> Review | None:
    if not (isinstance(run, ReviewRun) and run.reviewed):
        return None
    proof = run.proof or Proof()
    claims = [finding for finding in run.current_findings if finding.mark != "pass"]
    dismissed = [finding for finding in claims if run.is_dismissed(finding)]
    standing = [finding for finding in claims if finding not in dismissed]
    found = run.open_findings
    minor = [finding for finding in standing if finding.label == "minor"]
    old = [finding for finding in standing if finding not in found and _was_so_before(run, finding)]
    suspected = [
        finding
        for finding in standing
        if (finding.dismissed or finding in run.watchlist) and finding not in (*found, *minor, *old)
    ]
    problems = problems_from(run, found)
    # Behind a hindrance, a line that no test ran says nothing about the project's tests.
    if run.options.fail_on == "untested" and run.status == "done" and not proof.hindrances:
        problems += untested_lines(run)
    confirmed = {name for problem in problems for name in problem.ids}
    outdated = too_broad(run.dismissals, (*found, *minor, *old, *suspected))
    return Review(
        **dict(run.reviewed.but(verify_guessed=run.reviewed.verify_guessed and not run.replaced_checks)),
        verdict=_verdict(run, problems, proof),
        verify=run.task.verify,
        lines=LineCounts(
            run=len(proof.reached), not_run=len(proof.unreached), unknown=len(proof.reach_unknown)
        ),
        problems=problems,
        failures_so_far=failures_so_far(run),
        causes=tuple(
            InconclusiveCause(**dict(each), key=REMEDYING_KEYS[each.kind]) for each in proof.hindrances
        ),
        changed_behaviour=proof.changed_behaviour,
        minor=tuple(each for each in problems_from(run, minor) if each.id not in confirmed),
        preexisting=problems_from(run, (finding.but(label="pre-existing") for finding in old)),
        unconfirmed=tuple(each for each in problems_from(run, suspected) if each.id not in confirmed),
        dismissed=problems_from(run, dismissed),
        outdated_dismissals=tuple(
            each for each in outdated if not any(hides(each, finding) for finding in dismissed)
        ),
        reused=_reuse(run),
        not_checked=tuple(_not_checked(run, run.reviewed)),
    )


def _was_so_before(run: Run, finding: Finding) -> bool:
    if finding.label:
        return finding.label == "pre-existing"
    now, before = finding.result, finding.on_base
    alike = now and before and fail_alike(now, before) and steady(now.output) == steady(before.output)
    return bool(alike) and finding in run.watchlist


def _verdict(run: Run, problems: tuple[Problem, ...], proof: Proof) -> Verdict:
    if run.status != "done":
        return "unfinished"
    if problems:
        return "problems"
    return "inconclusive" if proof.hindrances else "passed"


def _reuse(run: Run) -> ReusedReview | None:
    return next((ledger.reuse for ledger in reversed(run.ledgers) if ledger.reading), None)


def _not_checked(run: Run, reviewed: Reviewed) -> Iterator[str]:
    shown = {name for ledger in run.ledgers for part in ledger.shown for name in part.requirements}
    if (reuse := _reuse(run)) and reuse.files:
        shown.update(each.id for each in run.requirements)
    if run.status != "done":
        yield "The review has not finished, so there may be more."
    elif not shown:
        yield "No model read the change. Only the tests show whether it does what was asked."
    elif unseen := [each.id for each in run.requirements if each.id not in shown]:
        yield f"No model checked the change against {', '.join(unseen)}."
    if not run.task.verify:
        yield "No tests were run, because no test command was found. Name one with --verify."
    if databases := run.guesses.several_databases:
        yield f"CI runs the tests on several databases ({', '.join(databases)}). This review ran them on one."
    if unread := dict.fromkeys(path for ledger in run.ledgers for path in ledger.not_read):
        yield f"Generated, vendored and binary files were not read: {_listed(unread)}."
    if reviewed.withheld:
        yield f"Files that may hold secrets were neither read nor tested: {_listed(reviewed.withheld)}."
    if reviewed.unseen_submodules:
        yield (
            "The change moves submodules to commits that are not checked out, so they were neither read nor "
            f"tested: {_listed(reviewed.unseen_submodules)}. Run `git submodule update --init --recursive`."
        )
    if unused := reviewed.unused_config:
        yield (
            f"Your `{unused}` was not used, because it differs from the base's, and a change cannot choose "
            f"its own settings. To use it, add `--config {shlex.quote(unused)}`."
        )
    if not (run.task.verify and (proof := run.proof)):
        return
    if proof.uncounted:
        yield (
            f"{_listed(proof.uncounted)} gave no results test by test. If it failed before the change, "
            "a new failure would go unnoticed."
        )
    if not proof.mutants_run:
        has_failed = proof.hindrances or any(finding.fault for finding in run.current_findings)
        why = " It does that only once the tests run properly and show no problem." if has_failed else ""
        why = " `budget.mutant_seconds` is 0." if run.task.budget.mutant_seconds == 0 else why
        yield f"The engine did not check whether the tests would notice a mistake in the changed lines.{why}"


def _listed(names: Iterable[str], most: int = 20) -> str:
    quoted = [f"`{name}`" for name in names]
    return ", ".join(quoted[:most]) + f" and {len(quoted) - most:,} more" * (len(quoted) > most)
