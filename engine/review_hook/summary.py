"""A finished review in a few hundred tokens: its problems for the agent, and some notes for the user."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from engine.core.run import Run
from engine.present import hindrances
from engine.present import review as wording
from engine.present.text import one_line, plain
from engine.present.words import count
from engine.review.outcome import Review
from engine.review.problems import Problem
from engine.review_hook.messages import Findings

# These limits, in characters, hold a message to a few hundred tokens.
_PROBLEMS_LENGTH = 1400
_CLAIM_LENGTH = 300
_ERROR_LENGTH = 400
_COMMAND_LENGTH = 400
_MOST_CHANGED_TESTS = 3


def findings_of(run: Run, review: Review, install_command: str) -> Findings:
    """`install_command` installs the hook as it is now. A remedy may add an option to it."""
    details = f"`engine show {run.id}` has the whole review."
    notes = [*_obstacles(run, review, install_command), *_changed_tests(review)]
    if review.problems:
        return Findings(f"{listed(review.problems, review.verify)}\n\n{details}", notes)
    return Findings("", [f"{_verdict(run, review)} {details}", *notes])


def _verdict(run: Run, review: Review) -> str:
    if review.verdict == "passed":
        return f"Probe Engine found no problem in the agent's work. {wording.coverage(run, review)}".strip()
    return "Probe Engine could not tell whether the agent's work is sound."


def _obstacles(run: Run, review: Review, install_command: str) -> Iterator[str]:
    if review.verdict == "unfinished":
        yield f"The review did not finish. {run.reason}"
    for cause in review.causes:
        yield f"{hindrances.cause(cause)} {hindrances.remedy(cause, install_command)}"


def _changed_tests(review: Review) -> Iterator[str]:
    """Making a test expect the wrong result fails no review, so the user must hear of it."""
    for change in review.changed_behaviour[:_MOST_CHANGED_TESTS]:
        others = f" and {count(len(change.tests) - 1, 'other test')}" if change.tests[1:] else ""
        yield (
            f"The agent edited or removed {change.tests[0]}{others}. As it was before, that test fails on "
            f"the new code: {_both_ends_of(one_line(change.error), _CLAIM_LENGTH, ' … ')}"
        )


def listed(problems: Sequence[Problem], verify: Sequence[str]) -> str:
    """Lists as many problems as there is room for. The most harmful come first."""
    entries: list[str] = []
    for number, problem in enumerate(problems, 1):
        entry = f"{number}. {_described(problem, verify)}"
        if entries and sum(map(len, entries)) + len(entry) > _PROBLEMS_LENGTH:
            left = len(problems) - len(entries)
            entries.append(f"There {'is 1 more problem' if left == 1 else f'are {left} more problems'}.")
            break
        entries.append(entry)
    return "\n".join(entries)


def _described(problem: Problem, verify: Sequence[str]) -> str:
    claim = _both_ends_of(one_line(problem.claim), _CLAIM_LENGTH, " … ")
    heading = f"{place}: {claim}" if (place := wording.place(problem)) else claim
    details = []
    if error := (problem.output or "").strip():
        details.append(_both_ends_of(error, _ERROR_LENGTH, "\n…\n"))
    # A command cannot be shortened. In place of one that is too long or missing, the whole suite will do.
    commands = (problem.command, " && ".join(verify) if problem.tests else None)
    if command := next((each for each in commands if each and len(each) <= _COMMAND_LENGTH), None):
        first = "put the test back as it was, and " if problem.kind == "hidden_failure" else ""
        details.append(f"To see it, {first}run: {command}")
    return plain("\n".join((heading, *(indent(detail, "   ") for detail in details))))


def _both_ends_of(text: str, length: int, gap: str) -> str:
    """Both ends are kept, because some test runners print the error first and others last."""
    return text if len(text) <= length else f"{text[: length // 2]}{gap}{text[-length // 2 :]}"
