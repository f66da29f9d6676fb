"""A research run, in a few rows."""

from collections.abc import Iterator

from engine.core.run import Run
from engine.present import words
from engine.present.text import Row, one_line

LISTED_FILES = 12


def rows(run: Run) -> Iterator[Row]:
    research = run.research
    if research.report:
        yield Row("report", one_line(research.report.title) + " (a draft)" * (run.status != "done"))
    if research.sources:
        found, read = (
            words.count(len(research.findings), "finding"),
            words.count(len(research.sources), "source"),
        )
        yield Row("evidence", f"{found}, from {read}")
    for unread in research.unread[:LISTED_FILES]:
        yield Row("unread", f"{unread.name}: {unread.reason}", "warn")
    for conflict in research.conflicts:
        yield Row("conflict", f"{conflict.id} is {conflict.ending}: {conflict.conclusion.claim}", "warn")
        yield Row("", conflict.settlement.reason if conflict.settlement else conflict.question, ink="quiet")
    for fault in research.faults:
        yield Row("text", f"{fault.id}: {fault.problem}", "warn")
