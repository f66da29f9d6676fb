"""A Word document as Markdown: its body, then its notes, comments, page headers and page footers."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from engine.research.extract import equations, marks, tables
from engine.research.extract.headers import Cell, Row
from engine.research.extract.office import drawings, runs
from engine.research.extract.office.numbering import Numbering
from engine.research.extract.office.package import Part, is_on, value
from engine.research.extract.office.runs import TextRun
from engine.research.extract.office.word_fields import Fields, without_result

_DELETED = ("del", "moveFrom")
_TRACKED = (*_DELETED, "ins", "moveTo")
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "\N{NON-BREAKING HYPHEN}"}
_GAPS = {
    **dict.fromkeys(("altChunk", "subDoc"), "embedded document"),
    **dict.fromkeys(("dayShort", "dayLong", "monthShort", "monthLong", "yearShort", "yearLong"), "date"),
    "pgNum": "page number",
    "contentPart": "handwriting",
}
_NOTES = {"footnoteReference": "footnote", "endnoteReference": "endnote", "commentReference": "comment"}


def lines(document: Part) -> Iterator[str]:
    reader = _Reader(document)
    blocks = [*reader.blocks(document, document.root), *reader.notes(), *reader.margins()]
    if any(element.tag in _TRACKED for element in document.root.iter()):
        blocks.append("(This document has tracked changes. It was read as if they were all accepted.)")
    yield "\n\n".join(blocks)


class _Reader:
    def __init__(self, document: Part) -> None:
        self._document = document
        self._styles = {style.get("styleId"): style for style in document.find_related("styles", "style")}
        self._numbering = Numbering(document)
        self._fields = Fields()
        self._notes: dict[tuple[str, str | None], str] = {}
        """The label of each note that the text refers to, by its kind and id."""
        self._floating: list[str] = []
        """What is anchored in the paragraph being read, such as a text box. It follows the paragraph."""

    def blocks(self, part: Part, container: Element) -> list[str]:
        """The paragraphs and tables, however deeply they are wrapped."""
        outer, self._floating = self._floating, []
        found: list[str] = []
        unfinished: list[TextRun] = []
        for element in _within(container, "p", "tbl", "oMathPara", *_GAPS):
            if element.tag == "tbl":
                found += [runs.joined(unfinished), "\n".join(tables.markdown(self._rows(part, element)))]
                unfinished = []
                continue
            unfinished += self._runs(part, element, None)
            # A paragraph whose end was deleted runs on into the next.
            if all(element.find(f"pPr/rPr/{tag}") is None for tag in _DELETED):
                text = runs.joined(unfinished) + self._fields.end_paragraph()
                found += [self._labelled(element, text.strip()), *self._floating]
                unfinished, self._floating = [], []
        found += [runs.joined(unfinished), *self._floating]
        self._floating = outer
        return [block for block in found if block.strip()]

    def notes(self) -> Iterator[str]:
        for kind in _NOTES.values():
            for part in self._document.related(f"{kind}s"):
                for note in part.root.findall(kind):
                    if label := self._notes.get((kind, note.get("id"))):
                        yield f"{label} {' '.join(self.blocks(part, note))}"

    def margins(self) -> Iterator[str]:
        for kind in ("header", "footer"):
            texts = (" ".join(self.blocks(part, part.root)) for part in self._document.related(kind))
            yield from (f"Page {kind}: {text}" for text in dict.fromkeys(texts) if text)

    def _labelled(self, paragraph: Element, text: str) -> str:
        """Puts the mark of a heading, or the paragraph's number or bullet, before the text."""
        style = value(paragraph, "pPr/pStyle")
        list_id = self._setting(paragraph, style, "pPr/numPr/numId")
        depth = int(self._setting(paragraph, style, "pPr/numPr/ilvl") or 0)
        label = self._numbering.next_label(list_id, depth)
        if not text:
            return ""
        text = f"{label} {text}".strip()
        name = value(self._styles.get(style), "name") or style or ""
        if heading := re.fullmatch(r"(?i)heading ?([1-6])", name):
            return f"{'#' * int(heading[1])} {' '.join(text.split())}"
        return "  " * depth * bool(label) + text

    def _setting(self, element: Element | None, style_id: str | None, path: str) -> str | None:
        """Reads a setting from the element, or else from its style and the styles that this is based on."""
        seen: set[str | None] = set()
        while (found := value(element, path)) is None and style_id in self._styles and style_id not in seen:
            seen.add(style_id)
            element = self._styles[style_id]
            style_id = value(element, "basedOn")
        return found

    def _runs(self, part: Part, element: Element, font: str | None) -> Iterator[TextRun]:
        if element.tag == "r":
            yield from self._styled(part, element)
        elif (text := self._text(part, element, font)) is not None:
            yield TextRun(text)
        elif element.tag not in _DELETED and not element.tag.endswith("Pr"):
            for child in element:
                yield from self._runs(part, child, font)

    def _styled(self, part: Part, run: Element) -> Iterator[TextRun]:
        def setting(name: str) -> str | None:
            return self._setting(run, value(run, "rPr/rStyle"), f"rPr/{name}")

        fonts = run.find("rPr/rFonts")
        font = None if fonts is None else fonts.get("ascii")
        inner = [each for child in run for each in self._runs(part, child, font)]
        text = runs.joined(inner)
        if is_on(setting("vanish")) and text.strip():
            yield TextRun(marks.gap("hidden text"))
        else:
            position = _position(setting("vertAlign"), setting("position") or "")
            yield TextRun(text, position, is_on(setting("strike")) or is_on(setting("dstrike")))

    def _text(self, part: Part, element: Element, font: str | None) -> str | None:
        """What the element shows in its line. None if that is just what its children show."""
        match element.tag:
            case "t":
                return self._fields.shown(runs.in_font(element.text or "", font))
            case "instrText":
                self._fields.instruct(element.text or "")
                return ""
            case "fldChar":
                return self._fields.boundary(element)
            case "fldSimple" if element.find("r") is None:
                return without_result(element.get("instr", ""))
            case "sym":
                return runs.in_font(chr(0xF000 | int(element.get("char", "0"), 16)), element.get("font"))
            case "oMath" | "oMathPara":
                return equations.from_office(element)
            case "ruby":
                base, reading = (
                    "".join(t.text or "" for t in element.findall(f"{name}//t"))
                    for name in ("rubyBase", "rt")
                )
                return f"{base}({reading})"
            case "drawing" | "pict" | "object":
                return self._drawing(part, element)
            case tag if tag in _NOTES:
                return self._note_label(_NOTES[tag], element.get("id"))
            case tag if tag in _GAPS:
                return marks.gap(_GAPS[tag])
        return _CHARACTERS.get(element.tag)

    def _note_label(self, kind: str, note_id: str | None) -> str:
        number = sum(each == kind for each, _ in self._notes) + 1
        return self._notes.setdefault(
            (kind, note_id), f"[{number}]" if kind == "footnote" else f"[{kind} {number}]"
        )

    def _drawing(self, part: Part, drawing: Element) -> str:
        """A picture keeps its place in the sentence. Text boxes and charts follow the paragraph."""
        outer, self._fields = self._fields, Fields()
        boxes = [block for box in _within(drawing, "txbxContent") for block in self.blocks(part, box)]
        self._fields = outer
        drawn = list(drawings.lines(part, drawing))
        in_line = [line for line in drawn if line.startswith(("[picture: ", "[not read: "))]
        self._floating += [*boxes, "\n".join(line for line in drawn if line not in in_line).strip()]
        return self._fields.shown(" ".join(in_line))

    def _rows(self, part: Part, table: Element) -> Iterator[Row]:
        above: list[Cell] = []
        for row in _within(table, "tr"):
            if row.find("trPr/del") is not None:
                continue
            cells = [Cell() for _ in range(int(value(row, "trPr/gridBefore") or 0))]
            for element in _within(row, "tc"):
                cell = Cell(" ".join(self.blocks(part, element)), is_on(value(row, "trPr/tblHeader")))
                if not cell.text and _continues(element, "vMerge") and len(above) > len(cells):
                    cell = above[len(cells)]
                elif not cell.text and _continues(element, "hMerge") and cells:
                    cell = cells[-1]
                cells += [cell] * max(1, int(value(element, "tcPr/gridSpan") or 1))
            yield (above := cells)


def _position(alignment: str | None, rise: str) -> str | None:
    """LibreOffice may save a superscript as text that is raised by some half points."""
    if alignment in (None, "baseline") and re.fullmatch(r"-?\d+", rise) and abs(int(rise)) > 3:
        return "superscript" if int(rise) > 0 else "subscript"
    return alignment


def _continues(cell: Element, merge: str) -> bool:
    return value(cell, f"tcPr/{merge}") not in (None, "restart")


def _within(container: Element, *tags: str) -> Iterator[Element]:
    """The outermost elements with these tags."""
    for child in container:
        if child.tag in tags:
            yield child
        elif child.tag not in _DELETED:
            yield from _within(child, *tags)
