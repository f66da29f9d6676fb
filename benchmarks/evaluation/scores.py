"""Counts with their confidence intervals, as Markdown."""

from collections.abc import Callable, Iterator, Sequence
from math import sqrt
from statistics import quantiles

from benchmarks.evaluation.arms import NO_MODEL, ONE_CALL, REVIEW, UNCHECKED, WHOLE_RUN, WITH_MINOR
from benchmarks.evaluation.cases import Case
from benchmarks.evaluation.lab import Row

ARMS = (ONE_CALL, NO_MODEL, UNCHECKED, WITH_MINOR, REVIEW)

MEASURES: dict[str, tuple[Callable[[Case], bool], str]] = {
    "Wrong, caught": (lambda case: case.change.label != "sound", "caught"),
    "… regressions": (lambda case: case.change.label == "regression", "caught"),
    "… hunk left out": (lambda case: case.change.label == "partial", "caught"),
    "… little-known": (lambda case: case.change.label != "sound" and not case.project.well_known, "caught"),
    "Wrong, accused of anything": (lambda case: case.change.label != "sound", "accusations"),
    "Sound, accused": (lambda case: case.change.label == "sound", "accusations"),
    "… little-known ": (
        lambda case: case.change.label == "sound" and not case.project.well_known,
        "accusations",
    ),
    "No verdict": (lambda _: True, "unfinished"),
}
"""Which cases count, and what is counted among them."""


def wilson(hits: int, total: int, z: float = 1.96) -> tuple[float, float]:
    """The 95% interval of a proportion. Unlike the normal one, it is honest about 0 of 10."""
    centre = (hits + z * z / 2) / (total + z * z)
    spread = z * sqrt(hits * (total - hits) / total + z * z / 4) / (total + z * z)
    return max(0, centre - spread), min(1, centre + spread)


def report(cases: Sequence[Case], rows: Sequence[Row]) -> Iterator[str]:
    by_name = {case.name: case for case in cases}
    right = {(row["case"], text) for row in rows for text in row.get("right", ())}
    arms: dict[str, list[Row]] = {arm: [] for arm in (*ARMS, WHOLE_RUN)}
    for row in {(row["case"], row["arm"]): row for row in rows if row["arm"]}.values():
        if case := by_name.get(row["case"]):
            caught = any((case.name, text) in right for text in row["accusations"])
            arms[row["arm"]].append(
                row | {"of": case, "caught": caught, "unfinished": row["status"] != "done"}
            )

    yield _line("", *ARMS)
    yield _line(*["---"] * (len(ARMS) + 1))
    for name, (counts, key) in MEASURES.items():
        yield _line(
            name, *(_share([bool(row[key]) for row in arms[arm] if counts(row["of"])]) for arm in ARMS)
        )
    for cost in ("calls", "tokens", "seconds"):
        yield _line(cost.title(), *(_spread([row[cost] for row in arms[arm]]) for arm in ARMS))

    if runs := arms[WHOLE_RUN]:
        done = [row for row in runs if not row["unfinished"]]
        yield f"\nWhole runs that ended `done`: {_share([not row['unfinished'] for row in runs])}."
        yield f"Of those, wrong: {_share([not row['passes'] for row in done])}."
        yield f"Tokens: {_spread([row['tokens'] for row in runs])}."
    for row in arms[REVIEW]:
        if row["of"].change.label == "sound":
            yield from (f"\nSound, but accused: {row['case']}. {text}" for text in row["accusations"])
        elif not row["caught"]:
            yield f"\nMissed: {row['case']}, in run {row['run']}. {row['of'].change.fault}"


def _line(*cells: str) -> str:
    return f"| {' | '.join(cell.strip() for cell in cells)} |"


def _share(marks: Sequence[bool]) -> str:
    if not marks:
        return "-"
    low, high = wilson(sum(marks), len(marks))
    return f"{sum(marks)}/{len(marks)} ({low * 100:.0f}–{high:.0%})"


def _spread(values: Sequence[float]) -> str:
    """The median, and the quartiles."""
    if not any(values):
        return "-"
    low, median, high = quantiles([*values, *values], method="inclusive")
    return f"{median:,.0f} ({low:,.0f}–{high:,.0f})"
