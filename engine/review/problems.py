"""From findings to the entries of a report: one for each cause, the most harmful first."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal, get_args

from engine.core.branch_review.run import ReviewRun
from engine.core.code.proof import Proof
from engine.core.fingerprint import LENGTH, fingerprint
from engine.core.frozen import Frozen, digest
from engine.core.probe.claim import CHECKS_PATH, PLAN_PATH, TASK_PATH
from engine.core.probe.failures import crash_in, error_in, raised_at
from engine.core.probe.ledger import Finding, Label
from engine.core.proof.faults import FaultKind
from engine.core.snapshot import CommandResult

_BY_HARM = (
    "build_fails",
    "regression",
    "hidden_failure",
    "reproduced_regression",
    "unreliable",
    "reproduced",
    *get_args(FaultKind),
    "read",
)
"""A fault's kind, or how a model's finding was confirmed. What breaks working code comes first."""

NOT_SHOWN_BY_A_COMMAND = ("hidden_failure", "unasked_behaviour", "test_dropped", "test_changed")
"""The faults that show only in the base's tests. The change's own tests may all pass."""


class Before(Frozen):
    """What a problem's command did on the old code."""

    passed: bool
    output: str


class Problem(Frozen):
    id: str
    label: Label | Literal["untested"] | None
    claim: str
    path: str | None
    line: int | None
    requirement: str | None = None
    command: str | None = None
    """Run from the project's folder, it shows the problem."""
    output: str | None = None
    before: Before | None = None
    kind: FaultKind | None = None
    """For what the engine's own test runs showed."""
    reason: str = ""
    """Why the verifier found that no requirement asks for it."""
    tests: tuple[str, ...] = ()
    """The project's tests that it concerns."""
    also: tuple[str, ...] = ()
    """The claims of other findings with the same cause."""
    ids: tuple[str, ...] = ()
    """Of all the findings that it stands for. A dismissal has a line for each."""


def problems_from(run: ReviewRun, findings: Iterable[Finding]) -> tuple[Problem, ...]:
    return tuple(_problem(run, group) for group in by_cause(findings))


def by_cause(findings: Iterable[Finding]) -> list[list[Finding]]:
    """The groups in order of harm. The first finding of a group speaks for it."""
    groups: list[list[Finding]] = []
    # The engine's own faults go first, since they are one to a cause already and name the tests.
    for finding in sorted(findings, key=lambda finding: (not _is_own(finding), _harm(finding))):
        same_cause = (group for group in groups if any(_same_cause(each, finding) for each in group))
        if group := next(same_cause, None):
            group.append(finding)
        else:
            groups.append([finding])
    return sorted(groups, key=lambda group: min(map(_harm, group)))


def untested_lines(run: ReviewRun) -> tuple[Problem, ...]:
    """What `--fail-on untested` holds against a change: one problem for each file and each kind of gap."""
    if not run.task.verify:
        claim = "No test runs the change, because no test command was found."
        return (
            Problem(id=digest(run.snapshot)[:LENGTH], label="untested", claim=claim, path=None, line=None),
        )
    proof = run.proof or Proof()
    unreached = {(each.path, each.line) for each in proof.unreached}
    unnoticed = {(each.path, each.line) for each in proof.unnoticed}
    return (
        *_gaps(run, unreached, "No test runs {}."),
        *_gaps(run, unnoticed, "The tests run {}, and do not notice a mistake there."),
    )


def place_of(finding: Finding) -> str | None:
    path = (finding.fault and finding.fault.path) or finding.evidence.path
    return None if path in (PLAN_PATH, CHECKS_PATH, TASK_PATH) else path


def failure_of(finding: Finding) -> CommandResult | None:
    """A command that passes shows nothing, as when a test was removed."""
    return finding.result if finding.result and not finding.result.passed else None


def _is_own(finding: Finding) -> bool:
    return finding.fault is not None or finding.basis == "detector"


def _harm(finding: Finding) -> tuple[int, int]:
    """Lower is worse. Of two faults of one kind, the one that breaks more tests is worse."""
    if finding.fault:
        return _BY_HARM.index(finding.fault.kind), -len(finding.fault.tests)
    if finding.basis == "detector":
        return _BY_HARM.index("regression" if finding.label == "regression" else "worded"), 0
    if failure_of(finding):
        return _BY_HARM.index("reproduced_regression" if finding.label == "regression" else "reproduced"), 0
    return _BY_HARM.index("read"), 0


