"""A PDF's text, in PDFium's order. The places of the glyphs show superscripts, columns and direction."""

import ctypes
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from engine.research.extract import grids, headers, marks, tables
from engine.research.extract.columns import PageLine, PlacedText, laid_out
from engine.research.extract.grids import Grid, Rule
from engine.research.extract.plain import PAGE_END, Unreadable

_CELL_GAP = 0.7
"""Distances are in heights of a line."""
_MOST_PLACED_PICTURES = 100
"""A figure may be made of thousands of small pictures."""
_MARKER = re.compile(r"\W|\(?\w{1,2}[.)]|\[\d+\]|" + marks.GAP.pattern)
_MIRRORED = str.maketrans("()[]", ")(][")


class _Glyph(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    height: float
    space: str
    """What comes before it."""
    jump: bool
    """Whether PDFium made that space up, for a gap."""


class _Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


def pages(data: bytes) -> Iterator[str]:
    import pypdfium2

    empty = True
    try:
        with pypdfium2.PdfDocument(data) as document:
            for page in document:
                glyphs, gaps = _with_pictures(list(_glyphs(page)), _pictures(page))
                text = "\n".join((*_page_lines(glyphs, *_rules(page)), *gaps))
                page.close()
                empty = empty and not glyphs
                yield f"{text}\n{PAGE_END}"
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error).lower()
        raise Unreadable("the PDF needs a password" if locked else "the PDF is damaged") from None
    if empty:
        raise Unreadable("the PDF has no text layer; a scan needs OCR first")


def _glyphs(page: Any) -> Iterator[_Glyph]:
    from pypdfium2 import raw

    held = page.get_textpage()
    text, box, x, y = held.raw, raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    left, bottom, right, top = page.get_bbox()
    space, jump = "", False
    for index in range(held.count_chars()):
        letter = chr(min(raw.FPDFText_GetUnicode(text, index), 0x10FFFF))
        if letter.isspace():
            space += letter.strip("\r\f")
            jump = space == " " and raw.FPDFText_IsGenerated(text, index) == 1
        elif letter not in "\2\ufffe":  # PDFium marks a hyphen that only breaks a line.
            if unicodedata.category(letter) in ("Cc", "Co") or letter == "\ufffd":
                # Its font does not say which character it is. Word writes its bullets in this way.
                letter = "•" if letter in "\uf0b7\uf0a7" else marks.gap("symbol")
            raw.FPDFText_GetLooseCharBox(text, index, box)
            raw.FPDFText_GetCharOrigin(text, index, x, y)
            if box.right >= left and box.left <= right and box.top >= bottom and box.bottom <= top:
                yield _Glyph(letter, box.left, box.right, y.value, box.top - box.bottom, space, jump)
                space, jump = "", False


def _pictures(page: Any) -> list[_Box]:
    from pypdfium2 import raw

    return [_Box(*image.get_bounds()) for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]


def _with_pictures(glyphs: list[_Glyph], pictures: list[_Box]) -> tuple[list[_Glyph], list[str]]:
    """A picture that follows a word in its line is marked there. The others get one mark for the page."""
    if not glyphs:
        return glyphs, [marks.gap("page with no text layer")] * bool(pictures)
    placed = 0
    for box in pictures[:_MOST_PLACED_PICTURES]:
        before = [
            number
            for number, glyph in enumerate(glyphs)
            if -1 < box.left - glyph.right < glyph.height
            and box.bottom - glyph.height / 2 < glyph.baseline < box.top < box.bottom + 3 * glyph.height
        ]
        if before:
            mark = glyphs[before[-1]]._replace(text=marks.gap("picture"), left=box.left, right=box.right)
            glyphs.insert(before[-1] + 1, mark._replace(space=" ", jump=False))
            placed += 1
    return glyphs, [marks.gap("picture")] * (placed < len(pictures))


