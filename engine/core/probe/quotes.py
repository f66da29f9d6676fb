"""Finding a model's quote in a source."""

import re

_SHORTEST = 4
"""A character or two can be found anywhere, and so locates nothing."""

_MOST_ADDED = 200
"""A line of minified code is no use as a quote."""

_GUTTERS = (re.compile(r"^ *\d+\| ?", re.MULTILINE), re.compile(r"^[+-]", re.MULTILINE))


def find_quote(quote: str, text: str) -> int | None:
    """The line on which the quote starts. Spacing may differ, and line numbers or diff marks may be on it."""
    for candidate in (quote, *(gutter.sub("", quote) for gutter in _GUTTERS)):
        words = candidate.split()
        if len("".join(words)) >= _SHORTEST and (
            found := re.search(r"\s+".join(map(re.escape, words)), text)
        ):
            return text.count("\n", 0, found.start()) + 1
    return None


def whole_lines(quote: str, text: str, line: int) -> str:
    """The lines that a quote from `line` on lies in: the same, however much of them was quoted."""
    lines = "\n".join(text.split("\n")[line - 1 : line + quote.strip().count("\n")]).strip()
    return lines if find_quote(quote, lines) and len(lines) <= len(quote) + _MOST_ADDED else quote
