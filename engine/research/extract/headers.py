"""Which rows of a table are its header, and what each column is called."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

_FIGURE = re.compile(r"(?!(19|20)\d\d($|[-/]))[\W\d]*\d[\W\d]*")
"""A year or a date does not count as a figure, since it often heads a column."""
_LONGEST_GROUP_NAME = 100


@dataclass(eq=False, slots=True)
class Cell:
    """A merged cell is one object, which stands in every place that it covers."""

    text: str = ""
    is_header: bool = False
    """Whether the document itself calls it a header."""
    comment: str = ""

    def __post_init__(self) -> None:
        self.text = " ".join(self.text.split())

    def __str__(self) -> str:
        return f"{self.text} [comment: {self.comment}]".strip() if self.comment else self.text


Row = Sequence[Cell]


class Header(NamedTuple):
    start: int
    end: int
    """The header is `table[start:end]`."""
    labels: list[str]
    """One for each column. The labels of several rows are joined, as in `2024 / Q1`."""


def is_figure(text: str) -> bool:
    return bool(_FIGURE.fullmatch(text))


def has_figure(texts: Iterable[str]) -> bool:
    return any(map(is_figure, texts))


def is_banner(row: Row) -> bool:
    """Whether the row is a single cell that starts at the left, as a title or a note is."""
    return bool(row) and bool(row[0].text) and all(cell is row[0] or not str(cell) for cell in row)


def is_marked_header(row: Row) -> bool:
    filled = [cell for cell in row if cell.text]
    return bool(filled) and not is_banner(row) and all(cell.is_header for cell in filled)


def find_header(table: Sequence[Row]) -> Header | None:
    """The rows must be of one length."""
    if (start := _main_row(table)) is None:
        return None
    end = start + 1
    while start and _groups_columns(table[start - 1], table[start]):
        start -= 1
    while end + 1 < len(table) and _continues_header(*table[end - 1 : end + 2]):
        end += 1
    return Header(start, end, _labels(table[start:end]))


def _main_row(table: Sequence[Row]) -> int | None:
    """The first row that is about as wide as the table, unless it holds figures and so is data."""
    widths = [1 if is_banner(row) else sum(bool(cell.text) for cell in row) for row in table]
    usual, _ = max(Counter(widths).items(), key=lambda pair: pair[0] * pair[1], default=(0, 0))
    for number, row in enumerate(table):
        if is_marked_header(row):
            return number
        if widths[number] >= max(2, 0.6 * usual, usual - 2):
            under_a_group = number and _splits_a_merged_cell(table[number - 1], row)
            is_data = has_figure(cell.text for cell in row)
            if is_data and under_a_group and not is_banner(table[number - 1]):
                return number - 1
            return None if is_data else number
    return None


def _groups_columns(row: Row, below: Row) -> bool:
    """Whether a row above the header names groups of its columns."""
    is_note = any(len(cell.text) > _LONGEST_GROUP_NAME for cell in row)
    if is_note or is_banner(row) or has_figure(cell.text for cell in row):
        return False
    return _splits_a_merged_cell(row, below) or any(row[column].text for column in _repeated(below))


def _continues_header(above: Row, row: Row, below: Row) -> bool:
    if is_marked_header(row) and not is_marked_header(below):
        return True
    if is_banner(row):
        return False
    own = [column for column, cell in enumerate(row) if cell.text and cell is not above[column]]
    splits, has_row_label = _splits_a_merged_cell(above, row), 0 in own
    if has_figure(row[column].text for column in own):
        # Figures can be labels, as sizes are under "Size". The row then has no label of its own.
        return splits and not has_row_label and bool(below[0].text)
    names_new_columns = splits or any(column and not above[column].text for column in own)
    stands_over_figures = has_figure(below[column].text for column in own)
    starts_the_labels = not (has_row_label and above[0].text)
    if names_new_columns:
        return stands_over_figures or starts_the_labels
    return stands_over_figures and not has_row_label  # As a row of units does.


def _splits_a_merged_cell(above: Row, row: Row) -> bool:
    pairs = zip(pairwise(above), pairwise(row), strict=True)
    return any(a is b and a.text and c is not d and c.text and d.text for (a, b), (c, d) in pairs)


def _repeated(row: Row) -> list[int]:
    """The columns whose label stands in another cell of the row too."""
    counts = Counter(cell.text for cell in set(row))
    return [column for column, cell in enumerate(row) if cell.text and counts[cell.text] > 1]


def _labels(rows: Sequence[Row]) -> list[str]:
    texts = [[cell.text for cell in row] for row in rows]
    # CSV has no merged cells. A group's name stands over its first column, and the labels below repeat.
    for upper, lower in zip(texts, rows[1:], strict=False):
        for column in _repeated(lower):
            if column and not upper[column]:
                upper[column] = upper[column - 1]
    return [" / ".join(dict.fromkeys(filter(None, column))) for column in zip(*texts, strict=True)]
