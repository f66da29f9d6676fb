"""What only a terminal gets: colour, wrapping and the live view. Nothing here is ever read as markup."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TextIO

from rich.console import Console, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from engine.present import words
from engine.present.plans import position
from engine.present.run_info import RunInfo
from engine.present.text import Row, Tone, plain

# The terminal's own colours, which its user has chosen to suit a light or a dark background.
_STYLES: dict[Tone, str] = {
    "plain": "",
    "quiet": "dim",
    "strong": "bold",
    "good": "green",
    "warn": "yellow",
    "bad": "red",
    "busy": "cyan",
}


@cache
def console(stream: TextIO) -> Console:
    return Console(file=stream, markup=False, emoji=False, highlight=False)


def write(screen: Console, rows: Iterable[Row], margin: int) -> None:
    lines = []
    for row in rows:
        start = " " * row.indent if row.label is None else f"{row.label} ".ljust(margin)
        label = Text(start, _STYLES[row.tone])
        text = Text(plain(row.text), _STYLES[row.ink])
        parts = text.split() if row.verbatim else text.wrap(screen, max(screen.width - len(label), 20))
        for index, part in enumerate(parts):
            lines.append(Text.assemble(" " * len(label) if index else label, part))
    if lines:
        screen.print(Text("\n").join(lines), soft_wrap=True)


def live_view(screen: Console, runs: Callable[[], Sequence[RunInfo]], step_of: Callable[[str], str]) -> Live:
    """A line for each live run, below whatever is written meanwhile."""
    spinner = Spinner("line" if screen.options.ascii_only else "dots", style=_STYLES["busy"])

    def draw() -> RenderableType:
        table = Table.grid(padding=(0, 2))
        for _ in range(5):
            table.add_column(no_wrap=True, overflow="crop")
        infos = runs()
        for info in infos:
            run = info.run
            name = f"{run.id}  " * (len(infos) > 1) + (
                step_of(run.id) or (run.state if run.seq > 1 else "starting")
            )
            figures = (
                position(run),
                words.count(run.total_usage.tokens, "token"),
                words.duration(info.seconds),
            )
            table.add_row(spinner, Text(name, "bold"), *(Text(text, "dim") for text in figures))
        return table

    # Rows must come through this same console, which a stand-in for the stream would prevent.
    return Live(
        console=screen,
        get_renderable=draw,
        transient=True,
        refresh_per_second=8,
        redirect_stdout=False,
        redirect_stderr=False,
    )
