"""A review in words, for someone who knows tests and changes, and nothing of the engine.

The terminal, the Markdown report and the page all take their wording from here.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engine.core.proof.faults import ChangedBehaviour, Fault
from engine.core.reviewed import Reviewed
from engine.core.run import Run
from engine.core.title import first_line
from engine.present import hindrances, proof, words
from engine.present.faults import behaviour, sentence
from engine.present.invocation import review_command
from engine.present.text import Tone
from engine.review.dismissals import SHARED
from engine.review.outcome import Review
from engine.review.problems import NOT_SHOWN_BY_A_COMMAND, Problem

OUTPUT_LINES = 10

LABELS = {
    "regression": "This worked before the change",
    "unmet": "The change does not do what was asked",
    "untested": "This counts as a problem because of --fail-on untested",
    "minor": "This is wrong, but few users would meet it or mind",
    "pre-existing": "The old code fails in the same way",
    None: "A problem with the change",
}
FAILURES_SO_FAR = "Failures that the review has seen so far"
CAUSES = "Why the tests could not run properly"
CHANGED_BEHAVIOUR = "Changed behaviour, which callers of the old code will meet"
OUTDATED = "Dismissals that no longer hide anything"

_REQUIREMENTS_HEADINGS = {
    "user": "What was asked for",
    "commits": "What was asked for, according to the commit messages",
    "default": "No commit message or --require said what the change is for, so it was checked against this",
}
_TOLD_AS_PROBLEMS = ("broken",)
"""The labels of the proof's points that a review tells in sections of their own."""


class Section(NamedTuple):
    name: str
    title: str
    problems: Sequence[Problem]
    in_full: bool


class Side(NamedTuple):
    """What a problem's command did on the old or the new code."""

    heading: str
    output: str
    tone: Tone


def title(review: Reviewed) -> str:
    if review.since_prompt:
        return "Review of the agent's work since the prompt"
    subject = f"`{review.head}`" if review.head else "the working tree"
    return f"Review of {subject} against `{review.base}`"


def headline(run: Run, review: Review) -> tuple[str, Tone]:
    if review.verdict == "unfinished":
        reason = first_line(run.reason)
        seen = ", but it has seen the tests fail" if review.failures_so_far else ""
        return f"The review is {run.status}, and has no result{seen}. {reason}".strip(), "warn"
    dismissed = f" {len(review.dismissed):,} dismissed." if review.dismissed else ""
    if review.verdict == "problems":
        return f"{words.count(len(review.problems), 'problem')} found.{dismissed}", "bad"
    if review.verdict == "inconclusive":
        return f"Inconclusive, because the tests could not run properly.{dismissed}", "warn"
    scope = " in what was checked" if review.not_checked else ""
    minor = f", only {words.count(len(review.minor), 'minor fault')}" if review.minor else ""
    ran_nothing = review.lines.not_run and not review.lines.run
    return f"No problem found{scope}{minor}.{dismissed}", "warn" if ran_nothing else "good"


def coverage(run: Run, review: Review) -> str:
    """How much of the change the tests ran. Empty if the review has nothing to tell about that."""
    if not review.verify:
        return "No tests were run, so none of the change was tested."
    if review.verdict == "unfinished" or not run.proof:
        return ""
    ran, unknown = review.lines.run, review.lines.unknown
    known = ran + review.lines.not_run
    if not known and unknown:
        return f"Whether the tests ran the {words.count(unknown, 'changed line')} is unknown."
    if not known:
        # Earlier releases did not count lines, and neither does a review whose build fails.
        has_counted = "reached" in run.proof.model_fields_set and not review.problems
        return "The change has no line of code for a test to run." if has_counted else ""
    if known == 1:
        share = "the 1 changed line" if ran else "none of the change, which is 1 line of code"
    elif ran == known:
        share = f"all {known:,} changed lines"
    else:
        share = f"{f'{ran:,}' if ran else 'none'} of the {known:,} changed lines"
    rest = f"; for {unknown:,} more, that is unknown" if unknown else ""
    return f"The tests ran {share}{rest}."


def verdict_line(run: Run, review: Review) -> str:
    text = headline(run, review)[0]
    return f"{title(review)}: {text[0].lower()}{text[1:]} {coverage(run, review)}".rstrip()


def tested_with(review: Reviewed, verify: Sequence[str]) -> str:
    commands = ", ".join(f"`{command}`" for command in verify)
    return f"Test command: {commands}" + " (a guess; --verify sets it)" * review.verify_guessed


