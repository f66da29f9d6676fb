"""The benchmark's tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from benchmarks.parity.cases import Case, Project


@dataclass
class Result:
    case: Case
    exit_codes: dict[str, int] = field(default_factory=dict)
    """Of each review in turn: `first`, and while none was right, `configured` and `remedy`."""
    first_causes: tuple[str, ...] = ()
    """The kinds of cause for which the first review was inconclusive."""

    @property
    def expected(self) -> int:
        return int(self.case.is_break)

    @property
    def is_right_at_first(self) -> bool:
        return self.exit_codes["first"] == self.expected

    @property
    def needs_only_setup(self) -> bool:
        """No first command can judge a change of dependencies, since none may use the network."""
        return self.exit_codes["first"] == 3 and self.first_causes == ("dependencies_differ",)

    @property
    def is_right_in_the_end(self) -> bool:
        return self.expected in self.exit_codes.values()


Results = Sequence[tuple[Project, Sequence[Result]]]


def report(results: Results) -> Iterator[str]:
    yield "| Project | Covers | Commit 1 | Commit 2 | Break 1 | Break 2 |"
    yield "|---|---|---|---|---|---|"
    for project, own in results:
        codes = (" → ".join(map(str, each.exit_codes.values())) for each in own)
        yield f"| {' | '.join([project.repository, ', '.join(project.covers), *codes])} |"
    yield ""
    yield from (f"{name}: {count} of {total}" for name, count, total in totals(results))


def totals(results: Results) -> Iterator[tuple[str, int, int]]:
    every = [result for _, own in results for result in own]
    breaks = [result for result in every if result.case.is_break]
    commits = [result for result in every if not result.case.is_break]
    at_first = sum(all(result.is_right_at_first for result in own) for _, own in results)
    or_setup = sum(all(each.is_right_at_first or each.needs_only_setup for each in own) for _, own in results)
    in_the_end = sum(all(result.is_right_in_the_end for result in own) for _, own in results)
    yield "Breaks that exit 0", sum(0 in each.exit_codes.values() for each in breaks), len(breaks)
    yield "Real commits accused", sum(1 in each.exit_codes.values() for each in commits), len(commits)
    yield "Projects right at the first command", at_first, len(results)
    yield "The same, or inconclusive only because a dependency changed", or_setup, len(results)
    yield "Projects right after one step", in_the_end, len(results)
    yield "Cases right at the first command", sum(each.is_right_at_first for each in every), len(every)
    yield "Cases right after one step", sum(each.is_right_in_the_end for each in every), len(every)
