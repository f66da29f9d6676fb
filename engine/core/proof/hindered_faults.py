"""Failures that a hindrance explains, such as a new test that needs a database which was not running."""

import re
from collections.abc import Sequence

from engine.core.code.verification import Verification
from engine.core.proof.faults import Fault
from engine.core.proof.hindrances import Hindrance

_LACKS_A_PACKAGE = re.compile(
    r"No module named |cannot import name .*-packages/|Cannot find (module|package) '[@\w]"
    r"|Failed to resolve import \"[@\w]|no required module provides package|missing go\.sum entry"
)


def apart_from_hindered(seen: Verification, hindrances: Sequence[Hindrance]) -> Verification:
    """For a review. What is set aside here leaves it inconclusive, and never passed."""
    aside = [fault for fault in seen.faults if any(_explains(each, fault) for each in hindrances)]
    if not (aside and seen.proof):
        return seen
    faults = [fault for fault in seen.faults if fault not in aside]
    explained = {fault.command for fault in aside} - {fault.command for fault in faults}
    tests = {name for fault in aside for name in fault.tests}
    return seen.but(
        faults=faults,
        checks=[each.but(excused=each.excused or each.result.command in explained) for each in seen.checks],
        proof=seen.proof.but(regressions=[name for name in seen.proof.regressions if name not in tests]),
    )


def _explains(hindrance: Hindrance, fault: Fault) -> bool:
    if hindrance.kind == "dependencies_differ":
        # Code that was written for a newer package may fail in any way with the older one.
        return bool(hindrance.outdated or _LACKS_A_PACKAGE.search(fault.output))
    if hindrance.kind in ("stale_build", "installed_copy"):
        return fault.kind == "new_test_fails"  # It has not met the code that it was written for.
    fails_now = fault.kind in ("regression", "new_test_fails")
    return fails_now and set(fault.tests) <= set(hindrance.tests)
