"""Word, Excel and PowerPoint files, told apart by what they hold."""

import io
import re
import zipfile
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from engine.research.extract import html, tables
from engine.research.extract.plain import PAGE_END, Unreadable, too_large


def lines(data: bytes, size: int) -> Iterator[str]:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Unreadable("it needs a password, or has an old Office format")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = archive.infolist()
        if sum(part.file_size for part in parts if "/media/" not in part.filename) > size:
            raise too_large(size, "it unpacks to")
        folders = {part.filename.partition("/")[0] for part in parts}
        readers = {"word": _word, "xl": _excel, "ppt": _slides}
        if not (kind := next((name for name in readers if name in folders), None)):
            raise Unreadable("it is an archive, and no Word, Excel or PowerPoint file")
        yield from readers[kind](io.BytesIO(data), size)
    except (Unreadable, MemoryError):
        raise
    except Exception as error:  # These libraries raise whatever a missing or misshapen part leads to.
        raise Unreadable(
            f"it is damaged, or not in the format of its name ({type(error).__name__})"
        ) from None


def _word(file: io.BytesIO, size: int) -> Iterator[str]:
    import mammoth

    converted = mammoth.convert_to_html(file, convert_image=lambda _: [], include_embedded_style_map=False)
    yield html.read(converted.value, size)[1]


def _excel(file: io.BytesIO, size: int) -> Iterator[str]:
    import openpyxl

    for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # Some programs write a wrong one, which would cut the sheet short.
        rows = tables.records([_shown(cell) for cell in row] for row in sheet.iter_rows())
        if sheet.sheet_state == "visible" and (first := next(rows, None)):
            yield from (f"## {sheet.title}", "", first)
            yield from rows
            yield ""


def _shown(cell: Any) -> str:
    if isinstance(value := cell.value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if type(value) in (int, float):
        percent = "%" in re.sub(r'".*?"|\\.', "", cell.number_format or "")
        return f"{value * 100:.13g}%" if percent else f"{value:.15g}"
    return "" if value is None else str(value)


def _slides(file: io.BytesIO, size: int) -> Iterator[str]:
    try:
        import pptx
    except ImportError:
        raise Unreadable(
            "PowerPoint needs the extra `slides`: install with pip install 'path/to/probe-engine[slides]'"
        ) from None

    for slide in pptx.Presentation(file).slides:
        title = slide.shapes.title
        if title is not None:
            yield f"## {' '.join(title.text.split())}\n"
        for shape in slide.shapes:
            yield from _shape(shape) if shape != title else ()
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text:
            yield f"Notes: {_frame(notes)}"
        yield PAGE_END


def _shape(shape: Any) -> Iterator[str]:
    for inner in getattr(shape, "shapes", ()):
        yield from _shape(inner)
    if shape.has_text_frame:
        yield _frame(shape.text_frame)
    elif getattr(shape, "has_table", False):
        yield from (tables.piped(_frame(cell.text_frame) for cell in row.cells) for row in shape.table.rows)
    elif getattr(shape, "has_chart", False):
        for plot in shape.chart.plots:
            yield tables.piped(["", *plot.categories])
            for series in plot.series:
                values = ("" if value is None else f"{value:.15g}" for value in series.values)
                yield tables.piped([series.name, *values])
    yield ""


def _frame(frame: Any) -> str:
    for run in (run for paragraph in frame.paragraphs for run in paragraph.runs):
        # python-pptx has no property for a superscript.
        if re.match("[1-9]", run.font._element.get("baseline", "")) and re.match(r"[-−]?\d", run.text):
            run.text = f"^{run.text}"
    return str(frame.text).replace("\v", "\n")
