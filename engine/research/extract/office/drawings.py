"""Shapes, tables, pictures, diagrams and charts. All three programs store them in the same way."""

from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from engine.research.extract import equations, marks, tables
from engine.research.extract.headers import Cell, Row
from engine.research.extract.office import charts, runs
from engine.research.extract.office.numbering import spelled
from engine.research.extract.office.package import Part, is_on
from engine.research.extract.office.runs import TextRun

_GAPS = {"oleObj": "embedded object", "object": "embedded object", "contentPart": "handwriting"}
_KNOWN_GRAPHICS = ("tbl", "chart", "relIds", "pic", "wsp", "wgp", "wpc", "txBody", *_GAPS)
_LIST_STYLES = {
    "alphaLc": "lowerLetter",
    "alphaUc": "upperLetter",
    "romanLc": "lowerRoman",
    "romanUc": "upperRoman",
}


def lines(part: Part, element: Element, description: str | None = None) -> Iterator[str]:
    """The text of everything in the element, groups included. `description` is that of a shape around it."""
    for described in (element, *element.findall("docPr"), *element.findall("*/cNvPr")[:1]):
        description = described.get("descr") or described.get("alt") or description
    match element.tag:
        case "txbxContent":
            return  # This is Word's own text, which its reader takes.
        case "txBody":
            if text := text_of(element):
                yield from (text, "")
        case "tbl":
            yield from (*tables.markdown(_rows(element)), "")
        case "chart" if chart := part.target(element):
            yield from charts.lines(chart.root, text_of)
            for shapes in chart.related("chartUserShapes"):
                yield from lines(shapes, shapes.root)
            yield ""
        case "relIds" if diagram := part.target(element, "r:dm"):
            yield from (*_diagram(diagram.root), "")
        case "chart" | "relIds":
            yield marks.gap("chart")
        case "pic" | "imagedata" | "blip":
            yield marks.picture(description)
        case "textpath":
            yield element.get("string", "")
        case "graphicData" if not any(each.tag in _KNOWN_GRAPHICS for each in element.iter()):
            yield marks.gap("drawing")
        case tag if tag in _GAPS:
            is_equation = any(
                "Equation" in each.get("ProgID", each.get("progId", "")) for each in element.iter()
            )
            yield marks.gap("equation" if is_equation else _GAPS[tag])
        case _:
            for child in element:
                yield from lines(part, child, description)


def text_of(body: Element) -> str:
    """A line for each paragraph of a shape."""
    counts: dict[int, int] = {}
    paragraphs = []
    for paragraph in body.findall("p"):
        if text := runs.joined(_runs(paragraph)).strip():
            paragraphs.append(_next_label(paragraph, counts) + text)
    return "\n".join(paragraphs)


def _next_label(paragraph: Element, counts: dict[int, int]) -> str:
    """The number of a paragraph in a numbered list. `counts` has the last number at each level."""
    settings = paragraph.find("pPr")
    depth = 0 if settings is None else int(settings.get("lvl", 0))
    numbered = paragraph.find("pPr/buAutoNum")
    for level in [level for level in counts if level > depth or (level == depth and numbered is None)]:
        del counts[level]
    if numbered is None:
        return ""
    counts[depth] = counts.get(depth, int(numbered.get("startAt", 1)) - 1) + 1
    return spelled(counts[depth], _LIST_STYLES.get(numbered.get("type", "")[:7])) + ". "


def _runs(element: Element) -> Iterator[TextRun]:
    match element.tag:
        case "r" | "fld":
            style = next(element.iterfind("rPr"), Element("rPr"))
            fonts = {font.tag: font.get("typeface") for font in style}
            text = runs.in_font(element.findtext("t", ""), fonts.get("latin"), fonts.get("sym"))
            rise = float(style.get("baseline", "0").removesuffix("%"))
            position = "superscript" if rise > 0 else "subscript" if rise < 0 else None
            yield TextRun(text, position, style.get("strike", "noStrike") != "noStrike")
        case "br":
            yield TextRun("\n")
        case "oMath" | "oMathPara":
            yield TextRun(equations.from_office(element))
        case _:
            for child in element:
                yield from _runs(child)


def _rows(table: Element) -> Iterator[Row]:
    has_header = any(is_on(settings.get("firstRow")) for settings in table.findall("tblPr"))
    above: list[Cell] = []
    for row in table.findall("tr"):
        cells: list[Cell] = []
        for column, element in enumerate(row.findall("tc")):
            if is_on(element.get("hMerge")) and cells:
                cells.append(cells[-1])
            elif is_on(element.get("vMerge")) and column < len(above):
                cells.append(above[column])
            else:
                cells.append(
                    Cell(" ".join(map(text_of, element.findall("txBody"))), has_header and not above)
                )
        yield (above := cells)


def _diagram(model: Element) -> Iterator[str]:
    """SmartArt as a nested list, in which each item stands under its parent."""
    texts = {point.get("modelId"): " ".join(map(text_of, point.findall("t"))) for point in model.iter("pt")}
    children = defaultdict(list)
    for link in sorted(model.iter("cxn"), key=lambda link: int(link.get("srcOrd", 0))):
        if link.get("type", "parOf") == "parOf":
            children[link.get("srcId")].append(link.get("destId"))

    def items(point: str | None, depth: int) -> Iterator[str]:
        if (text := texts.pop(point, None)) is None:
            return
        if text:
            yield f"{'  ' * depth}* {' '.join(text.split())}"
        for child in children[point]:
            yield from items(child, depth + bool(text))

    for point in list(texts):  # The root comes first.
        yield from items(point, 0)
