"""A run's proof, as the terminal, the reports and the pages all tell it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engine.core.code.proof import Proof, RequirementProof
from engine.core.run import Run
from engine.present import words
from engine.present.text import Row, Tone, one_line

TERMINAL_ITEMS = 5
_STATUSES: dict[str, tuple[Tone, str]] = {
    "proved": ("good", "failed before, and passes now"),
    "kept": ("good", "passes before and after"),
    "read": ("good", "no command can show it, so a model read the change against it"),
    "waived": ("warn", "you let it go without proof"),
    "unproved": ("bad", ""),
}
_ALLOWED_BY = {
    "write_scope": "write_scope allows it",
    "verifier": "a requirement asks for it",
    "author": "",
    None: "not confirmed",
}


class Item(NamedTuple):
    name: str
    """A test, a command or a place."""
    note: str = ""


class Point(NamedTuple):
    label: str
    tone: Tone
    text: str
    items: Sequence[Item] = ()
    note: str = ""
    """What holds of all the items."""

    def first(self, most: int) -> tuple[Sequence[Item], str]:
        """So many items, and a word on the rest."""
        return self.items[:most], f"and {len(self.items) - most:,} more" * (len(self.items) > most)


def points(run: Run) -> list[Point]:
    """Each requirement, and then all that a reader should know before trusting that."""
    if run.proof is None:
        return []
    texts = {each.id: each.text for each in run.requirements}
    return [*(_requirement(each, texts[each.id]) for each in run.proof.requirements), *_caveats(run.proof)]


def rows(run: Run) -> Iterator[Row]:
    for point in points(run):
        yield Row(point.label, one_line(point.text), point.tone)
        shown, rest = point.first(TERMINAL_ITEMS)
        lines = [f"{item.name}  {item.note}".rstrip() for item in shown]
        if point.note:
            yield Row("", point.note + ":" * bool(lines), ink="quiet")
        yield from (
            Row("", f"  {one_line(line)}", ink="busy", verbatim=True) for line in (*lines, rest) if line
        )


def _requirement(proof: RequirementProof, text: str) -> Point:
    tone, meaning = _STATUSES[proof.status]
    return Point(proof.status, tone, f"{proof.id}: {text}", _items(proof.witnesses), meaning or proof.missing)


def _caveats(proof: Proof) -> Iterator[Point]:
    changed = [Item(each.path, _ALLOWED_BY[each.allowed_by]) for each in proof.changed_tests]
    untested = [Item(f"{each.path}:{each.line}", each.mutation) for each in proof.untested]
    witnesses = () if proof.requirements else proof.witnesses
    every = (
        Point("broken", "bad", "Passed before the change, and no longer does", _items(proof.regressions)),
        Point("shown", "good", "Failed before the change, and passes now", _items(witnesses)),
        Point("excused", "warn", "Failed before the change too", _items(proof.preexisting)),
        Point("flaky", "warn", "Differs from run to run", _items(proof.flaky)),
        Point("altered", "warn", "Existing tests, or what they rest on, were changed", changed),
        Point("retired", "warn", "No longer run, or no longer need pass", _items(proof.retired)),
        Point("untested", "warn", "No test notices when these lines are made wrong", untested),
        Point(
            "coarse",
            "quiet",
            "Gave no results test by test, and so counts as one test",
            _items(proof.uncounted),
        ),
    )
    yield from (point for point in every if point.items)
    if proof.mutants_run or proof.mutants_left_out:
        noticed, tried = proof.mutants_run - len(proof.untested), words.count(proof.mutants_run, "wrong line")
        text = f"The tests noticed {noticed:,} of {tried} put in on purpose"
        if proof.mutants_left_out:
            text += f"; {proof.mutants_left_out:,} more did not build, or did not fit the time"
        yield Point("mutants", "quiet", text if proof.mutants_run else "No wrong line could be tried")


def _items(names: Sequence[str]) -> list[Item]:
    return [Item(name) for name in names]
