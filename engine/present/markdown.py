"""A run as Markdown, for a pull request. No text in it can add markup, a link or a mention."""

import re
from collections.abc import Iterable, Iterator, Sequence

from engine.core.probe.ledger import Finding
from engine.core.run import Run
from engine.core.snapshot import CommandResult
from engine.present import plans, proof, reuse, review, words
from engine.present.faults import behaviour, in_full
from engine.present.needs import needs
from engine.present.run_info import NO_FILES, RunInfo
from engine.present.text import one_line, plain
from engine.review import reproductions
from engine.review.outcome import Review
from engine.review.problems import Problem

OUTPUT_LINES = 30
LISTED_FILES = 50
LISTED_ITEMS = 20

# Besides code, what a forge would act on even if it were escaped: addresses, mentions and references.
_AS_CODE = re.compile(
    r"`([^`]+)`|((?:(?<![a-z])[a-z]+://|(?<![a-z])www\.)[^\s`]+|[\w./-]*(?:@[\w./-]+|#\d+)|\bGH-\d+)", re.I
)
_SPECIAL = re.compile(r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_LIST_NUMBER = re.compile(r"^\d+(?=[.)])")


def report(info: RunInfo) -> str:
    if info.review:
        return "\n\n".join([*_review(info.run, info.review), *_footer(info)]) + "\n"
    if info.report is not None:
        return plain("\n\n".join([info.report.strip(), *_open_ends(info), *_footer(info)])) + "\n"
    blocks = [*_result(info), *_work(info), *_probes(info), *_open_ends(info), *_footer(info)]
    return "\n\n".join(blocks) + "\n"


def text(prose: str) -> str:
    parts = _AS_CODE.split(one_line(prose))
    escaped = [_LIST_NUMBER.sub(r"\g<0>\\", _SPECIAL.sub(r"\\\g<0>", parts[0]))]
    for quoted, active, rest in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        # Two spans that touched would be read as one with other bounds.
        escaped += [code(quoted or active), _SPECIAL.sub(r"\\\g<0>", rest) or " "]
    return "".join(escaped).rstrip()


def code(source: str) -> str:
    source = one_line(source) or " "
    ticks, space = _ticks(source, 1), " " * ("`" in source)
    return f"{ticks}{space}{source}{space}{ticks}"


def _block(source: str) -> str:
    ticks = _ticks(source, 3)
    return f"{ticks}text\n{plain(source)}\n{ticks}"


def _ticks(source: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", source))])


def _review(run: Run, outcome: Review) -> Iterator[str]:
    yield f"# {text(review.title(outcome))}"
    yield f"**{text(review.headline(run, outcome)[0])}** {review.coverage(run, outcome)}".rstrip()
    if outcome.verdict == "unfinished":
        yield from map(_block, filter(None, [run.reason.strip().partition("\n")[2]]))
        yield from map(text, filter(None, [run.block.question if run.block else None]))
    yield from _sections(review.problems(outcome))
    if outcome.failures_so_far:
        yield f"## {review.FAILURES_SO_FAR}"
    for failure, error in review.failures_so_far(outcome):
        yield from (text(failure), _block(error)) if error else [text(failure)]
    if reused := reuse.sentences(outcome):
        yield from _list(reuse.HEADING, reused)
    if causes := review.causes(run, outcome):
        yield from _list(review.CAUSES, (f"{cause} {remedy}" for cause, remedy in causes))
    if changes := review.changed_behaviour(outcome):
        yield f"## {review.CHANGED_BEHAVIOUR}"
    for changed in changes:
        yield f"### {_at(review.place(changed), behaviour(changed))}"
        yield from _tests(review.unnamed_tests(changed))
        yield _block(words.abridged(changed.error, OUTPUT_LINES))
    yield from _sections(review.lesser_findings(outcome))
    if outcome.outdated_dismissals:
        yield from _list(review.OUTDATED, review.outdated(run, outcome))
    if outcome.verify:
        yield "## Tests"
        yield text(review.tested_with(outcome, outcome.verify))
        if needed := needs(run.task):
            yield text(needed)
        if points := review.points(run):
            yield "\n".join(line for point in points for line in _point(point, labelled=False))
    if not run.options.no_model:
        yield f"## {review.requirements_heading(outcome)}"
        yield "\n".join(f"- **{each.id}** {text(each.text)}" for each in run.requirements)
    if outcome.not_checked:
        yield from _list("Not checked", outcome.not_checked)


def _list(heading: str, sentences: Iterable[str]) -> Iterator[str]:
    yield f"## {heading}"
    yield "\n".join(f"- {text(sentence)}" for sentence in sentences)


def _sections(sections: Iterable[review.Section]) -> Iterator[str]:
    for section in sections:
        yield f"## {section.title}"
        for problem in section.problems:
            claim = _at(review.place(problem), problem.claim)
            if section.in_full:
                yield from (f"### {claim}", *_problem(problem))
            else:
                yield f"- {claim} The problem's id is {code(problem.id)}."


def _at(place: str, claim: str) -> str:
    return f"{code(place)}: {text(claim)}" if place else text(claim)


def _problem(problem: Problem) -> Iterator[str]:
    yield f"{review.LABELS[problem.label]}. The problem's id is {code(problem.id)}."
    yield from (f"{heading}: {text(note)}" for heading, note in review.notes(problem))
    yield from _tests(review.unnamed_tests(problem))
    if problem.command:
        saving = f"save this as {code(reproductions.file_name(problem))} and run it with `bash`"
        how = saving if reproductions.is_long(problem) else "run this"
        yield f"To see it, {how} in the project's folder:"
        yield _block(problem.command.strip())
    for side in review.sides(problem, OUTPUT_LINES):
        yield from (f"{side.heading}:", _block(side.output)) if side.output else [f"{side.heading}."]


def _tests(tests: Sequence[str]) -> Iterator[str]:
    lines = [f"- {code(test)}" for test in tests[:LISTED_ITEMS]]
    if rest := tests[LISTED_ITEMS:]:
        lines.append(f"- and {words.count(len(rest), 'more test')}")
    if lines:
        yield "\n".join(lines)


def _result(info: RunInfo) -> Iterator[str]:
    run = info.run
    yield f"# {text(run.task.title)}"
    if run.task.title != run.task.goal and all(each.text != run.task.goal for each in run.requirements):
        yield text(run.task.goal)  # Otherwise it follows, as a requirement.
    headline, _, more = run.reason.strip().partition("\n")
    unverified = " The changes below are not verified." * (run.status != "done" and bool(info.files))
    yield f"**{run.status.capitalize()}.** {text(headline)}{unverified}".rstrip()
    yield from map(_block, filter(None, (more, info.detail.rstrip())))
    if run.proof and run.proof.requirements:
        yield "## Proof"
    else:
        yield "## Requirements"
        yield "\n".join(f"- **{each.id}** {text(each.text)}" for each in run.requirements)
    if points := proof.points(run):
        yield "\n".join(line for point in points for line in _point(point))


def _point(point: proof.Point, *, labelled: bool = True) -> Iterator[str]:
    shown, rest = point.first(LISTED_ITEMS)
    label = f"**{point.label.capitalize()}.** " * labelled
    yield f"- {label}{text(point.text)}" + f" ({text(point.note)})" * bool(point.note)
    yield from (f"  - {code(item.name)} {text(item.note)}".rstrip() for item in shown)
    if rest:
        yield f"  - {rest}"


def _work(info: RunInfo) -> Iterator[str]:
    run = info.run
    if run.plans:
        yield "## Plan" + " (rejected)" * (run.plan.plan_version in run.rejected)
        yield text(run.plan.approach)
        yield "\n".join(
            f"- [{'x' if plans.unit_status(run, unit) == 'done' else ' '}] {text(unit.goal)} "
            f"({text(', '.join(unit.requirements))})"
            for unit in run.plan.units
        )
    if info.diff != []:
        yield "## Changes"
        files = [f"- {code(file.path)} +{file.added} -{file.removed}" for file in info.files]
        if len(files) > LISTED_FILES:
            files[LISTED_FILES:] = [f"- and {words.count(len(files) - LISTED_FILES, 'more file')}"]
        yield "\n".join(files) or NO_FILES
    if seen := info.verification:
        yield "## Checks"
        before = {result.command: words.outcome(result) for result in info.baseline}
        yield "\n".join(
            f"- {code(check.result.command)} {words.checked(check)}"
            + (f"; before the change it {then}" if (then := before.get(check.result.command)) else "")
            for check in seen.checks
        )
        yield from (text(in_full(fault)) for fault in seen.faults)
        yield from (_output(run, result) for result in seen.failures)


def _probes(info: RunInfo) -> Iterator[str]:
    if ledgers := info.run.ledgers:
        yield "## What the probes found"
        yield f"{words.count(len(ledgers), 'probe')} recorded {words.tally(info.run.findings)}."
    for issue in info.issues:
        yield f"**{issue.id}, {info.outcome_of(issue)}.** {text(issue.claim)} {text(issue.reason)}"
        yield from _evidence(info, issue)


def _evidence(info: RunInfo, finding: Finding) -> Iterator[str]:
    if excerpt := info.excerpt(finding):
        yield _block("\n".join([excerpt.place, *map(str, excerpt.lines)]))
    if finding.result:
        yield _output(info.run, finding.result)


def _output(run: Run, result: CommandResult) -> str:
    printed = words.output(result, OUTPUT_LINES)
    if run.base:  # A pull request's readers have no use for where the user keeps the repository.
        printed = printed.replace(f"{run.base.path}/", "")
    return _block(f"$ {result.command}\n{printed}".rstrip())


def _open_ends(info: RunInfo) -> Iterator[str]:
    run = info.run
    if info.report is not None and run.status != "done":
        yield f"**The run is {run.status}.** {text(run.reason)}".rstrip()
    if run.block and run.block.question:
        yield f"**Question:** {text(run.block.question)}"
    if run.watchlist:
        yield "## Watchlist"
        yield (
            "A model suspected these, but they were neither confirmed nor ruled out. The run changed "
            "nothing because of them."
        )
        yield "\n".join(f"- **{each.id}** {text(each.claim)} {text(each.reason)}" for each in run.watchlist)


def _footer(info: RunInfo) -> Iterator[str]:
    yield "---"
    yield (
        f"Probe Engine run {code(info.run.id)}: {info.cost_and_time}." + f" {words.SCRIPTED}" * info.scripted
    )
