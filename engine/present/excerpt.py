"""A quote among the lines around it."""

from typing import NamedTuple

from engine.core.probe.quotes import find_quote

CONTEXT_LINES = 2
LINE_LENGTH = 2000


class SourceLine(NamedTuple):
    number: int | None
    text: str
    quoted: bool

    def __str__(self) -> str:
        return f"{'>' if self.quoted else ' '}{self.number or '':>4} | {self.text}".rstrip()


class Excerpt(NamedTuple):
    place: str
    lines: tuple[SourceLine, ...]
    note: str = ""


def around(quote: str, text: str, first: int) -> tuple[SourceLine, ...]:
    source = text.rstrip("\n").split("\n")
    # The quote's spacing may differ from the source's, and so may its number of lines.
    ends = (
        last for last in range(first, len(source)) if find_quote(quote, "\n".join(source[first - 1 : last]))
    )
    last = next(ends, len(source))
    shown = range(max(1, first - CONTEXT_LINES), min(len(source), last + CONTEXT_LINES) + 1)
    return tuple(
        SourceLine(number, source[number - 1][:LINE_LENGTH], first <= number <= last) for number in shown
    )
