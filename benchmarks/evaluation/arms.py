"""What is done with a case: four ways to judge its change, the grading of what they say, and a whole run."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from benchmarks.evaluation.cases import Case, git
from benchmarks.evaluation.lab import Lab, Row
from engine.core.chat import Usage
from engine.core.events import LedgerRecorded, ModelReplied
from engine.core.frozen import Frozen
from engine.core.probe.ledger import Finding
from engine.core.run import Run
from states.prompts import fence

ONE_CALL, NO_MODEL, UNCHECKED, REVIEW, WHOLE_RUN = "One call", "No model", "Unchecked", "Review", "Whole run"
WITH_MINOR = "With minor faults"

_READ = """\
Review this change. The project's existing tests pass on it. List its real defects, each in one sentence \
with an input that shows it: something that the message promises and the change does not do, or something \
that worked and is now broken. Leave out style, missing tests and faults that were there before. \
If the change is sound, give an empty list.

# Commit message
{message}

# Diff
{diff}"""

_GRADE = """\
A change to a program has one known fault. Reviewers, who did not know it, made the accusations below. \
Give the numbers of those that point to the same fault: the same mistake in the code, though the input or \
the words may differ. One that is about something else, or is too vague to act on, does not count.

# Diff
{diff}

# The known fault
{fault}

# Accusations
{accusations}"""


class Defects(Frozen):
    reasoning: str
    defects: list[str]


class Matches(Frozen):
    reasoning: str
    same_fault: list[int]


def one_call(lab: Lab, case: Case) -> Iterator[Row]:
    answer, reply = lab.ask("critic", _READ.format(message=case.message, diff=_diff(case)), Defects)
    yield _row(ONE_CALL, answer.defects, reply.usage)


def no_model(lab: Lab, case: Case) -> Iterator[Row]:
    run = _reviewed(lab, case, no_model=True)
    yield _row_of(lab, NO_MODEL, run)


def review(lab: Lab, case: Case) -> Iterator[Row]:
    """The unchecked arm is the same review, stopped at the critic's first answer and taking its word."""
    run = _reviewed(lab, case, no_model=False)
    usage, believed = Usage(), []
    for entry in lab.client.store.entries(run.id):
        if isinstance(event := entry.event, ModelReplied) and event.role == "critic":
            usage += event.reply.usage
        if isinstance(event, LedgerRecorded):
            believed = [finding for finding in event.ledger.findings if finding.mark == "issue"]
            break
    yield _row(UNCHECKED, _worded(believed), usage) | {"status": run.status}
    row = _row_of(lab, REVIEW, run)
    minor = _worded(finding for finding in run.findings if finding.label == "minor")
    yield row | {"arm": WITH_MINOR, "accusations": [*row["accusations"], *minor]}
    yield row


def grade(lab: Lab, case: Case) -> Iterator[Row]:
    """All arms' accusations go to one call, which is not told whose they are."""
    rows = [row for row in lab.rows("results") if row["case"] == case.name]
    graded = {text for row in rows for text in row.get("graded", ())}
    said = sorted({text for row in rows for text in row.get("accusations", ())} - graded)
    if said and case.change.fault:
        listed = "\n".join(f"{number}. {text}" for number, text in enumerate(said, 1))
        question = _GRADE.format(diff=_diff(case), fault=case.change.fault, accusations=listed)
        same = lab.ask("verifier", question, Matches)[0].same_fault
        yield {"arm": None, "graded": said, "right": [text for n, text in enumerate(said, 1) if n in same]}


def whole_run(lab: Lab, case: Case) -> Iterator[Row]:
    """From the parent commit and the message alone. The maintainers' test judges the result."""
    if not case.change.run:
        return
    repo = case.repo.parent / "run" / case.repo.name

    def submit() -> str:
        shutil.rmtree(repo, ignore_errors=True)
        case.start(repo)
        return lab.client.run(case.message, repo=repo, verify=case.verify)

    run = lab.finish(f"{case.name} whole", submit)
    if run.status == "done" and not git(repo, "diff", "--name-only"):
        lab.client.apply(run.id)
    yield _row_of(lab, WHOLE_RUN, run) | {"passes": run.status == "done" and case.is_right(repo)}


STAGES: dict[str, tuple[str | None, Callable[[Lab, Case], Iterator[Row]]]] = {
    "one-call": (ONE_CALL, one_call),
    "no-model": (NO_MODEL, no_model),
    "review": (REVIEW, review),
    "grade": (None, grade),
    "run": (WHOLE_RUN, whole_run),
}
"""Each with the arm whose row shows that it is over."""


def _reviewed(lab: Lab, case: Case, *, no_model: bool) -> Run:
    submit = partial(lab.client.review, base="main", repo=case.repo, verify=case.verify, no_model=no_model)
    return lab.finish(f"{case.name} {NO_MODEL if no_model else REVIEW}", submit)


def _diff(case: Case) -> str:
    """With far more context than the critic starts with, since this reader cannot look further."""
    return fence(git(case.repo, "diff", "--unified=40", "main", "change").decode(errors="replace"))


def _worded(findings: Iterable[Finding]) -> list[str]:
    return [
        f"{finding.claim}\n{fence(command)}" if (command := finding.evidence.command) else finding.claim
        for finding in findings
    ]


def _row_of(lab: Lab, arm: str, run: Run) -> Row:
    events = (entry.event for entry in lab.client.store.entries(run.id))
    waited = sum(event.seconds for event in events if isinstance(event, ModelReplied))
    row = _row(arm, _worded(issue.finding for issue in run.issues), run.total_usage, run.seconds - waited)
    return row | {"run": run.id, "status": run.status, "reason": run.reason}


def _row(arm: str, accusations: list[str], usage: Usage, seconds: float = 0) -> Row:
    costs = {"calls": usage.calls, "tokens": usage.tokens, "seconds": round(seconds, 1)}
    return {"arm": arm, "accusations": accusations, "status": "done", **costs}
