"""A run's proof, as the terminal, the reports and the pages all tell it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engine.core.code.comparison import listed
from engine.core.code.plan import RequirementKind
from engine.core.code.proof import Proof, RequirementProof
from engine.core.code.run import CodeRun
from engine.core.kinds import KINDS
from engine.core.run import Run
from engine.core.title import first_line, title_of
from engine.present import words
from engine.present.faults import stretches
from engine.present.text import Row, Tone, one_line

TERMINAL_ITEMS = 5
_PROOFS: dict[RequirementKind, str] = {
    "change": "by a test that fails before the change, and passes after it",
    "keep": "by tests that run the changed code, and pass before and after",
    "text": "by the verifier's reading of the diff, since no command can show it",
}
_STATUSES: dict[str, tuple[Tone, str]] = {
    "proved": ("good", "failed before, and passes now"),
    "kept": ("good", "passes before and after"),
    "read": ("good", "no command can show it, so a model checked it by reading the change"),
    "waived": ("warn", "you accepted it without proof"),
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
        """The first `most` items, and words such as "and 3 more" for the rest."""
        return self.items[:most], f"and {len(self.items) - most:,} more" * (len(self.items) > most)


def points(run: Run, *, with_behaviour: bool = True) -> list[Point]:
    """Each requirement, and then all that a reader should know before trusting that."""
    if run.proof is None:
        return []
    texts = {each.id: each.text for each in run.requirements}
    requirements = (_requirement(each, texts[each.id]) for each in run.proof.requirements)
    in_review = KINDS[run.task.kind].only_judges
    return [*requirements, *_caveats(run.proof, with_behaviour=with_behaviour, in_review=in_review)]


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


def promised(run: CodeRun) -> Iterator[Row]:
    """How the plan means to prove each requirement."""
    for requirement in run.requirements:
        obligation = run.plan.obligation(requirement.id)
        yield Row(requirement.id, title_of(requirement.text), "busy")
        how = "waived" if requirement.id in run.waived else _PROOFS[obligation.kind]
        yield Row("  proof", how, ink="quiet")
        if obligation.example:
            yield Row("  example", obligation.example, ink="quiet", verbatim=True)


def _requirement(proof: RequirementProof, text: str) -> Point:
    tone, meaning = _STATUSES[proof.status]
    return Point(proof.status, tone, f"{proof.id}: {text}", _items(proof.witnesses), meaning or proof.missing)


def _caveats(proof: Proof, *, with_behaviour: bool, in_review: bool) -> Iterator[Point]:
    changed = [Item(each.path, _ALLOWED_BY[each.allowed_by]) for each in proof.changed_tests]
    unnoticed = [Item(f"{each.path}:{each.line}", each.mutation) for each in proof.unnoticed]
    witnesses = () if proof.requirements else proof.witnesses
    differently = [
        Item(each.test, f"before: {_gist(each.before)}; now: {_gist(each.now)}")
        for each in proof.fails_differently
    ]
    as_before = sorted(set(proof.preexisting) - {each.test for each in proof.fails_differently})
    # If the sandbox kept something from the tests, they may well pass in a plain run.
    red_on_both = (
        "Failed in the sandbox, both before and after the change"
        if proof.hindrances
        else "Failed before the change too"
    )
    # Only a code run can be allowed to drop a test that its change breaks.
    gone = (
        "These tests are gone or switched off, although the change does not break them"
        if in_review
        else "These tests are gone, or no longer have to pass"
    )
    skipped = [
        Item(words.count(each.count, "test"), f"(reason: {each.reason or 'none given'})")
        for each in proof.skipped
    ]
    # A review gives changed behaviour a section of its own.
    behaviour = [Item(listed(each.tests, 3), _gist(each.error)) for each in proof.changed_behaviour]
    every = (
        Point("broken", "bad", "Passed before the change, and no longer does", _items(proof.regressions)),
        Point("shown", "good", "Failed before the change, and passes now", _items(witnesses)),
        Point(
            "differs", "warn", "Behaviour has changed, so these old tests fail", behaviour * with_behaviour
        ),
        Point("excused", "warn", red_on_both, _items(as_before)),
        Point(
            "excused", "warn", "Did not pass before the change either, but fails in another way", differently
        ),
        Point("flaky", "warn", "Passes in some runs, and fails in others", _items(proof.flaky)),
        Point("edited", "quiet", "The change edits existing tests, or their fixtures or settings", changed),
        Point("retired", "warn", gone, _items(proof.retired)),
        Point("skipped", "quiet", "Skipped", skipped),
        Point("not run", "warn", "No test runs these changed lines", _items(stretches(proof.unreached))),
        Point("untested", "warn", "No test notices when these lines are made wrong", unnoticed),
        Point(
            "no detail",
            "quiet",
            "Did not report its tests one by one, so the whole command counts as one test",
            _items(proof.uncounted),
        ),
    )
    if proof.base_could_not_run:
        yield Point(
            "before", "warn", "The tests could not run before the change, so none of them shows a fix"
        )
    yield from (point for point in every if point.items)
    if proof.mutants_run or proof.mutants_left_out:
        noticed, tried = proof.mutants_run - len(proof.untested), words.count(proof.mutants_run, "line")
        text = f"The engine made {tried} wrong on purpose, and the tests noticed {noticed:,}"
        if unreached := len(proof.untested) - len(proof.unnoticed):
            text += f"; no test runs {unreached:,} of them"
        if proof.mutants_left_out:
            text += f"; {proof.mutants_left_out:,} more did not build, or were left out for lack of time"
        yield Point(
            "mutants",
            "quiet",
            text if proof.mutants_run else "No changed line could be made wrong on purpose",
        )


def _gist(error: str) -> str:
    return first_line(error)[:200]


def _items(names: Sequence[str]) -> list[Item]:
    return [Item(name) for name in names]
