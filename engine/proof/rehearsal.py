"""The narrow runs that can be made while the whole suite is still running on the change.

They rest only on the tests that the change adds or edits. If those pass, the witnesses and most mutants are
settled by the time that the whole run ends.
"""

from collections.abc import Sequence

from engine.core.code.comparison import Results, having
from engine.core.snapshot import BASE
from engine.proof.apart import confirmed, outcomes_of
from engine.proof.base_results import files_to_list, run_a_control
from engine.proof.change import Change
from engine.proof.context import Context
from engine.proof.first_round import first_round, holds_any_of, is_worth_it, run_touched_tests
from engine.proof.suite import Suite


def rehearse(tools: Context, change: Change, on_base: Sequence[Results] | None) -> None:
    """`on_base` is the base's whole run, if there has been one."""
    suite, touched = Suite(tools, tools.run.task.verify), change.touched_tests
    if not (change.product and touched):
        return
    on_old_code = suite.on(change.with_old_code(), "tests on the base", touched)
    if not (holds_any_of(touched, on_old_code) and (on_change := run_touched_tests(suite, change))):
        return
    outcomes = outcomes_of(on_old_code, on_change, having("passed", on_change))
    wants_mutants = _expects_a_first_round(change, on_base, on_change)
    if on_base is None and change.rewritten_tests:
        on_base = suite.on(BASE, "baseline", change.rewritten_tests)
    witnesses = confirmed(suite, change, outcomes, on_change, having("passed", on_base or ()))
    if witnesses and not (on_base or having("passed", on_old_code)):
        _try_the_base(suite, change)
    if wants_mutants and (budget := tools.run.task.budget.mutant_seconds) != 0:
        first_round(suite, change, on_change, budget)


def _expects_a_first_round(
    change: Change, whole_base: Sequence[Results] | None, touched_run: Sequence[Results]
) -> bool:
    """The base's whole run stands in for that of the change, which has not ended. A review has neither."""
    if whole_base is None:
        return True
    seconds = sum(each.result.seconds for each in whole_base)
    return is_worth_it(change, seconds, having("passed", [*whole_base, *touched_run]))


def _try_the_base(suite: Suite, change: Change) -> None:
    files = files_to_list(change)
    listings = [] if files is None else suite.listed_on(BASE, files)
    if left_alone := [name for each in listings for name in each.tests]:
        run_a_control(suite, change, left_alone)
