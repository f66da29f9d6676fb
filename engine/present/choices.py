"""The settings of a run that its user did not type, and so should hear of."""

from collections.abc import Iterator

from engine.core.run import Run
from engine.present import guesses
from engine.present.kinds import VIEWS
from engine.present.text import Row

_COMMANDS = {"verify": "verify", "setup": "setup, which runs with the network", "build": "build"}


def rows(run: Run) -> Iterator[Row]:
    task = run.task
    yield from guesses.rows(run)
    if run.from_defaults:
        place = VIEWS[task.kind].defaults_file(run)
        yield Row("defaults", f"From {place}: {', '.join(run.from_defaults)}")
    if run.earlier:
        yield Row("after", f"Goes on from run {run.earlier.requests[-1].run_id}, with its settings.")
        if task.access.granted or task.probe_access.granted:
            yield Row("", "Commands keep the access that they had there.", ink="warn")
        if run.base and run.options.sandbox == "none":
            yield Row("", "Commands run with no sandbox.", ink="warn")
    for key, name in _COMMANDS.items():
        if run.earlier or key in run.from_defaults:
            yield from (Row("", f"{name}: {command}", verbatim=True) for command in getattr(task, key))
