"""The results as Markdown tables. Counts come with their confidence intervals."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from math import sqrt
from statistics import quantiles

from benchmarks.evaluation.arms import NO_MODEL, ONE_CALL, REVIEW, UNCHECKED, WHOLE_RUN, WITH_MINOR
from benchmarks.evaluation.cases import Case
from benchmarks.evaluation.lab import Row
from benchmarks.evaluation.steps import Step

ARMS = (ONE_CALL, NO_MODEL, UNCHECKED, WITH_MINOR, REVIEW)


def _labelled(*labels: str) -> Callable[[Case], bool]:
    return lambda case: case.change.label in labels


_is_wrong = _labelled("regression", "incomplete", "partial")

MEASURES: dict[str, tuple[Callable[[Case], bool], str]] = {
    "Wrong, caught": (_is_wrong, "caught"),
    "… later fixed by the project": (_labelled("regression", "incomplete"), "caught"),
    "… part left out": (_labelled("partial"), "caught"),
    "… in little-known projects": (lambda case: _is_wrong(case) and not case.project.well_known, "caught"),
    "Wrong, accused of anything": (_is_wrong, "accusations"),
    "Sound, accused": (_labelled("sound"), "accusations"),
    "No verdict": (lambda _: True, "unfinished"),
}
"""Which cases count, and what is counted among them."""

_OF_SOUND_CHANGES = {
    "… by a command that passes on the parent": "passes_on_parent",
    "… by a command that passes at the newest commit": "passes_on_newest",
    "… of a real fault, as the grader judges": "is_real_fault",
}


def wilson(hits: int, total: int, z: float = 1.96) -> tuple[float, float]:
    """The 95% interval of a proportion. Unlike the normal one, it is honest about 0 of 10."""
    centre = (hits + z * z / 2) / (total + z * z)
    spread = z * sqrt(hits * (total - hits) / total + z * z / 4) / (total + z * z)
    return max(0, centre - spread), min(1, centre + spread)


def report(cases: Sequence[Case], rows: Sequence[Row]) -> Iterator[str]:
    results = _results(cases, rows)
    for title, is_application in (("Libraries", False), ("Applications", True)):
        if own := [row for row in results if row["of"].project.is_application == is_application]:
            yield from _table(title, ("", *ARMS), _arms(own))
    reviews = [row for row in results if row["arm"] == REVIEW]
    if reviews:
        heads = ("Step", "Calls", "Share of tokens", "Problems raised", "… the known fault")
        yield from _table("Steps", (*heads, "Claims set aside", "… the known fault"), _steps(reviews))
    heads = ("Change", "Label", "Accusation", "Passes on the parent", "Passes at the newest commit")
    yield from _table("Other accusations", (*heads, "Real, as the grader judges"), _others(reviews))
    yield from _table("Wrong changes that were missed", ("Change", "Fault", "Set aside by"), _missed(reviews))
    unfinished = (row for row in results if row["unfinished"] and row["arm"] in (NO_MODEL, REVIEW))
    causes = ((row["case"], row["arm"], row["status"], row["reason"]) for row in unfinished)
    yield from _table("Reviews with no verdict", ("Change", "Arm", "Status", "Reason"), causes)

    if runs := [row for row in results if row["arm"] == WHOLE_RUN]:
        done = [row for row in runs if not row["unfinished"]]
        yield f"Whole runs that ended `done`: {_share([not row['unfinished'] for row in runs])}."
        yield f"Of those, wrong: {_share([not row['passes'] for row in done])}."
        yield f"Tokens: {_spread([row['tokens'] for row in runs])}."


def _results(cases: Sequence[Case], rows: Sequence[Row]) -> list[Row]:
    """The newest row of each case and arm, with what the grading said of its accusations."""
    results = []
    for case in cases:
        own = [row for row in rows if row["case"] == case.name]
        right = {text for row in own for text in row.get("right", ())}
        evidence = [row for row in own if "accusation" in row]
        by_arm = {row["arm"]: row for row in own if row["arm"]}
        for row in by_arm.values():
            graded = {
                "right": right,
                "caught": not right.isdisjoint(row["accusations"]),
                "evidence": evidence,
            }
            one_call = by_arm[ONE_CALL]["tokens"] if ONE_CALL in by_arm else 0
            results.append(
                row | graded | {"of": case, "unfinished": row["status"] != "done", "one_call": one_call}
            )
    return results


def _arms(results: Sequence[Row]) -> Iterator[Sequence[str]]:
    arms = [[row for row in results if row["arm"] == arm] for arm in ARMS]
    for name, (counts, key) in MEASURES.items():
        yield name, *(_share([bool(row[key]) for row in arm if counts(row["of"])]) for arm in arms)
        if name == "Sound, accused":
            accused = [row for row in arms[-1] if counts(row["of"]) and row["accusations"]]
            for more, shown in _OF_SOUND_CHANGES.items():
                count = sum(any(each[shown] for each in row["evidence"]) for row in accused)
                yield more, *[""] * (len(ARMS) - 1), f"{count} of {len(accused)}"
    yield "Calls", *(_spread([row["calls"] for row in arm]) for arm in arms)
    yield "Tokens", *(_spread([row["tokens"] for row in arm]) for arm in arms)
    compared = [[row for row in arm if row["one_call"]] for arm in arms]
    ratios = ([row["tokens"] / row["one_call"] for row in arm] for arm in compared)
    yield "… times one call's, case by case", *(_spread(each, decimals=1) for each in ratios)
    yield "… times one call's, in total", *map(_multiple, compared)
    yield "Seconds, less the model's", *(_spread([row["seconds"] for row in arm]) for arm in arms)


def _steps(reviews: Sequence[Row]) -> Iterator[Sequence[str]]:
    total = sum(row["tokens"] for row in reviews) or 1
    for step in Step:
        calls = sum(row["step_calls"].get(step, 0) for row in reviews)
        tokens = sum(row["step_tokens"].get(step, 0) for row in reviews)
        counts = []
        for key in ("raised", "dropped"):
            known = [text in row["right"] for row in reviews for by, text in row[key] if by == step]
            counts += [str(len(known)), str(sum(known))]
        yield step, str(calls), f"{tokens / total:.0%}", *counts


def _others(reviews: Sequence[Row]) -> Iterator[Sequence[str]]:
    """The review's accusations that name no known fault."""
    for row in reviews:
        for each in row["evidence"]:
            marks = ("yes" if each[key] else "no" for key in _OF_SOUND_CHANGES.values())
            yield row["case"], row["of"].change.label, each["accusation"].partition("\n")[0], *marks


