"""What a change has done to one test. This table is all that decides it."""

from collections.abc import Iterable
from enum import Enum, auto

from engine.core.code.comparison import NeverRan
from engine.core.code.results import Outcome, Test
from engine.core.proof.observations import History


class Fate(Enum):
    PASSES = auto()
    SAYS_NOTHING = auto()
    """It runs on neither side, or is new and skipped."""
    FLAKY = auto()
    """It varies on the base too, so it says nothing about the change."""
    REGRESSION = auto()
    UNRELIABLE = auto()
    NEW_AND_FAILS = auto()
    RED_ON_BOTH = auto()
    CHANGED_BEHAVIOUR = auto()
    HIDDEN_FAILURE = auto()
    MENDED_BY_TESTS = auto()
    """It was red and passes now, but only as the change has rewritten it or its fixtures."""
    DROPPED = auto()
    """The change removes or disables it, and it would not have shown anything against the change."""
    CASE_GONE = auto()
    """A table in the product no longer generates this case, though it generates others."""
    STOPPED = auto()
    """The new code keeps it from running, even as the base wrote it."""


def fate_of(history: History) -> Fate:
    if history.steadiness == "varies_on_base":
        return Fate.FLAKY
    match _outcome(history.base), _outcome(history.old_on_new), _outcome(history.change):
        case "passed", _, "failed" if history.steadiness == "varies_on_change":
            return Fate.UNRELIABLE
        case "passed", _, "failed":
            return Fate.REGRESSION
        case "failed", _, "failed":
            return Fate.RED_ON_BOTH
        case _, _, "failed":
            return Fate.NEW_AND_FAILS

        case "passed", "failed", "passed":
            return Fate.CHANGED_BEHAVIOUR
        case "failed", "failed", "passed":
            return Fate.MENDED_BY_TESTS
        case _, _, "passed":
            return Fate.PASSES

        # From here on, the test is gone or skipped.
        case "passed", "failed", None if history.removed_name:
            return Fate.CHANGED_BEHAVIOUR
        case "passed", "failed", None if isinstance(history.old_on_new, NeverRan):
            return Fate.CHANGED_BEHAVIOUR  # The old suite cannot start, so this test was not seen to fail.
        case "passed", "failed", _:
            return Fate.HIDDEN_FAILURE
        case "passed" | "failed", None, None if history.has_sibling:
            return Fate.CASE_GONE
        case "passed", None | "skipped", _:
            return Fate.STOPPED
        case "passed" | "failed", _, _:
            return Fate.DROPPED
    return Fate.SAYS_NOTHING


def with_fate(histories: Iterable[History], *fates: Fate) -> list[History]:
    return [history for history in histories if fate_of(history) in fates]


def _outcome(test: Test | None) -> Outcome | None:
    return test.outcome if test else None