def _same_cause(earlier: Finding, finding: Finding) -> bool:
    if fingerprint(earlier) == fingerprint(finding):
        return True
    if _is_own(finding):
        return False
    if finding.claim == earlier.claim and _place(finding) == _place(earlier):
        return True
    if not (failure := failure_of(finding)):
        return False
    command, output = _evidence(earlier)
    if earlier.fault and any(_names_test(failure.command, test) for test in earlier.fault.tests):
        return True
    if command and command.split() == failure.command.split():
        return True
    return _same_error(output or "", failure.output, same_place=_place(earlier) == _place(finding))


def _names_test(command: str, test: str) -> bool:
    return test in (word.strip("'\"") for word in command.split())


def _same_error(one: str, other: str, *, same_place: bool) -> bool:
    """Two parts of a diff may quote a function and its caller, and both crash in that function."""
    error = error_in(one)
    if not error or error != error_in(other):
        return False
    if not crash_in(one):
        # An assertion tells which fault it met only if it prints values, as in `3 != 2`.
        return same_place and any(character.isdigit() for character in error)
    return same_place or (bool(origin := raised_at(one)) and origin == raised_at(other))


def _place(finding: Finding) -> tuple[str | None, int | None]:
    path = place_of(finding)
    return path, ((finding.fault and finding.fault.line) or finding.line) if path else None


def _evidence(finding: Finding) -> tuple[str | None, str | None]:
    """The command and its output. A broken test's own error says more than the whole suite's output."""
    failure = failure_of(finding)
    command, output = (failure.command, failure.output) if failure else (None, None)
    if fault := finding.fault:
        return None if fault.kind in NOT_SHOWN_BY_A_COMMAND else fault.command, fault.output or None
    return command, output


def _problem(run: ReviewRun, group: Sequence[Finding]) -> Problem:
    first, fault = group[0], group[0].fault
    path, line = next((_place(each) for each in group if _place(each)[1]), _place(first))
    command, output = _evidence(first)
    texts = {requirement.id: requirement.text for requirement in run.requirements}
    # A pull request's readers have no use for where the user keeps the repository.
    folder = f"{run.base.path}/" if run.base else ""
    faults = run.failed.faults if run.failed else ()
    messages = {fault.reason: fault.output for fault in faults if fault.kind == "worded"}
    output = output and (messages.get(first.claim) or output)
    return Problem(
        id=fingerprint(first),
        label=first.label,
        claim=first.claim,
        path=path,
        line=line,
        requirement=texts.get(first.evidence.requirement or ""),
        command=command,
        output=output and output.replace(folder, ""),
        before=_before(run, first, folder),
        kind=fault.kind if fault else None,
        reason=fault.reason if fault and fault.kind in ("unasked_behaviour", "test_changed") else "",
        tests=fault.tests if fault else (),
        also=tuple(dict.fromkeys(each.claim for each in group if each.claim != first.claim)),
        ids=tuple(dict.fromkeys(map(fingerprint, group))),
    )


def _before(run: ReviewRun, finding: Finding, folder: str) -> Before | None:
    if on_base := finding.on_base or _failure_on_the_base(run, finding):
        return Before(passed=on_base.passed, output=on_base.output.replace(folder, ""))
    return Before(passed=True, output="") if finding.label == "regression" else None


def _failure_on_the_base(run: ReviewRun, finding: Finding) -> CommandResult | None:
    """A command that fails in a new way may have failed before too, for some of its tests."""
    fault = finding.fault
    if not fault or fault.tests or fault.kind not in ("command_fails", "unreliable"):
        return None
    whole_runs = (ran for ran in run.tested.values() if ran.purpose == "baseline" and ran.whole)
    results = (each for ran in whole_runs for each in ran.results if each.command == fault.command)
    return next((each for each in results if not each.passed), None)


def _gaps(run: ReviewRun, places: Iterable[tuple[str, int]], claim: str) -> Iterator[Problem]:
    for path, found in groupby(sorted(places), key=lambda place: place[0]):
        lines = [line for _, line in found]
        name = digest(run.snapshot, path, lines)[:LENGTH]
        yield Problem(id=name, label="untested", claim=claim.format(_spans(lines)), path=path, line=lines[0])


def _spans(lines: Sequence[int]) -> str:
    """Such as `lines 3-5, 9`."""
    runs = (
        [line for _, line in run] for _, run in groupby(enumerate(lines), key=lambda each: each[1] - each[0])
    )
    spans = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"lines {spans}" if lines[1:] else f"line {spans}"
