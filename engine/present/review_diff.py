"""A review laid over its diff, as a pull request is: comments at their lines, and a mark on each new line."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from engine.core.code.diffs import FileDiff, Line
from engine.core.code.proof import Proof
from engine.core.fingerprint import fingerprint, hides
from engine.core.frozen import digest
from engine.core.proof.faults import ChangedBehaviour
from engine.present import review as wording
from engine.present.excerpt import Excerpt
from engine.present.run_info import RunInfo
from engine.review.dismissals import shared_dismissals
from engine.review.outcome import Review
from engine.review.problems import Problem, by_cause

MOST_LINES = 5000
"""Of one file. Beyond them, only the lines that have a comment are shown."""
_MOST_LINES_UNFOLDED = 400

Mark = Literal["run", "unnoticed", "not run", "unknown"]
MARKS: dict[Mark, str] = {
    "run": "A test runs this line",
    "unnoticed": "A test runs it, but none notices when it is made wrong",
    "not run": "No test runs it",
    "unknown": "Whether a test runs it could not be observed",
}


class Comment(NamedTuple):
    section: str
    """The name of its section in the report, or `behaviour`."""
    entry: Problem | ChangedBehaviour

    @property
    def id(self) -> str:
        entry = self.entry
        return f"problem-{entry.id}" if isinstance(entry, Problem) else f"behaviour-{digest(entry)[:12]}"


class MarkedLine(NamedTuple):
    line: Line
    mark: Mark | None
    mistake: str | None
    """For an unnoticed line, what was done to it."""


class Stretch(NamedTuple):
    """Some lines, and the comments on the last of them."""

    lines: Sequence[MarkedLine]
    comments: Sequence[Comment]


class File(NamedTuple):
    diff: FileDiff
    stretches: Sequence[Stretch]
    open_problems: int
    is_cut: bool

    @property
    def is_unfolded(self) -> bool:
        return len(self.diff.lines) <= _MOST_LINES_UNFOLDED or any(each.comments for each in self.stretches)

    def count(self, mark: Mark) -> int:
        return sum(line.mark == mark for stretch in self.stretches for line in stretch.lines)


class Layout(NamedTuple):
    files: Sequence[File]
    above: Sequence[Comment]
    """The problems that are on no line of the diff."""
    below: Sequence[Comment]
    """The lesser findings that are on none."""

    @property
    def marks(self) -> list[Mark]:
        return [mark for mark in MARKS if any(file.count(mark) for file in self.files)]


def layout(info: RunInfo, review: Review) -> Layout:
    """The file with the worst problem comes first. Dismissing a problem moves nothing on the page."""
    confirmed = [f for group in by_cause(f for f in info.run.current_findings if f.basis) for f in group]
    ranks = {fingerprint(finding): rank for rank, finding in enumerate(confirmed)}
    sections = (*wording.problems(review), *wording.lesser_findings(review))
    problems = [(problem, section.name) for section in sections for problem in section.problems]
    problems.sort(key=lambda each: (ranks.get(each[0].id, len(ranks)), each[0].id))
    comments = [Comment(section, problem) for problem, section in problems]
    comments += (Comment("behaviour", each) for each in wording.changed_behaviour(review))

    in_diff = {(file.path, line.new) for file in info.files for line in file.lines if line.new}
    at: dict[tuple[str | None, int | None], list[Comment]] = {}
    above, below = [], []
    for comment in comments:
        entry = comment.entry
        if (entry.path, entry.line) in in_diff:
            at.setdefault((entry.path, entry.line), []).append(comment)
        elif isinstance(entry, Problem) and (comment.section == "problems" or entry.id in ranks):
            above.append(comment)
        else:
            below.append(comment)

    marks = _marks(info.run.proof or Proof())
    # After those with comments come the files of code that the tests could have run.
    paths = dict.fromkeys((*(path for path, _ in at), *sorted(path for path, _ in marks)))
    order = {path: position for position, path in enumerate(paths)}
    diffs = sorted(info.files, key=lambda diff: order.get(diff.path, len(order)))
    return Layout([_file(diff, at, marks) for diff in diffs], above, below)


def excerpt(info: RunInfo, problem: Problem) -> Excerpt | None:
    """The quoted code, for a problem that has no line of the diff to stand at."""
    findings = (finding for finding in info.run.current_findings if fingerprint(finding) == problem.id)
    return next(map(info.excerpt, findings), None)


def is_dismissed_by_team(info: RunInfo, problem: Problem) -> bool:
    findings = [finding for finding in info.run.current_findings if fingerprint(finding) in problem.ids]
    return any(hides(each, finding) for each in shared_dismissals(info.run) for finding in findings)


_Marks = Mapping[tuple[str, int | None], tuple[Mark, str | None]]


def _marks(proof: Proof) -> _Marks:
    marks: dict[tuple[str, int | None], tuple[Mark, str | None]] = {}
    marks |= {(each.path, each.line): ("unknown", None) for each in proof.reach_unknown}
    marks |= {(each.path, each.line): ("run", None) for each in proof.reached}
    marks |= {(each.path, each.line): ("unnoticed", each.mutation) for each in proof.untested}
    marks |= {(each.path, each.line): ("not run", None) for each in proof.unreached}
    return marks


def _file(diff: FileDiff, at: Mapping[tuple[str | None, int | None], list[Comment]], marks: _Marks) -> File:
    def stretches() -> Iterator[Stretch]:
        lines = []
        for index, line in enumerate(diff.lines):
            comments = at.get((diff.path, line.new), ())
            if index < MOST_LINES or comments:
                lines.append(MarkedLine(line, *marks.get((diff.path, line.new), (None, None))))
            if comments:
                yield Stretch(lines, comments)
                lines = []
        if lines:
            yield Stretch(lines, ())

    found = list(stretches())
    problems = sum(comment.section == "problems" for stretch in found for comment in stretch.comments)
    return File(diff, found, problems, is_cut=len(diff.lines) > MOST_LINES)
