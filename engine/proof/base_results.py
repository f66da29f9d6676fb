"""Asking the base of a review no more than the verdict needs."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from engine.core.code.comparison import Results, having
from engine.core.proof.observations import ReachMap
from engine.core.proof.reach import Place
from engine.core.snapshot import BASE
from engine.proof.change import Change
from engine.proof.mishaps import get_past
from engine.proof.suite import Suite, is_among, narrowed_to


class BaseResults(NamedTuple):
    results: Sequence[Results]
    """One for each command, or none if no test needed an answer."""
    is_whole: bool
    """If not, the change is green, and the tests that are absent here are those that it leaves alone."""
    mishaps: Mapping[str, Results] = {}
    """By command, a first run that ended badly by chance, and was replaced."""


def ask_base(suite: Suite, change: Change, on_change: Sequence[Results], reach: ReachMap) -> BaseResults:
    """A green change needs only the tests that it touches or skips, and perhaps the list of all tests.

    Any failure needs the whole run, since a test may pass or fail only in the company of the others.
    """
    holders = {test.file for each in on_change for test in each.tests.values()}
    is_green = all(each.result.passed and not each.flaw for each in on_change)
    is_green &= any(each.counted for each in on_change) and not having("failed", on_change)
    if (
        is_green
        and holders.issuperset(change.test_files)
        and _only_adds_tests(suite, change, on_change)
        and not _has_lost_tests(suite, change, on_change, reach)
    ):
        skipped = filter(reach.may_reach, having("skipped", on_change))
        if not (only := narrowed_to(change.rewritten_tests, skipped)):
            return BaseResults((), is_whole=False)
        narrow = suite.on(BASE, "baseline", only)
        if all(each.result.passed and not each.flaw for each in narrow):
            return BaseResults(narrow, is_whole=False)
    watch = _files_to_watch(change)
    first = suite.on(BASE, "baseline", watch=watch)
    to_excuse = [each.result.command for each in on_change if each.mishap]
    results, mishaps = get_past(suite, BASE, first, watch=watch, also_if_failing=to_excuse)
    return BaseResults(results, is_whole=True, mishaps=mishaps)


def soon_ask_base(suite: Suite, change: Change) -> None:
    """Starts what `ask_base` will need if the change is green."""
    if set(change.test_files) != change.own_tests("after"):
        suite.soon_on(BASE, watch=_files_to_watch(change))
        return
    if change.rewritten_tests:
        suite.soon_on(BASE, change.rewritten_tests)
    if (files := files_to_list(change)) is not None:
        suite.soon_listed_on(BASE, files)


def files_to_list(change: Change) -> Collection[str] | None:
    """Which of the base's test files to list, to check that a change whose tests pass has lost no test.

    An empty collection stands for the whole suite, as it does for a runner. None means that none is needed.
    """
    return () if _may_lose_tests(change) else change.extended_tests.keys() or None


def run_a_control(suite: Suite, change: Change, left_alone: Collection[str]) -> list[Results]:
    """Runs one test that the change leaves alone on the base, to see whether any test can pass there."""
    # A rehearsal knows only the tests that have been listed, so those of the extended files come first.
    first = min(left_alone, key=lambda name: (not is_among(change.extended_tests, name), name))
    return suite.on(BASE, "baseline", [first])


def _may_lose_tests(change: Change) -> bool:
    """Whether the change touches anything that may decide which tests a runner finds.

    Editing a constant that lists a test's parameters can do that, and so can deleting a file. This looks only
    at the diff, so that the list of tests that `_has_lost_tests` will need can be started before any run.
    """
    return change.goes_beyond_places or change.edits_outside_functions(counting_new_code=True)


def _only_adds_tests(suite: Suite, change: Change, on_change: Sequence[Results]) -> bool:
    """Whether the runner agrees that the extended files have all of their old tests, and the others are new.

    What looks like a new test may also be a fixture, or take the place of an inherited test.
    """
    if not (added := [name for names in change.extended_tests.values() for name in names]):
        return True
    listings = suite.listed_on(BASE, files_to_list(change) or ())
    touched = [test.id for each in on_change for test in each.tests.values() if change.touches(test)]
    return (
        all(any(is_among([group], name) for name in touched) for group in added)
        and all(
            test.loads and now.get(name) and not change.touches(test)
            for listed, now in zip(listings, on_change, strict=True)
            for name, test in listed.tests.items()
            if test.file in change.extended_tests
        )
        and all(each.result.passed for each in listings)
    )


def _files_to_watch(change: Change) -> list[Place]:
    """Both sides may be served by one stale build, so it matters which files the base loads too."""
    return [Place(path=path, line=1) for path in change.runnable if change.texts[path][0] is not None]


def _has_lost_tests(suite: Suite, change: Change, on_change: Sequence[Results], reach: ReachMap) -> bool:
    """Whether a test has vanished from a file that the change leaves alone.

    That takes changed code that runs while the tests are collected, so otherwise the list is not needed.
    """
    if not (reach.beyond_places or any(reach.is_open(each.place) for each in reach.places)):
        return False
    listings = suite.listed_on(BASE)
    # A command that fails, as for its coverage, may never have come to its next runner.
    return not all(each.result.passed for each in listings) or any(
        not now.get(name) and test.file not in change.test_files
        for listed, now in zip(listings, on_change, strict=True)
        for name, test in listed.tests.items()
    )
