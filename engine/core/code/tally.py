"""Reading a test runner's summary, because an exit code of 0 is also what a hidden test gives."""

import re
from typing import NamedTuple

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# pytest, Jest, Vitest, cargo and Mocha all print counts such as "3 passed".
_SUMMARY_LINE = re.compile(
    r"^[= ]*(?:\d+ [a-z ]+, )*\d+ [a-z ]+ in [\d.]+ ?s.*|^ *Tests:? +\d.*|^test result: .*"
    r"|^ +\d+ (?:passing|failing|pending)\b.*",
    re.MULTILINE,
)
_FAILING_NAME = re.compile(
    r"^(?:FAILED \S+::(\w+)|(?:FAIL|ERROR): (\w+) \(|\s*--- FAIL: (\w+)|\s*not ok \d+ - (.+)$"
    r"|test (?:\w+::)*(\w+) \.\.\. FAILED)",
    re.MULTILINE,
)
_TEST_DEFINITION = re.compile(r"\b(?:def|func|fn) +([Tt]est\w*)|\b(?:test|it)\( *['\"`]([^'\"`\n]+)")
_SKIP = re.compile(
    r"\.(?:skip\w*|xfail|expectedFailure|todo|only)\b|@(?:skip|Ignore|Disabled)|\bSkip(?:Test|Now|f)?\b"
    r"|#\[ignore|\bx(?:it|describe)\(|\bskip: "
)


class Tally(NamedTuple):
    passed: int
    failed: int
    skipped: int


def tally(output: str) -> Tally | None:
    """None when the output has no summary that we know."""
    output = _COLOUR.sub("", output)
    if ran := _total(r"^Ran (\d+) tests? in ", output):
        verdicts = "\n".join(re.findall(r"^(?:OK|FAILED) \(.*", output, re.MULTILINE))
        failed = min(ran, _total(r"(?:\(|, )(?:failures|errors)=(\d+)", verdicts))
        skipped = _total(r"(?:skipped|expected failures)=(\d+)", verdicts)
        return Tally(max(0, ran - failed - skipped), failed, skipped)
    if _total(r"^[#ℹ] tests (\d+)$", output):
        words = ("pass", "fail", "(?:skipped|todo)")
        return Tally(*(_total(rf"^[#ℹ] {word} (\d+)$", output) for word in words))
    if summary := "\n".join(_SUMMARY_LINE.findall(output)):
        words = (
            "pass(?:ed|ing)",
            "(?:failed|failing|errors?)",
            "(?:skipped|xfailed|deselected|ignored|pending|todo)",
        )
        return Tally(*(_total(rf"(\d+) {word}\b", summary) for word in words))
    return None


def _total(pattern: str, text: str) -> int:
    return sum(map(int, re.findall(pattern, text, re.MULTILINE)))


def failing_tests(output: str) -> set[str]:
    return {"".join(groups).strip() for groups in _FAILING_NAME.findall(_COLOUR.sub("", output))}


def defined_tests(source: str) -> set[str]:
    return {"".join(groups) for groups in _TEST_DEFINITION.findall(source)}


def skips(source: str) -> int:
    """How many places in the source switch a test off."""
    return len(_SKIP.findall(source))


def hidden_tests(on_base: str, now: str, *, adds_skips: bool = True) -> str | None:
    """How a passing run's output shows that tests which ran on the base no longer do.

    A runner that stopped at its first failure never reached the tests that were always skipped, so a rise in
    those counts only with `adds_skips`: when the change has added some.
    """
    before, after = tally(on_base), tally(now) or Tally(0, 0, 0)
    if before is None:
        return None
    ran = before.passed + before.failed
    if after.failed:
        return f"it exits 0, but reports {after.failed} failed"
    # Where nothing failed, a task may rightly remove a test along with its feature.
    if after.passed < ran and (before.failed or not after.passed or after.skipped > before.skipped):
        return f"{ran} tests ran on the base, and only {after.passed} pass now"
    if before.failed and adds_skips and after.skipped > before.skipped:
        return f"{after.skipped} tests are skipped, against {before.skipped} on the base"
    return None
