"""Rows of cells as text, in which each cell stays with its header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest

from engine.research.extract.plain import Unreadable

_FIGURE = re.compile(r"(?!(19|20)\d\d($|[-/]))[\W\d]*\d[\W\d]*")
"""A year or a date is none, since it often heads a column."""


def piped(cells: Iterable[str]) -> str:
    return f"| {' | '.join(' '.join(cell.split()) for cell in cells)} |"


def delimited(text: str) -> Iterator[list[str]]:
    """The delimiter is the one that cuts the most rows to one width. `csv.Sniffer` is misled by a title."""

    def rows(delimiter: str) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)

    def evenness(delimiter: str) -> int:
        widths = Counter(len(row) for row in islice(rows(delimiter), 200) if len(row) > 1)
        return max(widths.values(), default=0)

    text = re.sub(r'\A"?sep=.*\n', "", text)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    try:
        yield from rows(max("\t;,|", key=evenness))
    except csv.Error as error:
        raise Unreadable(f"it is not valid CSV: {error}") from None


def records(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """A line for each row, as `header: cell | header: cell`, so that a quote says what its figures are.

    A sheet may hold several tables. One starts after a gap, with words where the last row had figures.
    """
    table: list[list[str]] = []
    gap = False
    for row in rows:
        cells = [" ".join(cell.split()) for cell in row]
        if not any(cells):
            gap = True
            continue
        if gap and table and has_figure(table[-1]) and not has_figure(cells):
            under = zip(table[-1], cells, strict=False)
            if _width(cells) == 1 or any(_FIGURE.fullmatch(above) and cell for above, cell in under):
                yield from (*_labelled(table), "")
                table = []
        table.append(cells)
        gap = False
    yield from _labelled(table)


def _labelled(table: list[list[str]]) -> Iterator[str]:
    """The header is the first row that is about as wide as the table, unless that has figures."""
    usual = Counter(map(_width, table)).most_common()
    width = max(usual, key=lambda pair: pair[0] * pair[1])[0] if usual else 0
    header: list[str] | None = None
    for cells in table:
        if header:
            pairs = zip_longest(header, cells, fillvalue="")
            yield " | ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)
        else:
            yield " | ".join(cells).rstrip(" |")
        if header is None and _width(cells) >= max(2, 0.6 * width, width - 2):
            header = [] if has_figure(cells) else cells


def _width(cells: list[str]) -> int:
    return sum(map(bool, cells))


def has_figure(cells: list[str]) -> bool:
    return any(map(_FIGURE.fullmatch, cells))