def _rules(page: Any) -> tuple[list[Rule], list[Rule]]:
    """The upright lines and the level lines that are drawn on the page."""
    from pypdfium2 import raw

    bounds = [path.get_bounds() for path in page.get_objects([raw.FPDF_PAGEOBJ_PATH], max_depth=1)]
    upright = [Rule((x0 + x1) / 2, y0, y1) for x0, y0, x1, y1 in bounds if x1 - x0 < 4 < y1 - y0]
    level = [Rule((y0 + y1) / 2, x0, x1) for x0, y0, x1, y1 in bounds if y1 - y0 < 4 < x1 - x0]
    return upright, level


def _page_lines(glyphs: list[_Glyph], upright: list[Rule], level: list[Rule]) -> Iterator[str]:
    """A table with merged cells is read cell by cell, where its first glyph is. The rest is read by lines."""
    found = [(grid, _table(grid, glyphs)) for grid in grids.with_merged_cells(upright, level)]
    found = [(grid, rows) for grid, rows in found if rows]

    def table_of(glyph: _Glyph) -> int | None:
        return next((at for at, (grid, _) in enumerate(found) if _cell_of(glyph, grid) is not None), None)

    waiting = {number: rows for number, (_, rows) in enumerate(found)}
    for number, stretch in groupby(glyphs, key=table_of):
        if number is None:
            yield from laid_out(_lines(list(stretch), upright))
        elif number in waiting:
            yield from ("", *waiting.pop(number), "")


def _cell_of(glyph: _Glyph, grid: Grid) -> int | None:
    return grid.cell_at((glyph.left + glyph.right) / 2, glyph.baseline + 1)


def _table(grid: Grid, glyphs: list[_Glyph]) -> list[str]:
    """Empty if a cell holds several figures, which shows that not all cells have lines around them."""
    inside = defaultdict(list)
    for glyph in glyphs:
        if (number := _cell_of(glyph, grid)) is not None:
            inside[number].append(glyph)
    cells: dict[int, headers.Cell] = defaultdict(headers.Cell)
    for number, own in inside.items():
        lines = list(_lines(own, []))
        if sum(headers.is_figure(part.text) for line in lines for part in line.cells) > 1:
            return []
        cells[number] = headers.Cell(" ".join(line.text for line in lines))
    return list(tables.markdown([cells[number] for number in row] for row in grid.cells))


def _lines(glyphs: list[_Glyph], rules: list[Rule]) -> Iterator[PageLine]:
    # If the PDF stores its spaces, any gap without one may separate two cells. TeX stores no spaces.
    spaced = sum(glyph.jump for glyph in glyphs) < sum(glyph.space == " " for glyph in glyphs) * 0.8
    line: list[_Glyph] = []
    for glyph in glyphs:
        if line and (mark := _script(line[-1], glyph)):
            glyph = glyph._replace(text=mark + glyph.text, space="", jump=False)
        elif line and "\n" in glyph.space and _goes_on(line, glyph):
            glyph = glyph._replace(space=" " * (glyph.left - line[-1].right > 0.15 * glyph.height))
        if line and "\n" in glyph.space:
            yield _line(line, rules, spaced)
            line = []
        line.append(glyph if line else glyph._replace(space=""))
    if line:
        yield _line(line, rules, spaced)


def _script(before: _Glyph, glyph: _Glyph) -> str:
    """The mark for a figure that is raised or lowered right after another glyph."""
    rise = glyph.baseline - before.baseline
    if not 0.1 * before.height < abs(rise) < 0.7 * before.height or glyph.height > before.height * 1.01:
        return ""
    if abs(glyph.left - before.right) > 0.15 * before.height or not re.match(r"[-−–+\d]", glyph.text):
        return ""
    return "^" if rise > 0 else "_" * before.text[-1].isdigit()


def _goes_on(line: list[_Glyph], glyph: _Glyph) -> bool:
    """PDFium may start a new line where a superscript ends, or at a short cell."""
    return abs(glyph.baseline - line[0].baseline) < 1 and glyph.left > line[-1].right - 1


