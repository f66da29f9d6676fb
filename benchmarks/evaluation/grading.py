"""Judging the accusations: which name a case's known fault, and which of the others show a real one."""

import shutil
from collections.abc import Iterator
from functools import partial

from benchmarks.evaluation.arms import REVIEW, diff_of, submit_review
from benchmarks.evaluation.cases import Case
from benchmarks.evaluation.lab import Lab, Row
from benchmarks.evaluation.steps import worded
from engine.core.branch_review.run import ReviewRun
from engine.core.frozen import Frozen, digest
from engine.core.probe.ledger import Finding
from engine.core.snapshot import CommandResult
from engine.llm.context import clip
from states.prompts import fence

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

_CONFIRM = """\
A reviewer accuses the change below of a fault, and gives a command that is meant to pass on right code. \
Does the command show a real fault of this change? It does if something that worked, and that the commit \
message gives no reason to alter, now goes wrong, however rare the input. It also does if the change fails \
to do what its message says. It does not if the new behaviour is meant or is just as right, if the command \
is wrong, or if the fault is an old one that the change did not set out to mend.

# Commit message
{message}

# Diff
{diff}

# The accusation
{accusation}

# What the command did
Before the change, it {before}

With the change, it {now}"""


class Matches(Frozen):
    reasoning: str
    same_fault: list[int]


class Judgement(Frozen):
    reasoning: str
    is_real_fault: bool


def grade(lab: Lab, case: Case) -> Iterator[Row]:
    """All arms' accusations go to one call, which is not told whose they are."""
    rows = lab.rows_of(case.name)
    graded = {text for row in rows for text in row.get("graded", ())}
    said = sorted({text for row in rows for text in row.get("accusations", ())} - graded)
    if said and case.change.fault:
        listed = "\n".join(f"{number}. {text}" for number, text in enumerate(said, 1))
        question = _GRADE.format(diff=diff_of(case), fault=case.change.fault, accusations=listed)
        same = lab.ask("grader", question, Matches)[0].same_fault
        yield {"arm": None, "graded": said, "right": [text for n, text in enumerate(said, 1) if n in same]}


def confirm(lab: Lab, case: Case) -> Iterator[Row]:
    """What speaks for each of the review's accusations that does not name a known fault."""
    rows = lab.rows_of(case.name)
    settled = {text for row in rows for text in (*row.get("right", ()), row.get("accusation"))}
    runs = [lab.client.load(row["run"]) for row in rows if row["arm"] == REVIEW]
    for finding in (issue.finding for run in runs for issue in run.issues):
        if worded(finding) not in settled:
            yield {"arm": None, "accusation": worded(finding), **_evidence(lab, case, finding)}


def _evidence(lab: Lab, case: Case, finding: Finding) -> Row:
    question = _CONFIRM.format(
        message=case.message,
        diff=diff_of(case),
        accusation=worded(finding),
        before=_outcome(finding.on_base),
        now=_outcome(finding.result),
    )
    judgement = lab.ask("grader", question, Judgement)[0]
    command = finding.evidence.command
    return {
        "passes_on_parent": bool(finding.on_base and finding.on_base.passed),
        "passes_on_newest": bool(command and _passes_on_newest(lab, case, command)),
        **judgement.model_dump(),
    }


def _outcome(result: CommandResult | None) -> str:
    if result is None:
        return "was not run."
    return f"{'passed' if result.passed else 'failed'}, and printed:\n{fence(clip(result.output, 400))}"


def _passes_on_newest(lab: Lab, case: Case, command: str) -> bool:
    """A model wrote the command, so it runs in the sandbox: as the test of a review that adds one file."""
    repo = case.repo.parent / "newest" / case.repo.name
    with lab.cores:
        shutil.rmtree(repo, ignore_errors=True)
        case.start(repo, "HEAD")
        (repo / "added-by-the-benchmark").write_text("A review needs a change.\n", encoding="utf-8")
        submit = partial(submit_review, lab, case, repo, command, no_model=True)
        run = lab.finish(f"{case.name} newest {digest(command)}", submit)
        shutil.rmtree(repo)
    seen = run.verification if isinstance(run, ReviewRun) else None
    return bool(seen and seen.checks and all(check.passed for check in seen.checks))
