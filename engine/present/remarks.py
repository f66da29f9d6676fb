"""A review as remarks on lines of the diff, which is how forges and editors show one."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from engine.core.frozen import digest
from engine.files.entries import join
from engine.present import review as wording
from engine.present import words
from engine.present.faults import behaviour
from engine.present.run_info import RunInfo
from engine.present.text import plain
from engine.review.outcome import Review
from engine.review.problems import Problem

Level = Literal["error", "warning", "note"]

RULES: dict[str, tuple[Level, str]] = {
    "regression": ("error", wording.LABELS["regression"]),
    "unmet": ("error", wording.LABELS["unmet"]),
    "problem": ("error", wording.LABELS[None]),
    "test-required": ("error", "Changed lines must be tested"),
    "minor": ("warning", wording.LABELS["minor"]),
    "changed-behaviour": ("warning", wording.CHANGED_BEHAVIOUR),
    "pre-existing": ("note", wording.LABELS["pre-existing"]),
    "unreached": ("note", "No test runs this line"),
    "untested": ("note", "No test notices when this line is made wrong"),
}


class Remark(NamedTuple):
    rule: str
    id: str
    """The same on the next push."""
    claim: str
    details: str
    path: str | None
    """From the top of the repository. It is missing only if the files are not on this machine."""
    line: int

    @property
    def level(self) -> Level:
        return RULES[self.rule][0]

    @property
    def text(self) -> str:
        return plain(f"{self.claim}\n{self.details}".strip())


def remarks(info: RunInfo, review: Review) -> list[Remark]:
    """The gravest first, since a forge shows only so many."""
    found = [*map(_on_problem, (*review.problems, *review.minor)), *_on_behaviour(review)]
    found += map(_on_problem, review.preexisting)
    if not any(problem.label == "untested" for problem in review.problems):
        found += _on_untested_lines(info)
    return [_placed(info, remark) for remark in found]


def _on_problem(problem: Problem) -> Remark:
    details = [f"{heading}: {note}" for heading, note in wording.notes(problem)]
    if problem.command:
        details.append(f"To see it: {problem.command}")
    details += (f"{side.heading}.\n{side.output}".strip() for side in wording.sides(problem))
    details.append(f"The problem's id is {problem.id}.")
    rule = "test-required" if problem.label == "untested" else problem.label or "problem"
    return Remark(rule, problem.id, problem.claim, "\n".join(details), problem.path, problem.line or 0)


def _on_behaviour(review: Review) -> Iterator[Remark]:
    for each in wording.changed_behaviour(review):
        name, error = digest(*sorted(each.tests)), words.abridged(each.error, wording.OUTPUT_LINES)
        yield Remark("changed-behaviour", name, behaviour(each), error, each.path, each.line or 0)


def _on_untested_lines(info: RunInfo) -> Iterator[Remark]:
    if not (proof := info.run.proof):
        return
    texts = {(file.path, line.new): line.text.strip() for file in info.files for line in file.lines}
    copies: dict[str, int] = {}

    def name(*content: object) -> str:
        """Lines with the same text are numbered, because a forge merges remarks that have one id."""
        key = digest(*content)
        copies[key] = copies.get(key, 0) + 1
        return digest(key, copies[key])

    unreached = {(each.path, each.line) for each in proof.unreached}
    for path, first in sorted(unreached):
        if (path, first - 1) not in unreached:
            last = first
            while (path, last + 1) in unreached:
                last += 1
            claim = f"No test runs {f'lines {first}-{last}' if last > first else 'this line'}."
            yield Remark("unreached", name(path, texts.get((path, first))), claim, "", path, first)
    for each in proof.unnoticed:
        claim = f"{RULES['untested'][1]}: {each.mutation}"
        yield Remark("untested", name(each.path, each.mutation), claim, "", each.path, each.line)


def _placed(info: RunInfo, remark: Remark) -> Remark:
    """A pull request shows only what is on its diff, so a remark with no line gets the first changed one."""
    path, line = remark.path, remark.line
    if not line:
        added = ((file.path, each.new) for file in info.files for each in file.lines if each.kind == "added")
        # Where the change only removes lines, the lines around them are in the diff.
        around = ((file.path, each.new) for file in info.files for each in file.lines if each.new)
        candidates = sorted((*added, *around), key=lambda place: place[0] != path)
        fallback = (path or next((file.path for file in info.files), None), 1)
        path, line = next(((file, number or 1) for file, number in candidates), fallback)
    subfolder = info.run.base.subfolder if info.run.base else ""
    return remark._replace(path=path and join(subfolder, path), line=line)
