"""Finding tables among a page's lines: a run of lines whose cells stand under each other."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from engine.research.extract.tables import piped

Span = tuple[float, float]


class PlacedText(NamedTuple):
    text: str
    left: float
    right: float


class PageLine(NamedTuple):
    text: str
    cells: list[PlacedText]
    baseline: float
    height: float


def laid_out(lines: Iterable[PageLine]) -> Iterator[str]:
    """Each line's text. In a table every line has every column, so an empty cell shifts no other."""
    run: list[PageLine] = []
    columns: list[Span] = []
    for line in lines:
        wider = _merged(columns, line)
        # A line of one cell may be the rest of a cell that wraps.
        near = run and abs(run[-1].baseline - line.baseline) < line.height * (4 if line.cells[1:] else 2)
        if near and len(columns) > 1 and _distinct(columns, wider) and _distinct(_spans(line), wider):
            run.append(line)
            columns = wider
        else:
            yield from _table(run, columns)
            run, columns = [line], _merged([], line)
    yield from _table(run, columns)


def _spans(line: PageLine) -> list[Span]:
    return [(cell.left, cell.right) for cell in line.cells]


def _merged(columns: list[Span], line: PageLine) -> list[Span]:
    merged: list[Span] = []
    for left, right in sorted([*columns, *_spans(line)]):
        if merged and left < merged[-1][1]:
            merged[-1] = merged[-1][0], max(right, merged[-1][1])
        else:
            merged.append((left, right))
    return merged


def _column(left: float, columns: list[Span]) -> int:
    return sum(start <= left for start, _ in columns) - 1


def _distinct(spans: list[Span], columns: list[Span]) -> bool:
    return len({_column(left, columns) for left, _ in spans}) == len(spans)


def _table(run: list[PageLine], columns: list[Span]) -> Iterator[str]:
    full = [number for number, line in enumerate(run) if line.cells[1:]]
    end = full[-1] + 1 if len(full) > 1 else 0
    rows = [[""] * len(columns) for _ in range(end)]
    for row, line in zip(rows, run, strict=False):
        for cell in line.cells:
            column = _column(cell.left, columns)
            row[column] = f"{row[column]} {cell.text}".strip()
    # A header that is set to the left of its figures has made a column of its own.
    for at in reversed(range(len(columns) - 1 if rows else 0)):
        if not rows[0][at + 1] and not any(row[at] for row in rows[1:]):
            for row in rows:
                row[at] += row.pop(at + 1)
    yield from map(piped, rows)
    yield from (line.text for line in run[end:])
