"""A workbook's visible sheets, with a line for each row in which every value has its labels."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from engine.research.extract import marks, tables
from engine.research.extract.headers import Cell, Row
from engine.research.extract.office import drawings, runs
from engine.research.extract.office.number_formats import shown
from engine.research.extract.office.package import Part, is_on, value
from engine.research.extract.office.runs import TextRun

Grid = dict[int, dict[int, Cell]]
"""The cells that hold something, by row and then by column."""

_MARGIN_CODE = re.compile(r'&("[^"]*"|K[\w+-]{6}|\d+|[A-Z])')
"""In a page header, these set a font or stand for the page number and the like."""


def lines(workbook: Part) -> Iterator[str]:
    values = _Values(workbook)
    for listed in workbook.root.findall("sheets/sheet"):
        name, sheet = listed.get("name"), workbook.target(listed)
        if listed.get("state", "visible") != "visible":
            yield from (marks.gap("hidden sheet"), "")
        elif sheet is None:
            yield from (marks.gap(f"the missing sheet {name}"), "")
        elif content := [*tables.records(_rows(sheet, values.of(sheet))), *_beside_the_cells(sheet)]:
            yield from (f"## {name}", "", *content, "")


class _Values:
    """Turns cells into text, with the workbook's shared strings and styles."""

    def __init__(self, workbook: Part) -> None:
        from openpyxl.styles.numbers import BUILTIN_FORMATS

        self._strings = workbook.find_related("sharedStrings", "si")
        styles = next((part.root for part in workbook.related("styles")), Element("styleSheet"))
        # Excel shows the built-in currency formats in the reader's own currency, and 27 to 58 as Asian dates.
        codes = {str(number): code.replace('"$"', "") for number, code in BUILTIN_FORMATS.items()}
        codes |= {str(number): "yyyy-mm-dd" for number in (*range(27, 37), *range(50, 59))}
        codes |= {
            each.get("numFmtId", ""): each.get("formatCode", "") for each in styles.findall("numFmts/numFmt")
        }
        fonts = {str(number): font for number, font in enumerate(styles.findall("fonts/font"))}
        self._styles = {
            str(number): (codes.get(style.get("numFmtId", ""), "General"), fonts.get(style.get("fontId", "")))
            for number, style in enumerate(styles.findall("cellXfs/xf"))
        }
        self._from_1904 = any(is_on(each.get("date1904")) for each in workbook.root.findall("workbookPr"))
        self._asks_to_calculate = any(
            is_on(each.get("fullCalcOnLoad")) for each in workbook.root.findall("calcPr")
        )

    def of(self, sheet: Part) -> Grid:
        from openpyxl.utils.cell import coordinate_to_tuple

        # Programs that cannot calculate save 0 for every formula, and ask Excel to calculate on opening.
        results = {cell.findtext("v") or "0" for cell in sheet.root.iterfind("sheetData/row/c[f]")}
        never_calculated = self._asks_to_calculate and results == {"0"}
        grid: Grid = defaultdict(dict)
        number = 0
        for row in sheet.root.iterfind("sheetData/row"):
            number, column = int(row.get("r", number + 1)), 0
            for cell in row.iterfind("c"):
                column = coordinate_to_tuple(place)[1] if (place := cell.get("r")) else column + 1
                if (text := self._text(cell, never_calculated)).strip():
                    grid[number][column] = Cell(text)
        for comment in sheet.find_related("comments", "commentList/comment"):
            number, column = coordinate_to_tuple(comment.get("ref", "").partition(":")[0])
            words = " ".join(map(_rich_text, comment.findall("text")))
            grid[number].setdefault(column, Cell()).comment = " ".join(words.split())
        return grid

    def _text(self, cell: Element, never_calculated: bool) -> str:
        stored, kind, formula = cell.findtext("v"), cell.get("t", "n"), cell.findtext("f")
        has_no_result = stored is None or (not stored and kind != "str") or never_calculated
        if formula is not None and has_no_result and kind != "inlineStr":
            return marks.gap(f"formula with no saved value, ={formula[:200]}".removesuffix(", ="))
        if kind == "e" and "vm" in cell.attrib:
            return marks.gap("picture or linked data")
        code, font = self._styles.get(cell.get("s", "0"), ("General", None))
        if (string := self._strings[int(stored)] if kind == "s" and stored else cell.find("is")) is not None:
            return _rich_text(string, font)
        text = stored or ""
        if kind == "b" and text:
            text = "TRUE" if is_on(text) else "FALSE"
        elif kind == "n":
            text = shown(text, code, from_1904=self._from_1904)
        return runs.joined([_run(text, font)])


def _rich_text(string: Element, cell_font: Element | None = None) -> str:
    """A run that has no font of its own has the cell's."""
    pieces = [
        _run(piece.findtext("t", ""), next(piece.iterfind("rPr"), cell_font))
        for piece in (string, *string.findall("r"))
    ]
    return runs.joined(pieces)


def _run(text: str, font: Element | None) -> TextRun:
    # Excel writes a control character, such as a carriage return, as _x000D_.
    text = re.sub(r"_x00[01][0-9A-Fa-f]_", " ", text).replace("_x005F_", "_")
    if font is None:
        return TextRun(text)
    text = runs.in_font(text, value(font, "rFont") or value(font, "name"))
    return TextRun(text, value(font, "vertAlign"), is_on(value(font, "strike")))


def _rows(sheet: Part, grid: Grid) -> Iterator[Row]:
    """Only the rows and columns that hold something, with an empty row where the sheet leaves a gap."""
    from openpyxl.utils.cell import range_boundaries

    rows, columns = sorted(grid), sorted({column for cells in grid.values() for column in cells})
    bottoms = {number: number for number in rows}
    for table in sheet.related("table"):
        left, top, right, _ = range_boundaries(table.root.get("ref"))
        if table.root.get("headerRowCount") != "0":
            for column in _between(columns, left, right):
                grid.get(top, {}).get(column, Cell()).is_header = True
    for merged in sheet.root.iterfind("mergeCells/mergeCell"):
        left, top, right, bottom = range_boundaries(merged.get("ref"))
        if cell := grid.get(top, {}).get(left):
            bottoms[top] = max(bottoms[top], bottom)
            for number in _between(rows, top, bottom):
                grid[number].update(dict.fromkeys(_between(columns, left, right), cell))
    blank, reached = Cell(), 0
    for number in rows:
        if number > reached + 1:
            yield []
        reached = max(reached, bottoms[number])
        yield [grid[number].get(column, blank) for column in columns]


def _between(ordered: list[int], first: int, last: int) -> list[int]:
    return ordered[bisect_left(ordered, first) : bisect_right(ordered, last)]


def _beside_the_cells(sheet: Part) -> Iterator[str]:
    for drawing in sheet.related("drawing"):
        if drawn := "\n".join(drawings.lines(drawing, drawing.root)).strip():
            yield from ("", drawn)
    for tag, what in {"oleObject": "embedded object", "control": "form control"}.items():
        yield from (marks.gap(what) for _ in sheet.root.iter(tag))
    for margin in sheet.root.iterfind("headerFooter/*"):
        words = " ".join(_MARGIN_CODE.sub(" ", margin.text or "").replace("&&", "&").split())
        if words not in ("", "Page", "Page of"):
            yield f"Page {'header' if margin.tag.endswith('Header') else 'footer'}: {words}"
