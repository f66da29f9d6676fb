"""Finding a model's quote in a source."""

import re

_SHORTEST = 4
"""A character or two can be found anywhere, and so locates nothing."""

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
