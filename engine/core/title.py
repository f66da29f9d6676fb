"""A text in one short line, be it a goal, an error or a whole bug report."""

import re
import textwrap

WIDTH = 72

_ASIDES = re.compile(
    r"<!--.*?-->|^```.*?^```|^Traceback \(most recent call last\):\n(?:[ \t][^\n]*\n)*", re.S | re.M
)
_MARKUP = re.compile(r"^(?:#+ |> |(?:title|subject|summary): )+", re.IGNORECASE)
_FORM_HEADING = re.compile(
    r"\W*(?:(?:bug|issue|problem)(?: report| description)?|description|summary|title|what happened"
    r"|describe the \w+|(?:actual|current) behaviou?r|hi|hello)?\W*",
    re.IGNORECASE,
)
"""What a form or a greeting puts first, and says nothing of this report."""


def title_of(goal: str) -> str:
    """The first line that says something. If that is too long, its first sentence, as far as it fits."""
    texts = (_ASIDES.sub("", goal), goal.replace("```", "")) if "\n" in goal.strip() else ()
    lines = (_MARKUP.sub("", _spaced(line)) for text in texts for line in text.splitlines())
    line = next((line for line in lines if not _FORM_HEADING.fullmatch(line)), _spaced(goal))
    return line if len(line) <= WIDTH else shortened(first_sentence(line), WIDTH)


def first_line(text: str) -> str:
    """The first that is not blank. Of an error or a reason, it is the line that says what happened."""
    return text.strip().partition("\n")[0]


def first_sentence(text: str) -> str:
    return re.split(r"(?<=\w\w\.) (?=[A-Z])|(?<=。)", text, maxsplit=1)[0]


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else textwrap.wrap(text[: 2 * most], most - 3)[0] + "..."


def _spaced(text: str) -> str:
    return " ".join(text.split())