def _missed(reviews: Sequence[Row]) -> Iterator[Sequence[str]]:
    for row in reviews:
        if _is_wrong(row["of"]) and not row["caught"]:
            steps = dict.fromkeys(step for step, text in row["dropped"] if text in row["right"])
            yield row["case"], row["of"].change.fault, "; ".join(steps) or "The critic did not raise it"


def _table(title: str, heads: Sequence[str], lines: Iterable[Sequence[str]]) -> Iterator[str]:
    """Nothing, if there are no lines."""
    if body := [_line(cells) for cells in lines]:
        yield from (f"### {title}", "", _line(heads), _line(["---"] * len(heads)), *body, "")


def _line(cells: Sequence[str]) -> str:
    plain = (" ".join(cell.split()).replace("|", "\\|") for cell in cells)
    return f"| {' | '.join(plain)} |"


def _multiple(rows: Sequence[Row]) -> str:
    tokens = sum(row["tokens"] for row in rows)
    return f"{tokens / sum(row['one_call'] for row in rows):.1f}" if tokens else "-"


def _share(marks: Sequence[bool]) -> str:
    if not marks:
        return "-"
    low, high = wilson(sum(marks), len(marks))
    return f"{sum(marks)}/{len(marks)} ({low * 100:.0f}–{high:.0%})"


def _spread(values: Sequence[float], decimals: int = 0) -> str:
    """The median, and the quartiles."""
    if not any(values):
        return "-"
    low, median, high = quantiles([*values, *values], method="inclusive")
    return f"{median:,.{decimals}f} ({low:,.{decimals}f}–{high:,.{decimals}f})"
