"""Whether a command's exit code says more than its tests do."""

from collections.abc import Set

from engine.core.code.comparison import Results, having
from engine.core.proof.faults import Fault
from engine.core.proof.observations import CommandHistory


def fails_only_for(tests: Set[str], whole: Results, without_failures: Results | None) -> bool:
    """Whether these tests explain the command's failure, as far as a run without them shows."""
    failed = having("failed", [whole])
    if not (whole.counted and failed and failed <= tests and without_failures) or whole.flaw:
        return False
    if without_failures.result.passed or not without_failures.counted:
        return without_failures.result.passed
    # A runner that cannot leave tests out fails again, for the same ones.
    still_failing = having("failed", [without_failures])
    return bool(still_failing) and still_failing <= tests


def is_excused(history: CommandHistory, forgiven: Set[str], *, if_red_on_base: bool) -> bool:
    """Whether a command that fails on the change is nevertheless nothing against it.

    With `if_red_on_base`, as in a review, so is a command that fails on the base for more than its tests.
    """
    now, base = history.change, history.base
    if now.result.command in forgiven:
        return True
    # Leaving out the excused tests may uncover others, which the base fails as well.
    uncovered = having("failed", [history.base_without_failures]) if history.base_without_failures else set()
    if fails_only_for(forgiven | uncovered, now, history.change_without_failures):
        return True
    if not (if_red_on_base and base) or base.result.passed or (now.flaw and not base.flaw):
        return False
    red_on_base = having("failed", [base]) | uncovered
    return not fails_only_for(red_on_base, base, history.base_without_failures)


def fault_of(history: CommandHistory) -> Fault:
    """For a command that fails, or whose runner did not finish, when no test's failure says why."""
    now = history.change
    if now.result.passed:
        return Fault(kind="incomplete_results", command=now.result.command, reason=now.flaw or "")
    rest = history.change_without_failures or now
    return Fault(
        kind="command_fails",
        command=now.result.command,
        output=rest.result.output,
        reason=now.flaw or ("it ran out of time" if now.result.timed_out else ""),
    )


def fault_of_a_mishap(history: CommandHistory, *, in_review: bool) -> Fault | None:
    """For a command that has ended badly in one run of the change, but not in all."""
    run, on_base = history.replaced_run, history.on_base_too
    if not run or on_base == "at times" or (on_base == "always" and in_review):
        return None
    return Fault(
        kind="unreliable" if on_base == "never" else "command_fails",
        command=run.result.command,
        output=run.result.output,
        reason=run.flaw or f"it exited with {run.result.exit_code}, though no test failed",
    )
