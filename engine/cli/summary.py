"""The terminal's summary of a run: its status, findings, changes and cost, and what it needs next."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from engine.core.probe.ledger import Finding
from engine.core.snapshot import CommandResult
from engine.errors import EngineError
from engine.present import approval, plans, review, review_rows, words
from engine.present.kinds import VIEWS
from engine.present.run_info import NO_FILES, RunInfo
from engine.present.text import BLANK, STATUS_TONES, Row, one_line
from engine.review import reproductions
from engine.review.outcome import Review

OUTPUT_LINES = 12
LISTED_FILES = 12
SHORT_REVIEW_ROWS = 15


def summary(info: RunInfo, *, history: bool = True, changes: bool = True) -> Iterator[Row]:
    """Leave out `history` for someone who has just watched the run. `changes` has to read the files."""
    run = info.run
    if info.review:
        yield from _review(info, info.review)
        return
    headline, _, more = run.reason.strip().partition("\n")
    yield Row(None, f"Run {run.id} is {run.status}. {headline}", ink=STATUS_TONES[run.status])
    for text in filter(None, (more, info.detail.rstrip())):
        yield Row("", text, ink="quiet", verbatim=True)
    yield BLANK
    if history:
        yield from _history(info)
    if run.awaits_approval:
        yield from approval.rows(run)
    if changes:
        yield from _changes(info)
    yield from VIEWS[run.task.kind].rows(run)
    for finding in info.open_issues:
        yield Row("open", f"{finding.id}: {finding.claim}", "bad")
        yield from _evidence(info, finding)
    for result in info.failing if run.block else ():
        yield from _command("failing", result)
    for finding in run.watchlist:
        yield Row("watchlist", f"{finding.id}: {finding.claim}", "warn")
        yield Row("", finding.reason, ink="quiet")
    scripted = ", replies scripted" * info.scripted
    yield Row("cost", f"{words.cost(run.total_usage)}, {words.duration(info.seconds)}{scripted}")
    if history and len(run.usage) > 1:
        yield Row("", ", ".join(f"{role} {usage.tokens:,}" for role, usage in run.usage.items()), ink="quiet")
    if info.reused:
        yield Row("", info.reused, ink="quiet")
    if run.block and run.block.question:
        yield Row("question", run.block.question, "warn", "strong")
    yield BLANK
    yield from _next(info)


def _review(info: RunInfo, outcome: Review) -> Iterator[Row]:
    """A long report has the verdict and the next command at both ends, since either may be on the screen."""
    run = info.run
    details = list(review_rows.details(run, outcome, _saved_reproductions(info, outcome)))
    question = run.block.question if run.block else None
    notes = filter(None, (info.detail.rstrip(), info.no_worker_message, question))
    is_long = len(details) > SHORT_REVIEW_ROWS
    yield review_rows.verdict(run, outcome)
    if is_long or outcome.problems:
        likeliest = info.next_steps[0]
        yield Row(None, f"Next: {likeliest.command}  # {likeliest.purpose}", ink="strong", verbatim=True)
    yield from details
    yield BLANK
    if is_long:
        headline, tone = review.headline(run, outcome)
        yield Row(None, headline, ink=tone)
    yield from (Row(None, text, ink="warn") for text in notes)
    yield Row(None, f"Run {run.id}: {info.cost_and_time}. {words.SCRIPTED * info.scripted}", ink="quiet")
    yield from _next(info)


def _saved_reproductions(info: RunInfo, outcome: Review) -> dict[str, Path]:
    saved = {}
    with suppress(EngineError):  # If the files cannot be written, the commands are printed whole.
        for problem in filter(reproductions.is_long, outcome.entries):
            saved[problem.id] = reproductions.save(problem, info.run.id, info.client.settings.home)
    return saved


def _evidence(info: RunInfo, finding: Finding) -> Iterator[Row]:
    yield Row("", finding.reason, ink="quiet")
    for requirement in info.run.requirements:
        if requirement.id == finding.evidence.requirement:
            yield Row("", f"{requirement.id}: {requirement.text}", ink="quiet")
    if excerpt := info.excerpt(finding):
        yield Row("", f"{excerpt.place} {excerpt.note}", ink="busy")
        for line in excerpt.lines:
            yield Row("", str(line), ink="plain" if line.quoted else "quiet", verbatim=True)
    if finding.result:
        yield from _command("", finding.result)


def _command(label: str, result: CommandResult) -> Iterator[Row]:
    yield Row(label, f"$ {result.command}", "bad", "busy", verbatim=True)
    printed = f"{words.output(result, OUTPUT_LINES)}\n[{words.outcome(result)}]"
    yield Row("", printed.lstrip("\n"), ink="quiet", verbatim=True)


def _history(info: RunInfo) -> Iterator[Row]:
    run = info.run
    yield Row("goal", run.task.title if "\n" in run.task.goal.strip() else run.task.goal, ink="strong")
    if run.live:
        yield Row("state", f"{run.state}, {plans.position(run)}")
    if info.no_worker_message:
        yield Row("waiting", info.no_worker_message, "warn")
    if run.plans and not run.awaits_approval:
        rejected = ", rejected" * (run.plan.plan_version in run.rejected)
        yield Row(
            "plan", f"v{run.plan.plan_version} ({plans.origin(run.plan)}{rejected}): {run.plan.approach}"
        )
        for unit in run.plan.units:
            status = plans.unit_status(run, unit)
            yield Row(f"  {status}", f"{unit.id}: {unit.goal}", "good" if status == "done" else "quiet")
    if run.ledgers:
        yield Row("findings", f"{words.tally(run.findings)}, from {words.count(len(run.ledgers), 'probe')}")
    for issue in info.issues:
        if (fate := info.outcome_of(issue)) != "open":
            yield Row("  issue", f"{issue.id}: {issue.claim} ({fate})", "warn")
    for index, check in enumerate(info.verification.checks if info.verification else ()):
        yield Row("" if index else "checks", f"{words.checked(check)}: {check.result.command}")


def _changes(info: RunInfo) -> Iterator[Row]:
    if info.diff is None:
        yield Row("changed", NO_FILES)
    listed = info.files[:LISTED_FILES]
    width = max((len(one_line(file.path)) for file in listed), default=0)
    for index, file in enumerate(listed):
        yield Row("" if index else "changed", f"{one_line(file.path):{width}}  +{file.added} -{file.removed}")
    if others := len(info.files) - len(listed):
        yield Row("", f"and {words.count(others, 'more file')}", ink="quiet")


def _next(info: RunInfo) -> Iterator[Row]:
    """The likeliest command comes last, next to the prompt. Any line can be pasted into a shell."""
    likeliest, *others = info.next_steps
    width = max((len(step.command) for step in others), default=0)
    for step in others:
        yield Row(None, f"      {step.command:{width}}  # {step.purpose}", ink="quiet", verbatim=True)
    yield Row(None, f"Next: {likeliest.command}", ink="strong", verbatim=True)
