"""What came of a review, in its reader's terms. Every format is made from this."""

from collections.abc import Iterable, Iterator
from typing import Literal

from engine.core.fingerprint import fingerprint
from engine.core.frozen import Frozen
from engine.core.probe.claim import CHECKS_PATH, PLAN_PATH, TASK_PATH
from engine.core.probe.ledger import Finding, Label
from engine.core.reviewed import Reviewed
from engine.core.run import Run
from engine.core.snapshot import CommandResult


class Problem(Frozen):
    id: str
    """Its fingerprint."""
    label: Label | None
    claim: str
    path: str | None
    line: int | None
    requirement: str | None
    command: str | None
    """Run from the project's folder, it shows the problem."""
    output: str | None


class Review(Reviewed):
    verdict: Literal["passed", "problems", "unfinished"]
    verify: tuple[str, ...]
    problems: tuple[Problem, ...]
    minor: tuple[Problem, ...]
    """Reproduced and confirmed, but not worth holding the change back."""
    preexisting: tuple[Problem, ...]
    """Seen to fail, but on the base as well."""
    unconfirmed: tuple[Problem, ...]
    dismissed: tuple[Problem, ...]
    not_checked: tuple[str, ...]


def review_of(run: Run) -> Review | None:
    if not run.reviewed:
        return None
    problems = [issue.finding for issue in run.issues]
    dismissed = [f for f in run.findings if f.id in run.dismissed or fingerprint(f) in run.dismissed_before]
    dismissed = [finding for finding in dismissed if finding.mark != "pass" and finding not in problems]
    minor, old = (
        [finding for finding in run.findings if finding.label == label and finding not in dismissed]
        for label in ("minor", "pre-existing")
    )
    return Review(
        **dict(run.reviewed),
        verdict="unfinished" if run.status != "done" else "problems" if problems else "passed",
        verify=run.task.verify,
        problems=_problems(run, problems),
        minor=_problems(run, minor),
        preexisting=_problems(run, old),
        unconfirmed=_problems(run, (f for f in run.watchlist if f not in (*minor, *old, *dismissed))),
        dismissed=_problems(run, dismissed),
        not_checked=tuple(_not_checked(run, run.reviewed)),
    )


def place_of(finding: Finding) -> str | None:
    path = finding.evidence.path
    return None if path in (PLAN_PATH, CHECKS_PATH, TASK_PATH) else path


def failure_of(finding: Finding) -> CommandResult | None:
    """A command that passes shows nothing, as when a test was removed."""
    return finding.result if finding.result and not finding.result.passed else None


def _problems(run: Run, findings: Iterable[Finding]) -> tuple[Problem, ...]:
    texts = {requirement.id: requirement.text for requirement in run.requirements}
    # A pull request's readers have no use for where the user keeps the repository.
    folder = f"{run.base.path}/" if run.base else ""
    # A broken test's own message says more than the whole suite's output.
    faults = run.work.failed.faults if run.work.failed else ()
    messages = {claim: message for claim, _, message in (fault.partition("\n") for fault in faults)}
    problems = (
        Problem(
            id=fingerprint(finding),
            label=finding.label,
            claim=finding.claim,
            path=place_of(finding),
            line=finding.line if place_of(finding) else None,
            requirement=texts.get(finding.evidence.requirement or ""),
            command=failure.command if (failure := failure_of(finding)) else None,
            output=(messages.get(finding.claim) or failure.output).replace(folder, "") if failure else None,
        )
        for finding in findings
    )
    return tuple({(problem.id, problem.claim): problem for problem in problems}.values())


def _not_checked(run: Run, reviewed: Reviewed) -> Iterator[str]:
    shown = {name for ledger in run.ledgers for part in ledger.shown for name in part.requirements}
    if run.status != "done":
        yield "The review has not finished, so there may be more."
    elif not shown:
        yield "No model read the change. Whether it does what was asked is known only as far as tests show."
    elif unseen := [each.id for each in run.requirements if each.id not in shown]:
        yield f"The change was not read against {', '.join(unseen)}."
    if not run.task.verify:
        yield "No tests were run, because no test command was found. Name one with --verify."
    if unread := dict.fromkeys(path for ledger in run.ledgers for path in ledger.not_read):
        yield f"Generated, vendored and binary files were not read: {_listed(unread)}."
    if reviewed.withheld:
        yield f"Files that may hold secrets were neither read nor tested: {_listed(reviewed.withheld)}."
    if not (run.task.verify and (proof := run.proof)):
        return
    if proof.uncounted:
        yield (
            f"{_listed(proof.uncounted)} gave no results test by test. If it failed before the change, "
            "a new failure would go unnoticed."
        )
    if not proof.mutants_run:
        yield "Whether the tests would notice a mistake in the changed lines was not tried."


def _listed(names: Iterable[str], most: int = 20) -> str:
    quoted = [f"`{name}`" for name in names]
    return ", ".join(quoted[:most]) + f" and {len(quoted) - most:,} more" * (len(quoted) > most)