def requirements_heading(review: Review) -> str:
    return _REQUIREMENTS_HEADINGS[review.requirements_from]


def problems(review: Review) -> list[Section]:
    heading = "Problems, the worst first" if review.problems[1:] else "Problem"
    return [Section("problems", heading, review.problems, True)] if review.problems else []


def failures_so_far(review: Review) -> list[tuple[str, str]]:
    """Each one's sentence, with its error."""

    def located(fault: Fault) -> str:
        return f"{fault.path}:{fault.line}: {sentence(fault)}" if fault.line else sentence(fault)

    return [(located(each), words.abridged(each.output, OUTPUT_LINES)) for each in review.failures_so_far]


def lesser_findings(review: Review) -> list[Section]:
    every = (
        Section("minor", "Minor faults, which do not fail the review", review.minor, True),
        Section("preexisting", "Faults that the old code has too", review.preexisting, True),
        Section("unconfirmed", "Suspected, but not confirmed", review.unconfirmed, False),
        Section("dismissed", "Dismissed", review.dismissed, False),
    )
    return [section for section in every if section.problems]


def lesser_findings_summary(review: Review) -> str:
    """What else a reader will find further down."""
    counts = {
        "behaviour change": len(changed_behaviour(review)),
        "minor fault": len(review.minor),
        "older fault": len(review.preexisting),
        "unconfirmed suspicion": len(review.unconfirmed),
    }
    told = [words.count(number, noun) for noun, number in counts.items() if number]
    return f"These are also shown below, and do not fail the review: {', '.join(told)}." if told else ""


def causes(run: Run, review: Review) -> list[tuple[str, str]]:
    """Each cause with its remedy."""
    return [(hindrances.cause(each), hindrances.remedy(each, review_command(run))) for each in review.causes]


def changed_behaviour(review: Review) -> list[ChangedBehaviour]:
    """What no requirement asks for is told among the problems."""
    return [each for each in review.changed_behaviour if each.asked_for is not False]


def outdated(run: Run, review: Review) -> Iterator[str]:
    for each in review.outdated_dismissals:
        removal = f"from {SHARED}" if each.shared else f"with `engine dismiss {run.id} {each.id} --undo`"
        note = f" ({each.note})" if each.note else ""
        yield (
            f"The line `{each.id}`{note} was written by an earlier release, and would hide more than its own "
            f"finding. If the finding is shown here, dismiss it again. Remove the old line {removal}."
        )


def points(run: Run) -> list[proof.Point]:
    return [
        point for point in proof.points(run, with_behaviour=False) if point.label not in _TOLD_AS_PROBLEMS
    ]


def place(entry: Problem | ChangedBehaviour) -> str:
    where = ":".join(str(part) for part in (entry.path, entry.line) if part)
    return "" if isinstance(entry, Problem) and entry.claim.startswith(where) else where


def sides(problem: Problem, room: int = OUTPUT_LINES) -> list[Side]:
    """The old code's and then the new code's, as far as each was observed."""
    if problem.output is None:
        return []
    if problem.kind in NOT_SHOWN_BY_A_COMMAND:
        return [Side("The old test, run on the new code", words.abridged(problem.output, room), "bad")]
    fails = "sometimes fails" if problem.kind == "unreliable" else "fails"
    new = Side(f"With the change, it {fails}", words.abridged(problem.output, room), "bad")
    if not (before := problem.before):
        return [new]
    if before.passed:
        return [Side("Before the change, it passes", words.abridged(before.output, room // 2), "good"), new]
    if before.output == problem.output:
        return [new._replace(heading="It fails like this both before and with the change")]
    return [Side("Before the change, it fails too", words.abridged(before.output, room // 2), "warn"), new]


def unnamed_tests(entry: Problem | ChangedBehaviour) -> Sequence[str]:
    """All its tests, unless its sentence has named each of them."""
    said = entry.claim if isinstance(entry, Problem) else behaviour(entry)
    return () if all(test in said for test in entry.tests) else entry.tests


def notes(problem: Problem) -> Iterator[tuple[str, str]]:
    """What else is known of it, each with a heading."""
    if problem.requirement and problem.label == "unmet":
        yield "Asked for", problem.requirement
    if problem.reason:
        yield "The model's reasoning", problem.reason
    yield from (("With the same cause", claim) for claim in problem.also)
