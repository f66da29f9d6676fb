"""A review in words, for someone who knows tests and changes, and nothing of the engine."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engine.core.reviewed import Reviewed
from engine.core.run import Run
from engine.present import proof, words
from engine.present.text import BLANK, Row, Tone, one_line
from engine.review.outcome import Problem, Review

OUTPUT_LINES = 12

LABELS = {
    "regression": "This worked before the change",
    "unmet": "The change does not do what was asked",
    "minor": "This is wrong, but few users would meet it or mind",
    "pre-existing": "This was wrong before the change too",
    None: "A problem with the change",
}
_HELD_TO = {
    "user": "What was asked for",
    "commits": "What was asked for, by the commit messages",
    "default": "Nothing said what the change is for (--require does), so it was held to this",
}


class Section(NamedTuple):
    title: str
    problems: Sequence[Problem]
    in_full: bool


def title(review: Reviewed) -> str:
    subject = f"`{review.head}`" if review.head else "the working tree"
    return f"Review of {subject} against `{review.base}`"


def headline(run: Run, review: Review, dismissed: Sequence[Problem] = ()) -> tuple[str, Tone]:
    """`dismissed` are those that the user has set aside since the review ended."""
    if review.verdict == "problems":
        left = sum(problem not in dismissed for problem in review.problems)
        if not left:
            return "No problem is left open.", "good"
        state = "found" if left == len(review.problems) else "left open"
        return f"{words.count(left, 'problem')} {state}.", "bad"
    if review.verdict == "passed":
        minor = f", only {words.count(len(review.minor), 'minor fault')}" * bool(review.minor)
        return f"No problem found{' in what was checked' * bool(review.not_checked)}{minor}.", "good"
    reason = run.reason.strip().partition("\n")[0]
    return f"The review is {run.status}, and has no result. {reason}".strip(), "warn"


def tested_with(review: Reviewed, verify: Sequence[str]) -> str:
    commands = ", ".join(f"`{command}`" for command in verify)
    return f"Test command: {commands}" + " (a guess; --verify sets it)" * review.verify_guessed


def held_to(review: Review) -> str:
    return _HELD_TO[review.requirements_from]


def sections(review: Review) -> list[Section]:
    every = (
        Section("Problems", review.problems, True),
        Section("Minor faults, which fail nothing", review.minor, True),
        Section("Already wrong before the change", review.preexisting, True),
        Section("Suspected, but not confirmed", review.unconfirmed, False),
        Section("Dismissed", review.dismissed, False),
    )
    return [section for section in every if section.problems]


def place(problem: Problem) -> str:
    """Nothing, if the claim begins with all that is known of it."""
    where = ":".join(str(part) for part in (problem.path, problem.line) if part)
    return "" if problem.claim.startswith(where) else where


def printed(problem: Problem) -> str:
    return words.abridged(problem.output or "", OUTPUT_LINES)


def rows(run: Run, review: Review) -> Iterator[Row]:
    text, tone = headline(run, review)
    yield Row(None, f"{title(review)}: {text[0].lower()}{text[1:]}", ink=tone)
    if review.verdict == "unfinished" and (more := run.reason.strip().partition("\n")[2]):
        yield Row(" ", more, ink="quiet", verbatim=True)
    for section in sections(review):
        yield from _heading(section.title)
        for problem in section.problems:
            yield from _problem(problem, in_full=section.in_full)
    if review.verify:
        yield from _heading(tested_with(review, review.verify))
        for point in proof.points(run):
            shown, rest = point.first(proof.TERMINAL_ITEMS)
            yield _line(point.text + ":" * bool(shown), ink=point.tone)
            lines = (*(f"{item.name}  {item.note}" for item in shown), rest)
            yield from (_line(line, 4, verbatim=True) for line in lines if line)
    if not run.options.no_model:
        yield from _heading(held_to(review))
        yield from (_line(f"{each.id}: {each.text}") for each in run.requirements)
    if review.not_checked:
        yield from _heading("Not checked")
        yield from (_line(sentence, ink="warn") for sentence in review.not_checked)
    yield BLANK


def _heading(text: str) -> Iterator[Row]:
    yield BLANK
    yield Row(None, one_line(text), ink="strong")


def _line(text: str, indent: int = 2, ink: Tone = "plain", *, verbatim: bool = False) -> Row:
    return Row(None, " " * indent + one_line(text), ink=ink, verbatim=verbatim)


def _problem(problem: Problem, *, in_full: bool) -> Iterator[Row]:
    yield _line(": ".join(filter(None, (place(problem), problem.claim))))
    if not in_full:
        return
    yield _line(f"{LABELS[problem.label]}. Its id is {problem.id}.", 4, "quiet")
    if problem.requirement and problem.label == "unmet":
        yield _line(f"Asked for: {problem.requirement}", 4, "quiet")
    if problem.command:
        command = "\n    ".join(words.pasteable(problem.command))
        yield Row(None, f"    $ {command}", ink="busy", verbatim=True)
    if output := printed(problem):
        yield from (Row(None, f"    | {line}", ink="quiet", verbatim=True) for line in output.split("\n"))
