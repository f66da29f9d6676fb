"""A review for the terminal. Its first screen has the verdict, the next command and the worst problem."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from engine.core.run import Run
from engine.present import proof, reuse, words
from engine.present import review as wording
from engine.present.faults import behaviour
from engine.present.needs import needs
from engine.present.text import BLANK, Row, Tone, one_line
from engine.review.outcome import Review
from engine.review.problems import Problem


def verdict(run: Run, review: Review) -> Row:
    return Row(None, wording.verdict_line(run, review), ink=wording.headline(run, review)[1])


def details(run: Run, review: Review, scripts: Mapping[str, Path]) -> Iterator[Row]:
    """`scripts` has the file of each long reproduction, under its problem's id."""
    if review.verdict == "unfinished" and (more := run.reason.strip().partition("\n")[2]):
        yield Row(" ", more, ink="quiet", verbatim=True)
    yield from _sections(wording.problems(review), scripts)
    if review.failures_so_far:
        yield from _heading(wording.FAILURES_SO_FAR)
    for failure, error in wording.failures_so_far(review):
        yield _line(failure, ink="bad")
        yield from _output(error)
    if reused := reuse.sentences(review):
        yield from _heading(reuse.HEADING)
        yield from map(_line, reused)
    if review.causes:
        yield from _heading(wording.CAUSES)
    for cause, remedy in wording.causes(run, review):
        yield _line(cause, ink="warn")
        yield _line(remedy, 4)
    if changes := wording.changed_behaviour(review):
        yield from _heading(wording.CHANGED_BEHAVIOUR)
    for changed in changes:
        yield _line(_at(wording.place(changed), behaviour(changed)))
        yield from _output(words.abridged(changed.error, wording.OUTPUT_LINES))
    yield from _sections(wording.lesser_findings(review), scripts)
    if review.outdated_dismissals:
        yield from _heading(wording.OUTDATED)
        yield from (_line(sentence, ink="warn") for sentence in wording.outdated(run, review))
    if review.verify:
        yield from _test_results(run, review)
    if not run.options.no_model:
        yield from _heading(wording.requirements_heading(review))
        yield from (_line(f"{each.id}: {each.text}") for each in run.requirements)
    if review.not_checked:
        yield from _heading("Not checked")
        yield from (_line(sentence, ink="warn") for sentence in review.not_checked)


def _sections(sections: Sequence[wording.Section], scripts: Mapping[str, Path]) -> Iterator[Row]:
    for section in sections:
        yield from _heading(section.title)
        for index, problem in enumerate(section.problems):
            claim = _at(wording.place(problem), problem.claim)
            if not section.in_full:
                yield _line(f"{claim} The problem's id is {problem.id}.")
                continue
            if index:
                yield BLANK
            yield _line(claim, ink="bad" if section.name == "problems" else "plain")
            yield from _evidence(problem, scripts.get(problem.id))


def _evidence(problem: Problem, script: Path | None) -> Iterator[Row]:
    yield _line(f"{wording.LABELS[problem.label]}. The problem's id is {problem.id}.", 4, "quiet")
    yield from (_line(f"{heading}: {note}", 4) for heading, note in wording.notes(problem))
    if command := f"bash {shlex.quote(str(script))}" if script else problem.command:
        yield Row(None, f"$ {command.strip()}", ink="busy", verbatim=True, indent=4)
    for side in wording.sides(problem):
        yield _line(side.heading + (":" if side.output else "."), 4, side.tone)
        yield from _output(side.output)


def _test_results(run: Run, review: Review) -> Iterator[Row]:
    yield from _heading(wording.tested_with(review, review.verify))
    if needed := needs(run.task):
        yield _line(needed, ink="quiet")
    for point in wording.points(run):
        shown, rest = point.first(proof.TERMINAL_ITEMS)
        yield _line(point.text + ":" * bool(shown), ink=point.tone)
        lines = (*(f"{item.name}  {item.note}" for item in shown), rest)
        yield from (_line(line, 4, verbatim=True) for line in lines if line)


def _output(output: str) -> Iterator[Row]:
    if output:
        for line in output.split("\n"):
            yield Row(None, f"| {line}", ink="quiet", verbatim=True, indent=4)


def _at(place: str, text: str) -> str:
    return f"{place}: {text}" if place else text


def _heading(text: str) -> Iterator[Row]:
    yield BLANK
    yield Row(None, one_line(text), ink="strong")


def _line(text: str, indent: int = 2, ink: Tone = "plain", *, verbatim: bool = False) -> Row:
    return Row(None, one_line(text), ink=ink, verbatim=verbatim, indent=indent)