def _line(glyphs: list[_Glyph], rules: list[Rule], spaced: bool) -> PageLine:
    height, baseline = max(glyph.height for glyph in glyphs), glyphs[0].baseline
    walls = [rule.at for rule in rules if rule.start <= baseline + 1 <= rule.end]
    level = all(abs(glyph.baseline - baseline) < height for glyph in glyphs)
    if mixed := level and any(glyph.text > "\u058f" and _direction(glyph.text) == "R" for glyph in glyphs):
        glyphs = _as_seen(glyphs, height)
    parts = [[glyphs[0]]]
    for before, glyph in pairwise(glyphs):
        if glyph.space and abs(glyph.baseline - before.baseline) < height:
            walled = any(before.left < wall < glyph.right for wall in walls)
            apart = glyph.left - before.right > _CELL_GAP * height or (spaced and glyph.jump)
            if walled or (apart and (len(parts) > 1 or not _MARKER.fullmatch(_text(parts[0])))):
                parts.append([])
        parts[-1].append(glyph)
    text, cells = _as_read if mixed else _text, []
    for part in parts:
        left, right = min(glyph.left for glyph in part), max(glyph.right for glyph in part)
        before_it, after_it = [x for x in walls if x < left + 1], [x for x in walls if x > right - 1]
        if len(walls) > 2 and before_it and after_it:
            left, right = max(before_it) + 1, min(after_it) - 1
        cells.append(PlacedText(text(part), left, right))
    return PageLine(text(glyphs), cells, baseline, height)


def _text(glyphs: list[_Glyph]) -> str:
    return "".join(glyph.space + glyph.text for glyph in glyphs).strip()


def _direction(text: str) -> str:
    """Classes the text as right to left, left to right, a number, a sign between numbers, or neutral."""
    if text[0] in ".,:/-":
        return "."
    kind = unicodedata.bidirectional(text[0])
    return {"R": "R", "AL": "R", "L": "L", "EN": "N", "AN": "N", "ET": "N"}.get(kind, " ")


def _as_seen(glyphs: list[_Glyph], height: float) -> list[_Glyph]:
    """Sorts the glyphs from left to right. PDFium reverses some right-to-left words, and not others."""
    words: list[tuple[_Glyph, int]] = []
    word = 0
    for glyph in glyphs:
        word += bool(glyph.space)
        last = words[-1][0] if words else None
        # A vowel sign, or another letter of a ligature.
        if last and not glyph.space and (unicodedata.combining(glyph.text[0]) or glyph[1:3] == last[1:3]):
            words[-1] = last._replace(text=last.text + glyph.text), word
        else:
            words.append((glyph._replace(space="", jump=False), word))
    words.sort(key=lambda pair: pair[0].left + pair[0].right)
    seen = [words[0][0]]
    for (before, one), (glyph, other) in pairwise(words):
        parted = one != other and before.text[0].isalnum() and glyph.text[0].isalnum()
        seen.append(glyph._replace(space=" " * (parted or glyph.left - before.right > 0.15 * height)))
    return seen


def _as_read(seen: list[_Glyph]) -> str:
    """The text in reading order, given glyphs that are sorted from left to right."""
    units = [unit for glyph in seen for unit in (glyph.space, glyph.text) if unit]
    kinds = "".join(map(_direction, units))
    backwards = kinds.count("R") >= kinds.count("L")

    for stretch in re.finditer(".+" if backwards else "R(?:[RN. ]*R)?", kinds):
        turned = units[stretch.start() : stretch.end()]
        # Figures and Latin words within it are turned twice.
        for run in re.finditer(r"L(?:[LN. ]*[LN])?|N(?:\.?[NL])*", stretch[0]):
            turned[run.start() : run.end()] = reversed(turned[run.start() : run.end()])
        units[stretch.start() : stretch.end()] = reversed(turned)
    text = "".join(units).strip()
    # Some programs store a bracket as it looks, and others as it was typed.
    return text.translate(_MIRRORED) if re.fullmatch(r"[^(]*\).*\([^)]*", text) else text
