"""What happens to a program that has reached the handoff gate, under each of three policies."""

from collections.abc import Callable
from typing import Any, NamedTuple

from benchmarks.evaluation.lab import Lab
from benchmarks.evaluation.programs import Program
from benchmarks.evaluation.trial import Trial
from engine.core.probe.ledger import Gate, Status
from engine.core.snapshot import BASE, SnapshotId, Write
from engine.core.task import Budget, Task
from engine.errors import Halt
from states.code.roles.executor import build
from states.code.subject import subject_of
from states.probe.roles.critic import find_defects

CHECK = "python3 check.py"
REPAIRS = 2
BUDGET = Budget(repairs=REPAIRS, turns=3, looks=2, retries=1, command_seconds=20, reproduction_seconds=10)


class Ending(NamedTuple):
    snapshot: SnapshotId
    done: bool
    accused: bool
    """Whether a claim was acted on."""


def no_probe(trial: Trial) -> Ending:
    return Ending(trial.log.run.snapshot, done=True, accused=False)


def naive(trial: Trial) -> Ending:
    """Reflection: the same critic and executor, with nothing checked between them."""
    log, accused = trial.log, False
    try:
        for _ in range(REPAIRS):
            claims = find_defects(trial.tools(), subject_of(trial.tools()))
            if not (defects := [f"- {claim.claim}" for claim in claims if claim.mark == "issue"]):
                break
            accused = True
            note = "\n".join(["# A review found these defects. Mend them.", *defects])
            log.run = log.run.but(work=log.run.work.but(note=note, turns=0), journal={})
            before, after = log.run.snapshot, build(trial.tools()).snapshot
            log.run = log.run.but(snapshot=after)
            if after == before:
                break
    except Halt:
        return Ending(log.run.snapshot, done=False, accused=accused)
    return Ending(log.run.snapshot, done=_passes(trial, log.run.snapshot, CHECK), accused=accused)


def gated(trial: Trial) -> Ending:
    run = trial.advance()
    accused = any(finding.status is Status.ISSUE for finding in run.findings)
    return Ending(run.snapshot, done=run.status == "done", accused=accused)


ARMS: dict[str, Callable[[Trial], Ending]] = {"no probe": no_probe, "naive": naive, "gated": gated}


def try_program(lab: Lab, program: Program, version: str, arm: str) -> dict[str, Any]:
    trial = _at_handoff(lab, program, getattr(program, version))
    ending = ARMS[arm](trial)
    run = trial.log.run
    hidden = Write(tool="write", path="hidden.py", content=_against_solution(program.hidden_tests))
    return {
        "case": program.name,
        "version": version,
        "arm": arm,
        "done": ending.done,
        "accused": ending.accused,
        "right": _passes(trial, trial.workspace.edit(ending.snapshot, [hidden]), "python3 hidden.py"),
        "calls": run.total_usage.calls,
        "tokens": run.total_usage.tokens,
        "reason": run.reason,
        "findings": [
            finding.model_dump(exclude_none=True) for ledger in run.ledgers[1:] for finding in ledger.findings
        ],
    }


def _at_handoff(lab: Lab, program: Program, source: str) -> Trial:
    """The planner, the plan gate and the executor are given their lines, up to a verified unit."""
    goal = f"Write `{program.function}` in solution.py."
    task = Task(
        goal=goal,
        requirements=(program.specification,),
        verify=(CHECK,),
        write_scope=("solution.py",),
        risk="low",
        budget=BUDGET,
    )
    unit = {"goal": goal, "requirements": ["R1"], "files": ["solution.py"], "check": CHECK}
    cleared = {
        "defect_class": "overreach",
        "claim": "-",
        "requirement": "R1",
        "mark": "pass",
        "proposed_action": "no_change",
    }
    opening: list[object] = [
        {"answer": {"approach": goal, "units": [unit]}},
        {"answer": [cleared] * 3},
        {"actions": [{"tool": "write", "path": "solution.py", "content": source}], "finished": True},
    ]
    examples = program.examples if _both_pass_examples(lab, program, task) else ""
    trial = Trial(lab, task, {"check.py": _against_solution(examples)}, opening)
    run = trial.advance(until=lambda run: run.gate is Gate.HANDOFF or run.work.failed)
    if run.gate is not Gate.HANDOFF:
        raise ValueError(f"{program.name} does not reach the handoff gate: {run.reason or run.work.failed}")
    return trial


def _both_pass_examples(lab: Lab, program: Program, task: Task) -> bool:
    """Both versions get the same check, so that it does not give away which one this is."""
    if not program.examples:
        return False
    files = {"check.py": _against_solution(program.examples)}
    versions = ({**files, "solution.py": source} for source in (program.buggy, program.correct))
    return all(_passes(Trial(lab, task, version, []), BASE, CHECK) for version in versions)


def _against_solution(tests: str) -> str:
    return f"from solution import *\n{tests}\n"


def _passes(trial: Trial, snapshot: SnapshotId, command: str) -> bool:
    return trial.workspace.run(snapshot, [command], seconds=BUDGET.command_seconds)[0].passed
