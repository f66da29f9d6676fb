"""Tables on a PDF's page that have merged cells, found from the lines that are drawn around the cells."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

_SLACK = 3
"""Lines that are this close, in points, count as one."""
_MOST_RULES = 5000
"""A page with more lines than this is taken to be a drawing, and not a table."""


class Rule(NamedTuple):
    """An upright line at x = `at`, or a level one at y = `at`. `start` is less than `end`."""

    at: float
    start: float
    end: float


class Grid(NamedTuple):
    xs: list[float]
    ys: list[float]
    cells: list[list[int]]
    """The number of the cell in each place, from the top row down. A merged cell is in several places."""

    def cell_at(self, x: float, y: float) -> int | None:
        if not (self.xs[0] < x < self.xs[-1] and self.ys[0] < y < self.ys[-1]):
            return None
        return self.cells[-bisect(self.ys, y)][bisect(self.xs, x) - 1]


def with_merged_cells(upright: Sequence[Rule], level: Sequence[Rule]) -> Iterator[Grid]:
    if len(upright) + len(level) > _MOST_RULES:
        return
    for walls in _touching(upright):
        bottom, top = min(wall.start for wall in walls) - _SLACK, max(wall.end for wall in walls) + _SLACK
        floors = [rule for rule in level if bottom < rule.at < top]
        xs, ys = _distinct(wall.at for wall in walls), _distinct(floor.at for floor in floors)
        if len(xs) < 3 or len(ys) < 4:
            continue
        # If one row takes up most of the table, then the real rows have no lines between them.
        if max(upper - lower for lower, upper in pairwise(ys)) > 0.6 * (ys[-1] - ys[0]):
            continue
        cells = _cells(xs, ys, walls, floors)
        if cells and len({cell for row in cells for cell in row}) < len(cells) * len(cells[0]):
            yield Grid(xs, ys, cells)


def _touching(walls: Sequence[Rule]) -> list[list[Rule]]:
    """Groups the upright lines by table. A stretch of the page with no such line separates two tables."""
    groups: list[list[Rule]] = []
    reached = float("-inf")
    for wall in sorted(walls, key=lambda wall: wall.start):
        if wall.start > reached + _SLACK:
            groups.append([])
        groups[-1].append(wall)
        reached = max(reached, wall.end)
    return groups


def _distinct(positions: Iterable[float]) -> list[float]:
    kept: list[float] = []
    for position in sorted(positions):
        if not kept or position > kept[-1] + _SLACK:
            kept.append(position)
    return kept


def _cells(xs: list[float], ys: list[float], walls: list[Rule], floors: list[Rule]) -> list[list[int]] | None:
    """None if the lines enclose something other than rectangles, as those of a diagram do."""
    walls_at, floors_at = (
        {at: [rule for rule in rules if abs(rule.at - at) <= _SLACK] for at in positions}
        for rules, positions in ((walls, xs), (floors, ys))
    )
    rows: list[list[int]] = []
    for top, bottom in pairwise(reversed(ys)):
        row: list[int] = []
        for column, (left, right) in enumerate(pairwise(xs)):
            joined = set()
            if row and not _covers(walls_at[left], (top + bottom) / 2):
                joined.add(row[-1])
            if rows and not _covers(floors_at[top], (left + right) / 2):
                joined.add(rows[-1][column])
            if len(joined) > 1:
                return None
            row.append(joined.pop() if joined else len(rows) * len(xs) + column)
        rows.append(row)
    return rows if _are_rectangles(rows) else None


def _covers(rules: list[Rule], position: float) -> bool:
    return any(rule.start <= position <= rule.end for rule in rules)


def _are_rectangles(rows: list[list[int]]) -> bool:
    """Whether all cells are rectangles. One that is not covers three places in some square of four."""
    squares = (
        (*upper, *lower)
        for above, row in pairwise(rows)
        for upper, lower in zip(pairwise(above), pairwise(row), strict=True)
    )
    return all(square.count(cell) != 3 for square in squares for cell in square)
