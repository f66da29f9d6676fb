"""A plan as it is shown to the user for approval, before any code is written."""

from collections.abc import Iterator

from engine.core.run import Run
from engine.present.kinds import VIEWS
from engine.present.text import Row, one_line


def rows(run: Run) -> Iterator[Row]:
    plan = run.plan
    yield Row("plan", f"v{plan.plan_version}: {plan.approach}", ink="strong")
    yield from (Row("assumes", text) for text in plan.assumptions)
    for unit in plan.units:
        yield Row(one_line(unit.id), f"{unit.goal} ({', '.join(unit.requirements)})", "busy")
        details = (("  writes", ", ".join(unit.files)), ("  check", unit.check))
        yield from (Row(label, text, ink="quiet") for label, text in details if text)
    yield from VIEWS[run.task.kind].promised_proof(run)
    if plan.excused:
        yield Row(
            "excused", f"These tests already fail, and may go on failing: {', '.join(plan.excused)}", "warn"
        )
