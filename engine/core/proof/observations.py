"""What the engine saw of a change. `engine.proof` gathers these records, and the judge reads nothing else."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from engine.core.code.comparison import Results
from engine.core.code.results import Test
from engine.core.proof.reach import Place

Steadiness = Literal["steady", "varies_on_change", "varies_on_base"]
HowOften = Literal["never", "at times", "always"]


class History(NamedTuple):
    """One test under one command, on each side. None means that the run did not have the test."""

    command: str
    base: Test | None
    """As the base wrote it, on the base's code."""
    change: Test | None
    """As the change leaves it, on the new code. A test that was moved or renamed has its new id here."""
    old_on_new: Test | None
    """As the base wrote it, on the new code."""
    steadiness: Steadiness = "steady"
    removed_name: str | None = None
    """A name that the change has removed from the product, and that the old test fails for."""
    has_sibling: bool = False
    """For a case that a table generates: whether another case of the same test passes on the change."""

    @property
    def test(self) -> Test:
        """The test as the base knew it, or else as the change adds it."""
        test = self.base or self.change
        assert test
        return test

    @property
    def ids(self) -> set[str]:
        return {test.id for test in (self.base, self.change) if test}


class CommandHistory(NamedTuple):
    """One command of `verify`, on each side.

    A failing test also keeps `make` or `&&` from reaching the next check. So where the tests' failures might
    be excused, the command is run once more without those tests.
    """

    change: Results
    base: Results | None = None
    """None if the base's whole run was not needed."""
    change_without_failures: Results | None = None
    base_without_failures: Results | None = None
    replaced_run: Results | None = None
    """The first run on the change, if it had a mishap and `change` is a repeat that went better."""
    on_base_too: HowOften = "never"
    """How often the base's runs have the same kind of mishap as `replaced_run`."""


class ChangedPlace(NamedTuple):
    """A changed line of the product that has behaviour."""

    place: Place
    kind: Literal["old code", "new code", "data"]
    """`new code` lies in a function or definition that the base lacks. `data` is any file but a program."""


@dataclass(frozen=True)
class ReachMap:
    """Which tests ran each changed place."""

    places: tuple[ChangedPlace, ...] = ()
    tests: Mapping[Place, frozenset[str]] = field(default_factory=dict)
    """The tests that ran each place. A place that is absent could not be observed."""
    on_load: frozenset[Place] = frozenset()
    """The places that ran outside any test, as on import. Every test may depend on them."""
    needing: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """The tests that were seen to fail when a file's unobserved places were knocked out."""
    known_to_run: frozenset[Place] = frozenset()
    """Places that knocking out has shown to run, though not by which tests."""
    entering: Mapping[Place, frozenset[str]] = field(default_factory=dict)
    """The tests that called each changed function of the old code. They may miss a line that is gone."""
    beyond_places: bool = False
    """Whether the product also changes where no line runs, as in an import or a deleted file."""

    def of(self, test: str) -> list[ChangedPlace]:
        """The places that the test was seen to run."""
        return [each for each in self.places if test in self.tests.get(each.place, ())]

    def is_open(self, place: Place) -> bool:
        """Whether a test may depend on the place though it was not seen to run it."""
        return place not in self.tests or place in self.on_load

    def may_reach(self, test: str) -> bool:
        """False only if the test was seen to run nothing that has changed."""
        if self.beyond_places or any(test in tests for tests in self.entering.values()):
            return True
        return any(self.is_open(each.place) or test in self.tests[each.place] for each in self.places)

    def reaching(self, path: str) -> set[str]:
        """The tests that were seen to depend on the changes to a file."""
        seen = (tests for place, tests in self.tests.items() if place.path == path)
        return set(self.needing.get(path, ())).union(*seen)

    def marked(self, noticed: Collection[Place] = ()) -> tuple[list[Place], list[Place], list[Place]]:
        """The places that ran, those that did not, and the unknown ones.

        `noticed` are the places where a mutant made a test fail, which shows that they ran.
        """
        reached, unreached, unknown = [], [], []
        ran = self.on_load.union(self.known_to_run, noticed)
        for place, _ in self.places:
            if self.tests.get(place) or place in ran:
                reached.append(place)
            elif place in self.tests:
                unreached.append(place)
            else:
                unknown.append(place)
        return reached, unreached, unknown


class Suspect(NamedTuple):
    """The changed line that a test's failure is traced to."""

    place: Place
    confirmed: bool
    """Whether the test was seen to pass once the line or its hunk was undone."""


@dataclass(frozen=True)
class Observations:
    """All that bears on whether a change has broken anything."""

    histories: tuple[History, ...]
    """Of every test, except those that simply pass on both sides."""
    commands: tuple[CommandHistory, ...]
    reach: ReachMap = field(default_factory=ReachMap)
    suspects: Mapping[str, Suspect] = field(default_factory=dict)
    """By the id of a failing test, or by a command that fails for no test."""
    edited_tests: tuple[str, ...] = ()
    """The test files and test settings of the base that the change has edited or deleted."""
    added_tests: tuple[str, ...] = ()
    """Those that it has only added, or added to."""
    product: tuple[str, ...] = ()
    """The other files that it changes."""

    @property
    def results(self) -> list[Results]:
        return [each.change for each in self.commands]


def ids_of(histories: Iterable[History]) -> tuple[str, ...]:
    return tuple(sorted({each.test.id for each in histories}))
