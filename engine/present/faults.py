"""Faults and missing proof, in words. Users and models read the same sentences."""

from collections.abc import Iterable, Sequence

from engine.core.code.comparison import listed
from engine.core.code.proof import RequirementProof
from engine.core.proof.faults import ChangedBehaviour, Fault
from engine.core.proof.reach import Place

_NEEDS_A_WITNESS = "It needs a test that `verify` runs, that fails on the old code and passes on the new."


def sentence(fault: Fault) -> str:
    """What is wrong, on one line."""
    tests, command = _tests(fault.tests), f"`{fault.command}`"
    if fault.tests == (fault.command,):
        tests = command
    fail, it = ("fails", "it") if len(fault.tests) == 1 else ("fail", "them")
    match fault.kind:
        case "regression":
            return f"{tests} passed before the change, and {fail} now."
        case "hidden_failure":
            return f"{tests} {fail} on the new code, and the change removes or disables {it}."
        case "unreliable" if not fault.tests:
            return f"{command} ended badly in one run of the change, and in no run before it: {fault.reason}."
        case "unreliable":
            return f"{tests} {fail} in some runs of the change, and never failed before it."
        case "new_test_fails":
            return f"{tests} did not run before the change, and {fail} now."
        case "still_fails":
            return f"{tests} failed before the change, and still {fail}."
        case "unasked_behaviour":
            return f"{tests} had to be rewritten for the new code, and no requirement asks for that change."
        case "test_dropped":
            return f"{tests} no longer {'runs' if len(fault.tests) == 1 else 'run'}."
        case "test_changed" if fault.tests:
            return f"{tests} would still fail without the change's edits to the tests."
        case "test_changed":
            return (
                f"The change edits {fault.path}, which is part of the tests, and no requirement asks for "
                "that."
            )
        case "command_fails":
            return f"{command} fails" + (f": {fault.reason}." if fault.reason else ".")
        case "build_fails":
            return "The change does not install or build, so no test can run."
        case "incomplete_results":
            return f"{command} exits with 0, but its results are incomplete: {fault.reason}."
        case "unproved":
            return f"{fault.requirement} is unproved."
        case "nothing_changed":
            return "Nothing has been changed."
        case "not_compared":
            return (
                f"{tests} {fail} on the change. The review has not finished comparing {it} with the old code."
            )
        case "worded":
            return fault.reason


def details(fault: Fault) -> str:
    """What the sentence leaves out: the error, and a model's reasoning."""
    has_used_reason = fault.kind in ("command_fails", "incomplete_results", "unreliable", "worded")
    return "\n".join(filter(None, (fault.output.strip(), "" if has_used_reason else fault.reason)))


def in_full(fault: Fault) -> str:
    place = f"The likely cause is {fault.path}:{fault.line}." if fault.line else ""
    # A command's output is shown with the command.
    shown = "" if fault.kind == "command_fails" else details(fault)
    every = f"The tests are {listed(fault.tests, 12)}." if len(fault.tests) > 1 else ""
    return "\n".join(filter(None, (sentence(fault), every, place, shown)))


def behaviour(changed: ChangedBehaviour) -> str:
    """The sentence about old tests that fail on the new code. Their error is shown beside it."""
    tests, is_one = _tests(changed.tests), len(changed.tests) == 1
    if changed.removed_name:
        return f"The change removes `{changed.removed_name}`, which {tests} used."
    old = "Its old version fails" if is_one else "Their old versions fail"
    return f"{tests} passed before the change. {old} on the new code."


def lack(proof: RequirementProof) -> str:
    """What an unproved requirement needs."""
    about = listed(proof.about)
    match proof.lack:
        case "no_witness" if about:
            return f"{_NEEDS_A_WITNESS} These pass on the old code too, and so show nothing: {about}."
        case "no_witness":
            return f"{_NEEDS_A_WITNESS} A test that is skipped or expected to fail does not count."
        case "not_named":
            return (
                f"{_NEEDS_A_WITNESS} These tests qualify, but none of them is named as its witness: {about}."
            )
        case "only_a_command":
            return f"Its reproduction is not among the project's own tests yet. {_NEEDS_A_WITNESS}"
        case "runs_no_change":
            return f"{about} passes without running any changed line. Call the code, and assert what it does."
        case "unreached":
            return (
                "It needs a test that `verify` runs, that passes on the old code and on the new, and that "
                "runs the changed lines."
            )
        case "not_shown" if about:
            return f"The verifier did not find that {about} shows this requirement. {proof.reason}".strip()
        case "not_shown":
            return (
                "The verifier read the change, and did not find that it meets this requirement. "
                f"{proof.reason}"
            ).strip()
        case None:
            return ""


def stretches(places: Iterable[Place]) -> list[str]:
    """Neighbouring lines go together, as in `pay.py:12-15`."""
    runs: list[tuple[Place, int]] = []
    for place in sorted(places, key=lambda each: (each.path, each.line)):
        if runs and (runs[-1][0].path, runs[-1][1] + 1) == (place.path, place.line):
            runs[-1] = runs[-1][0], place.line
        else:
            runs.append((place, place.line))
    return [f"{first}" + f"-{last}" * (last > first.line) for first, last in runs]


def _tests(names: Sequence[str]) -> str:
    first, others = listed(names[:1]), len(names) - 1
    return f"{first} and {others:,} more {'test' if others == 1 else 'tests'}" if others > 0 else first
