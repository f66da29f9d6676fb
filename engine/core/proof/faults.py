"""What the engine's own runs show against a change. A fault is data until `present` words it."""

from typing import Literal

from engine.core.frozen import Frozen

FaultKind = Literal[
    "regression",
    "hidden_failure",
    "unreliable",
    "new_test_fails",
    "still_fails",
    "unasked_behaviour",
    "test_dropped",
    "test_changed",
    "command_fails",
    "build_fails",
    "incomplete_results",
    "unproved",
    "nothing_changed",
    "not_compared",
    "worded",
]
"""In order of harm.

regression          Tests that passed on the base fail now.
hidden_failure      Tests fail on the new code, and the change removes, skips or expects to fail them.
unreliable          Tests fail in some runs of the change, and in none of the base. With no tests, the
                    command ends badly in some runs, as when its runner crashes.
new_test_fails      Tests that the change adds fail.
still_fails         In a code run, tests that were red on the base and are not excused still fail.
unasked_behaviour   The base's tests fail on the new code, and no requirement was found to ask for that.
test_dropped        Tests no longer run: the new code stops them, or a code run has dropped them unasked.
test_changed        In a code run, existing tests or their settings were edited, and nobody has consented.
command_fails       A command fails, and no test's failure explains it.
build_fails         `setup` or `build` fails on the change, though not on the base.
incomplete_results  A command exits with 0, but its runner did not finish.
unproved            A requirement lacks its proof.
nothing_changed     The executor has changed nothing.
not_compared        Tests fail on the change, and the review has not yet found out what they did on the base.
worded              Stored by a release that kept faults as sentences. `reason` holds the sentence.
"""


class Fault(Frozen):
    """One cause. Tests that fail at the same place with the same error share a fault."""

    kind: FaultKind
    tests: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    """The first line of each test's error, in the order of `tests`."""
    path: str | None = None
    line: int | None = None
    """With `path`, the changed line that causes it, as far as the engine could observe."""
    command: str | None = None
    output: str = ""
    """The first test's error, or what the command printed."""
    reason: str = ""
    """The verifier's reasoning, or what a requirement's proof lacks."""
    requirement: str | None = None


class ChangedBehaviour(Frozen):
    """Tests of the base that fail on the new code, and that the change has edited or rightly removed.

    Their error is what callers of the old code will meet.
    """

    tests: tuple[str, ...]
    error: str
    path: str | None = None
    line: int | None = None
    command: str | None = None
    removed_name: str | None = None
    """The name that the tests use and the change has removed, if that is why they fail."""
    asked_for: bool | None = None
    """Whether a requirement asks for it. None if no model was asked."""


class Skipped(Frozen):
    """Tests that did not run on the change, for one reason."""

    reason: str
    count: int
    tests: tuple[str, ...]
    """The first few."""


class FailsDifferently(Frozen):
    """A test that is red on both sides, with another error on each."""

    test: str
    before: str
    now: str
