"""Text from tasks, models and commands stays text. This module is light enough for any command to import."""

import re
from typing import Literal, NamedTuple

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

Tone = Literal["plain", "quiet", "strong", "good", "warn", "bad", "busy"]

STATUS_TONES: dict[str, Tone] = {
    "queued": "quiet",
    "running": "busy",
    "blocked": "warn",
    "done": "good",
    "failed": "bad",
    "cancelled": "quiet",
}


class Row(NamedTuple):
    """Some text, with a word of ours in the margin. With no label at all, it starts at the left edge."""

    label: str | None
    text: str
    tone: Tone = "quiet"
    """The colour of the label."""
    ink: Tone = "plain"
    """The colour of the text."""
    verbatim: bool = False
    """Code, output or a command to copy, which must not be wrapped."""
    indent: int = 0
    """For a row with no label: the spaces before each of its lines."""


BLANK = Row(None, "")


def plain(text: str) -> str:
    """The text with anything that a terminal would obey spelled out."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return plain(" ".join(text.split()))


class NextStep(NamedTuple):
    """A command that the user can type next."""

    command: str
    purpose: str
