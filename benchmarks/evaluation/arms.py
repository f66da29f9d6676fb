"""What is done with a case: four ways to judge its change, and a whole run."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.evaluation.cases import Case, git
from benchmarks.evaluation.lab import Lab, Row
from benchmarks.evaluation.steps import account_of, worded
from engine.core.chat import Usage
from engine.core.events import LedgerRecorded, ModelReplied
from engine.core.frozen import Frozen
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


class Defects(Frozen):
    reasoning: str
    defects: list[str]


def one_call(lab: Lab, case: Case) -> Iterator[Row]:
    answer, reply = lab.ask("reader", _READ.format(message=case.message, diff=diff_of(case)), Defects)
    yield _row(ONE_CALL, answer.defects, reply.usage)


def no_model(lab: Lab, case: Case) -> Iterator[Row]:
    """It comes before the review, which then reuses its test results."""
    with lab.cores:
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
    yield _row(UNCHECKED, [worded(finding) for finding in believed], usage) | {"status": run.status}
    row = _row_of(lab, REVIEW, run)
    minor = [worded(finding) for finding in run.findings if finding.label == "minor"]
    yield row | {"arm": WITH_MINOR, "accusations": [*row["accusations"], *minor]}
    yield row | account_of(run, lab.client.store)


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


def submit_review(lab: Lab, case: Case, repo: Path, verify: str, *, no_model: bool) -> str:
    return lab.client.review(
        base="main",
        repo=repo,
        verify=verify,
        build=case.recipe.build,
        services=case.project.services,
        env=[f"{name}={value}" for name, value in case.project.env.items()],
        config=lab.config,
        no_model=no_model,
    )


def _reviewed(lab: Lab, case: Case, *, no_model: bool) -> Run:
    submit = partial(submit_review, lab, case, case.repo, case.verify, no_model=no_model)
    return lab.finish(f"{case.name} {NO_MODEL if no_model else REVIEW}", submit)


def diff_of(case: Case) -> str:
    """With more context than the critic starts with, since this reader cannot look further."""
    return fence(git(case.repo, "diff", "--unified=40", "main", "change").decode(errors="replace"))


def _row_of(lab: Lab, arm: str, run: Run) -> Row:
    events = (entry.event for entry in lab.client.store.entries(run.id))
    waited = sum(event.seconds for event in events if isinstance(event, ModelReplied))
    row = _row(arm, [worded(issue.finding) for issue in run.issues], run.total_usage, run.seconds - waited)
    outcome = lab.client.show(run.id).review
    status = "inconclusive" if outcome and outcome.verdict == "inconclusive" else run.status
    return row | {"run": run.id, "status": status, "reason": run.reason}


def _row(arm: str, accusations: list[str], usage: Usage, seconds: float = 0) -> Row:
    costs = {"calls": usage.calls, "tokens": usage.tokens, "seconds": round(seconds, 1)}
    return {"arm": arm, "accusations": accusations, "status": "done", **costs}
