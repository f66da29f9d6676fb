"""What a user can type next."""

import re
import shlex
from collections.abc import Iterator

from engine.core.probe.ledger import Finding
from engine.core.proof.faults import Fault
from engine.core.run import Run
from engine.present.kinds import VIEWS
from engine.present.text import NextStep
from engine.research.report import report_text

COMMAND_CAUSES = ("check_cannot_run", "nothing_passes")
"""The causes of a block that another `verify` or `setup` may remove."""

_REFUSED_PATH = re.compile(r"(.+?) (?:is|configures) .*write_scope")


def next_steps(run: Run, *, served: bool, shared: bool) -> list[NextStep]:
    """The commands that the user may want next, the likeliest first.

    `served` says whether the run has workers, and `shared` whether they come from `engine worker`.
    """
    if run.block:
        return list(_unblock(run))
    if run.live and served:
        return [NextStep(f"engine watch {run.id}", "follow it")]
    if run.live:
        return [NextStep("engine worker" if shared else f"engine resume {run.id}", "start workers for it")]
    if run.status != "done":
        return [NextStep(f"engine log {run.id}", "see how far it got")]
    return VIEWS[run.task.kind].when_done(run)


def dismissible(run: Run) -> list[str]:
    """The ids of the open findings, except those that the engine's own checks would only raise again."""
    findings = (issue.finding for issue in run.issues)
    issues = [each.id for each in findings if each.basis != "detector" or _is_about_tests(each.fault)]
    return issues + run.open_points


def _is_about_tests(fault: Fault | None) -> bool:
    return bool(fault and (fault.tests or fault.path or fault.kind == "incomplete_results"))


def refused_paths(run: Run) -> list[str]:
    """What the run wants to write, and its scope does not allow."""
    return list(dict.fromkeys(filter(None, (_refused_path(issue.finding) for issue in run.issues))))


def _unblock(run: Run) -> Iterator[NextStep]:
    resume = f"engine resume {run.id}"
    answer = f'engine answer {run.id} "..."'
    if run.awaits_approval:
        yield NextStep(resume, "approve the plan")
        yield NextStep(answer, "correct the plan")
        yield NextStep(f"engine cancel {run.id}", "end the run")
        return
    if run.block and run.block.cause in COMMAND_CAUSES:
        yield NextStep(resume, "try again, once you have installed what is missing")
        yield NextStep(f'{resume} --setup "..."', "install it in the run's own copy")
        yield NextStep(f'{resume} --verify "..."', "use another test command")
        yield NextStep(f"engine cancel {run.id}", "end the run")
        return
    if asked := run.block and run.block.question:
        yield NextStep(answer, "answer the question")
    if paths := refused_paths(run):
        scope = " ".join(f"--write-scope {shlex.quote(path)}" for path in paths)
        yield NextStep(f"{resume} {scope}", "let it write there")
    if not asked:
        yield NextStep(resume, "go on, with its budget renewed")
        yield NextStep(answer, "add a requirement, and go on")
    if unproved := run.only_unproved:
        yield NextStep(
            " ".join((resume, *(f"--waive {each.id}" for each in unproved))),
            "accept the work without that proof",
        )
    for name in dismissible(run):
        yield NextStep(f"{resume} --dismiss {name}", f"set {name} aside, and go on")
    if report_text(run):
        yield NextStep(f"engine report {run.id}", "read the draft")
    yield NextStep(f"engine cancel {run.id}", "end the run")


def _refused_path(finding: Finding) -> str | None:
    refusal = _REFUSED_PATH.match(finding.claim) if finding.basis == "detector" else None
    return refusal and (finding.evidence.path or refusal[1])
