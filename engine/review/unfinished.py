"""The failures that an unfinished review has seen, and has not yet made into problems."""

from collections.abc import Iterator

from engine.core.branch_review.run import ReviewRun
from engine.core.code.comparison import Results, having
from engine.core.proof.faults import Fault


def failures_so_far(run: ReviewRun) -> tuple[Fault, ...]:
    if run.status == "done" or run.issues:
        return ()
    dismissed = [finding.fault for finding in run.current_findings if run.is_dismissed(finding)]
    # A pull request's readers have no use for where the user keeps the repository.
    folder = f"{run.base.path}/" if run.base else ""
    faults = (fault for fault in _faults(run) if fault not in dismissed)
    return tuple(fault.but(output=fault.output.replace(folder, "")) for fault in faults)


def _faults(run: ReviewRun) -> Iterator[Fault]:
    """From the furthest that the review has come: its judgement, the suite's results, or part of those."""
    if run.verification and run.proof:
        yield from run.verification.faults
        return
    whole_runs = [ran for ran in run.tested.values() if ran.purpose == "verify"]
    if not whole_runs and run.failing_when_cancelled:
        yield Fault(kind="not_compared", tests=tuple(sorted(run.failing_when_cancelled)))
    for results in Results.of(whole_runs[0]) if whole_runs else ():
        if failing := sorted(having("failed", [results])):
            error = results.tests[failing[0]].message or results.result.output
            yield Fault(
                kind="not_compared", tests=tuple(failing), command=results.result.command, output=error
            )
