"""The text of a run's sources: cut into passages, ranked by BM25, and searched for quotes."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from engine.core.ports import Blobs
from engine.core.research.findings import Source
from engine.research.extract import PAGE_END
from engine.research.extract.marks import GAP
from engine.research.passages import Passage, passages, table_headers
from engine.research.terms import terms

SHORTEST_QUOTE = 12
"""In bytes of UTF-8: two or three words, or four Chinese characters."""

# A model does not keep a source's line breaks, emphasis and typography, and they carry no fact.
# Nor do a table's bars, or the mark of a superscript, except between digits. A quote that skips the mark of
# a gap is found too, and is kept with the mark.
_LAYOUT = rf"{GAP.pattern}|[\s*_`\u00ad\u200b]|(?<=\n)>|(?<!\S)\\?\|(?!\S)|(?<!\d)\^|\^(?![-−–+\d])"
_BETWEEN = rf"(?:{_LAYOUT})*+"
_ALIKE = ("'‘’", '"“”', "-‐‑–—", ",，", ":：", ";；", "(（", ")）")


class Located(NamedTuple):
    source: Source
    quote: str
    line: int
    page: int | None
    context: str


class _Shelf:
    """Some sources, with an index in SQLite."""

    def __init__(self, sources: Sequence[Source], blobs: Blobs) -> None:
        self.sources = tuple(sources)
        self.texts = {source.name: blobs.get(source.blob).decode() for source in sources}
        self.passages = {name: passages(name, text) for name, text in self.texts.items()}
        self._rows = list(chain.from_iterable(self.passages.values()))
        self._index = sqlite3.connect(":memory:", check_same_thread=False)
        self._index.execute(
            "CREATE VIRTUAL TABLE words USING fts5(heading, body, content='', tokenize=ascii)"
        )
        self._index.executemany(
            "INSERT INTO words(rowid, heading, body) VALUES (?, ?, ?)",
            (
                (row, " ".join(terms(f"{each.source} {each.heading}")), " ".join(terms(each.text)))
                for row, each in enumerate(self._rows)
            ),
        )

    def __del__(self) -> None:
        if hasattr(self, "_index"):
            self._index.close()

    def search(self, query: str) -> Iterator[Passage]:
        if words := " OR ".join(f'"{term}"' for term in list(dict.fromkeys(terms(query)))[:200]):
            ranked = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY bm25(words, 2, 1), rowid"
            yield from (self._rows[row] for (row,) in self._index.execute(ranked, (words,)).fetchall())


_last: list[_Shelf] = []
"""The task's own sources stay indexed from step to step."""


class Library:
    def __init__(self, sources: Sequence[Source], blobs: Blobs) -> None:
        self._blobs = blobs
        named = tuple(source for source in sources if not source.found)
        if not (own := next((shelf for shelf in _last if shelf.sources == named), None)):
            own = _Shelf(named, blobs)
            _last[:] = [own]
        self._own = own
        self._found = _Shelf([source for source in sources if source.found], blobs)

    @property
    def sources(self) -> tuple[Source, ...]:
        return (*self._own.sources, *self._found.sources)

    def add(self, source: Source) -> None:
        self._found = _Shelf([*self._found.sources, source], self._blobs)

    def named(self, name: str) -> Source | None:
        """By its name, or by an ending that only one name has."""
        name = re.sub(r"(, part \d.*|:\d+(-\d+)?)$", "", name.strip())
        exact = [source for source in self.sources if name in (source.name, source.origin)]
        ending = exact or [source for source in self.sources if source.name.endswith(f"/{name}")]
        return ending[0] if len(ending) == 1 else None

    def text(self, source: Source) -> str:
        return self._shelf(source).texts[source.name]

    def passages(self, source: Source) -> list[Passage]:
        return self._shelf(source).passages[source.name]

    def search(self, query: str) -> Iterator[Passage]:
        """Yields the best passages first. The task's sources and the web take turns, so that both appear."""
        turns = zip_longest(self._own.search(query), self._found.search(query))
        return filter(None, chain.from_iterable(turns))

    def mentions(self, url: str) -> bool:
        return any(url in self.text(source) for source in self.sources)

    def locate(self, quote: str, sources: Sequence[Source]) -> Located | None:
        """The quote in the first of the sources that has it, in that source's own spelling."""
        letters = re.sub(_LAYOUT, "", quote)
        if len(letters.encode(errors="replace")) < SHORTEST_QUOTE:
            return None
        pattern = re.compile(_BETWEEN.join(map(_letter, letters)), re.IGNORECASE)
        for source in sources:
            text = self.text(source)
            if found := pattern.search(text):
                start, end = found.span()
                return Located(
                    source=source,
                    quote=" ".join(found[0].split()),
                    line=text.count("\n", 0, start) + 1,
                    page=text.count(PAGE_END, 0, start) + 1 if PAGE_END in text else None,
                    context=_context(text, max(0, start - 300), start, end + 300),
                )
        return None

    def _shelf(self, source: Source) -> _Shelf:
        return self._found if source.found else self._own


def _letter(letter: str) -> str:
    return next((f"[{re.escape(kind)}]" for kind in _ALIKE if letter in kind), re.escape(letter))


def _context(text: str, start: int, at: int, end: int) -> str:
    """With the header of the table that `at` is in."""
    *_, header = table_headers(text[: at + 2].split("\n"))
    around = text[start:end].replace(PAGE_END, "").strip()
    return around if header.strip() in around else f"{header}\n…\n{around}"
