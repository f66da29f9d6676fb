"""How plain text shows what a document has besides letters: gaps, pictures and raised or lowered text."""

import re
from collections import Counter

GAP = re.compile(r"\[not read: [^\[\]\n]*\]")


def gap(what: str) -> str:
    """Stands where a document holds something that cannot be turned into text."""
    return f"[not read: {_inside_brackets(what)}]"


def count_gaps(text: str) -> tuple[tuple[str, int], ...]:
    """The commonest kinds of gap in the text, with how many there are. What follows a comma is a detail."""
    kinds = (mark.removeprefix("[not read: ")[:-1].partition(",")[0][:60] for mark in GAP.findall(text))
    return tuple(Counter(kinds).most_common(10))


def picture(description: str | None) -> str:
    return (
        f"[picture: {_inside_brackets(description)}]"
        if description and description.strip()
        else gap("picture")
    )


def raised(text: str) -> str:
    """Writes a superscript, as in 10^5. An ordinal's ending and a mark such as [3] need no sign."""
    if not re.match(r"(?!(st|nd|rd|th)$)[-−–+]?\w", words := text.strip()):
        return text
    is_compound = re.search(r"\w\s*[-−–+*/]\s*\w", words)
    return text.replace(words, f"^({words})" if is_compound else f"^{words}")


def lowered(text: str, before: str) -> str:
    """Writes a subscript, as in 101_2. A formula such as H2O needs no sign."""
    return f"_{text}" if before[-1:].isdigit() and text[:1].isdigit() else text


def _inside_brackets(text: str) -> str:
    return " ".join(text.split()).replace("[", "(").replace("]", ")")
