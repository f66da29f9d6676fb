"""How a run came to be where it is: its log, and its plans."""

from collections.abc import Iterator, Sequence

from engine.core.code.plan import Plan
from engine.core.run import Run
from engine.errors import InputError
from engine.present import plans, story, words
from engine.present.run_info import RunInfo
from engine.present.text import BLANK, Row, Tone, one_line

LOG_MARGIN = 24

_STATUS_TONES: dict[str, Tone] = {"current": "good", "superseded": "quiet", "rejected": "bad"}
_SIGN_TONES: dict[str, Tone] = {"+": "good", "-": "bad", " ": "quiet"}


def log(info: RunInfo, number: int | None, *, full: bool) -> Iterator[Row]:
    entries, blobs = info.entries, info.client.store.blobs(info.run.id)
    if number is not None and not 1 <= number <= len(entries):
        raise InputError(f"Run {info.run.id} has events 1 to {len(entries)}, and no event {number}.")
    for entry in entries if number is None else [entries[number - 1]]:
        minutes, seconds = divmod(max(0, int(entry.at - entries[0].at)), 60)
        for index, row in enumerate(story.record(entry.event)):
            place = "" if index else f"{entry.seq:>4} {minutes:>4}:{seconds:02}"
            yield row._replace(label=f"{place:12}  {row.label}")
        if number or (full and entry.event.type in ("model_replied", "commands_ran", "looked_up", "ended")):
            for name, text in story.contents(entry.event, blobs):
                yield Row(None, f"--- {name}", ink="busy")
                yield from (Row(None, f"  {line}", verbatim=True) for line in text.rstrip().split("\n"))
            yield BLANK


def plan_tree(run: Run, *, unicode: bool) -> Iterator[Row]:
    """The versions as a tree, and then how each came out of the one before."""
    fork, last, trunk = ("├─ ", "└─ ", "│  ") if unicode else ("|- ", "`- ", "|  ")

    def branches(
        versions: Sequence[plans.Version], indent: str | None
    ) -> Iterator[tuple[str, plans.Version]]:
        for version in versions:
            is_last = version is versions[-1]
            yield ("" if indent is None else indent + (last if is_last else fork)), version
            yield from branches(
                version.children, "" if indent is None else indent + ("   " if is_last else trunk)
            )

    drawn = [(f"{lines}v{v.plan.plan_version}", v) for lines, v in branches(plans.tree(run), None)]
    width = max(len(name) for name, _ in drawn)
    for name, version in drawn:
        text = f"{one_line(version.plan.approach)} ({plans.origin(version.plan)})"
        yield Row(f"{name:{width}}  {version.status:10} ", text, _STATUS_TONES[version.status])
    for plan in run.plans:
        yield BLANK
        earlier = plans.version(run, plan).earlier
        yield from comparison(run, earlier, plan) if earlier else whole_plan(run, plan)


def whole_plan(run: Run, plan: Plan) -> Iterator[Row]:
    status = plans.version(run, plan).status
    yield Row(None, f"v{plan.plan_version} ({plans.origin(plan)}, {status})", ink="strong")
    yield from _causes(run, [plan])
    yield Row("approach", plan.approach)
    yield from (Row("assumes", text) for text in plan.assumptions)
    for unit in plan.units:
        yield Row(
            one_line(unit.id),
            f"{unit.goal} ({', '.join(unit.requirements) or 'covers no requirement'})",
            "busy",
        )
        for label, text in (("  writes", ", ".join(unit.files)), ("  check", unit.check)):
            if text:
                yield Row(label, text, ink="quiet")


def comparison(run: Run, old: Plan, new: Plan) -> Iterator[Row]:
    yield Row(None, f"From v{old.plan_version} to v{new.plan_version}", ink="strong")
    first, last = sorted((old.plan_version, new.plan_version))
    yield from _causes(run, run.plans[first:last])
    changes = list(plans.changes(old, new))
    for change in changes:
        yield Row(f"{change.sign:>9}", change.text, _SIGN_TONES[change.sign], _SIGN_TONES[change.sign])
    if not changes:
        yield Row("", "Nothing changed.", ink="quiet")


def find_plan(run: Run, name: str) -> Plan:
    for plan in run.plans:
        if name.lower().removeprefix("v") == str(plan.plan_version):
            return plan
    raise InputError(f"Run {run.id} has {words.count(len(run.plans), 'plan version')}, and none is {name!r}.")


def _causes(run: Run, versions: Sequence[Plan]) -> Iterator[Row]:
    causes = {finding.id: finding for plan in versions for finding in plans.version(run, plan).causes}
    return (Row("cause", f"{finding.id}: {finding.claim}", "warn") for finding in causes.values())
