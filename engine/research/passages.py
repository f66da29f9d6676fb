"""Cutting a source's text into passages, each with the heading that it begins under."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from engine.research.extract import PAGE_END
from engine.research.extract.headers import has_figure

PASSAGE_BYTES = 1400

# How full a passage must be, as a share of PASSAGE_BYTES, to end before each of these.
_SECTION, _PARAGRAPH, _SENTENCE, _LINE, _WORD = 0.3, 0.7, 1.0, 1.4, 1.5

_NOT_PROSE = re.compile(
    r"(?i)(\.(pyi?|(ba|z)?sh|ps1|rb|r|exs?|jl|ya?ml|toml|ini|cfg|conf|properties|tf|nix|mk|cmake"
    r"|[cm]?[jt]sx?|go|rs|java|kt|cs|[ch](pp)?|sql|[ct]sv|(nd)?jsonl?)|\b(make|docker)file)$"
)
_NO_HEADINGS = (".pdf", ".adoc", ".org")
"""Prose in which `#` and a rule mean something else."""
_HEADING = re.compile(r"#{1,6} +(.+?)(?: +#+)?\s*$")
_RULE = re.compile(r"([=~^-])\1{2,}\s*$")
_TABLE_RULE = re.compile(r"\| ?:?---")
_FENCE = re.compile(r"\s*(`{3,}+(?!.*`)|~{3,})(.*)")
_ITEM = re.compile(r"\s*([-*+•|]|\d+[.)]) ")
_STOP = re.compile(r"[.!?][\"'”’)\]*_]*\s+|[。！？।؟][”’」』）]*\s*")
_ABBREVIATION = re.compile(r"\b([A-Z][a-z]{0,3}|\w|\d\d|vs|cf|al)\.$")
_WORDS = re.compile(r".{1,200}(?:\s|$)|.{1,200}", re.DOTALL)


class Passage(NamedTuple):
    source: str
    part: int
    parts: int
    heading: str
    text: str


class _Line(NamedTuple):
    text: str
    title: str = ""
    """The heading of the section that begins here."""
    is_prose: bool = False


def passages(name: str, text: str) -> list[Passage]:
    """Cut before a heading where that is not too soon, else between paragraphs, else between sentences.

    A passage from the middle of a table has the table's header in its heading.
    """
    cuts: list[tuple[str, list[str]]] = []
    size = 0
    for piece, fullness, heading in _pieces(name, text.replace(PAGE_END, "")):
        if not cuts or (size > PASSAGE_BYTES * fullness and piece.strip()):
            cuts.append((heading, []))
            size = 0
        cuts[-1][1].append(piece)
        size += len(piece.encode())
    kept = [(heading, body) for heading, pieces in cuts if (body := "".join(pieces).strip("\n")).strip()]
    return [Passage(name, part, len(kept), *cut) for part, cut in enumerate(kept, 1)]


def table_headers(lines: Sequence[str]) -> Iterator[str]:
    """For each line, the header of the table that it is in, if it is in one.

    That is the table's first row with words, if a rule follows it or if it has no figure.
    """
    header: str | None = None
    for line, below in pairwise([*lines, ""]):
        if not line.startswith("| "):
            header = None
        elif header is None and re.search(r"\w", line):
            is_data = has_figure(cell.strip() for cell in line.split("|")) and not _TABLE_RULE.match(below)
            header = "" if is_data else line.strip()[:400]
        yield header or ""


def _pieces(name: str, text: str) -> Iterator[tuple[str, float, str]]:
    """Yields each piece of text, how full a passage must be to end before it, and the heading above it."""
    title, above, texts = "", _Line(""), re.findall(r".*\n|.+", text.lstrip("\n"))
    for line, header in zip(_lines(name, texts), table_headers(texts), strict=True):
        title = line.title or title
        heading, fullness = f"{title} {header}".strip(), _between(above, line)
        is_row = line.text.startswith("| ")
        for sentence in _sentences(line.text) if line.is_prose and not is_row else [line.text]:
            for words in _WORDS.findall(sentence):
                yield words, fullness, heading
                fullness = _WORD
            fullness = _SENTENCE
        above = line


def _between(above: _Line, line: _Line) -> float:
    if line.title:
        return _SECTION
    if not above.text.strip():
        # A page or a column may end in the middle of a sentence.
        return _LINE if line.is_prose and line.text[0].islower() else _PARAGRAPH
    if not (above.is_prose and line.is_prose) or _ITEM.match(line.text):
        return _SENTENCE
    seam = above.text[-12:]
    return (
        _SENTENCE
        if len(seam) + len(line.text) - len(line.text.lstrip()) in _starts(seam + line.text)
        else _LINE
    )


def _sentences(line: str) -> list[str]:
    starts = [*_starts(line)]
    return [line[start:end] for start, end in zip([0, *starts], [*starts, len(line)], strict=True)]


def _starts(text: str) -> Iterator[int]:
    """Where each sentence after the first starts. A doubtful start is skipped, since the next is near."""
    for stop in _STOP.finditer(text):
        after, word = text[stop.end() : stop.end() + 1], text[max(0, stop.start() - 5) : stop.start() + 1]
        if after and not (after.islower() or after.isdigit() or _ABBREVIATION.search(word)):
            yield stop.end()


def _lines(name: str, lines: Sequence[str]) -> Iterator[_Line]:
    if _NOT_PROSE.search(name):
        yield from map(_Line, lines)
        return
    has_headings, fence, rest_of_heading = not name.lower().endswith(_NO_HEADINGS), "", 0
    for number, text in enumerate(lines):
        marks = _FENCE.match(text)
        if rest_of_heading:
            rest_of_heading -= 1
            yield _Line(text)
        elif fence:
            fence = "" if marks and marks[1].startswith(fence) and not marks[2].strip() else fence
            yield _Line(text)
        elif has_headings and (heading := _heading_at(lines, number)):
            title, rest_of_heading = heading
            yield _Line(text, title[:400])
        else:
            fence = marks[1] if marks else ""
            yield _Line(text, is_prose=not fence)


def _heading_at(lines: Sequence[str], number: int) -> tuple[str, int] | None:
    """Its title, and how many more lines it takes. Markdown and reStructuredText also mark one with rules."""
    first, second, third = (*lines[number : number + 3], "", "")[:3]
    if found := _HEADING.match(first[:400]):
        return found[1], 0
    if number and lines[number - 1].strip():
        return None
    if _RULE.match(first):
        # Front matter and a block of code are between rules too, which are shorter than their text.
        is_title = third.strip() == first.strip() and 0 < len(second.strip()) <= len(first.strip())
        return (second.strip(), 2) if is_title and first.strip() not in ("---", "~~~") else None
    if (rule := _RULE.match(second)) and first[0].strip() and not (_ITEM.match(first) or _FENCE.match(first)):
        return (first.strip(), 1) if rule[1] in "=-" or len(first) <= len(second) else None
    return None
