"""The message of the commit that `engine apply --branch` makes."""

import textwrap
from collections.abc import Iterator

from engine.core.run import Run
from engine.core.title import WIDTH, first_sentence, shortened, title_of
from engine.present.proof import Point, points
from engine.present.text import one_line

MOST_ITEMS = 10
LONGEST_TEXT = 600
"""A requirement may be a whole bug report."""


def message(run: Run, differs: bool) -> str:
    paragraphs = [subject(run.task.goal), *("\n".join(_lines(point)) for point in points(run))]
    if run.earlier:
        titles = (f"    {subject(request.goal)}" for request in run.earlier.requests)
        paragraphs.append("\n".join(["Builds on:", *titles]))
    if differs:
        caveat = "The checks ran with uncommitted work that this commit leaves out."
        paragraphs.append(_wrapped(caveat))
    return "\n\n".join([*paragraphs, f"Probe-Engine-Run: {run.id}"]) + "\n"


def subject(goal: str) -> str:
    """The first sentence of the goal's title."""
    sentence = first_sentence(one_line(title_of(goal))) or "Apply the change"
    return shortened(sentence if sentence.endswith("...") else sentence.removesuffix("."), WIDTH)


def _lines(point: Point) -> Iterator[str]:
    yield _wrapped(f"{point.label.capitalize()}: {shortened(one_line(point.text), LONGEST_TEXT)}")
    shown, rest = point.first(MOST_ITEMS)
    if point.note:
        yield _wrapped(one_line(point.note) + ":" * bool(shown), indent="  ")
    items = [one_line(f"{item.name} ({item.note})" if item.note else item.name) for item in shown]
    yield from (f"    {line}" for line in (*items, rest) if line)


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
