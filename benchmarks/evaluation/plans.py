"""Plans with and without each class of defect, put through the plan gate."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from benchmarks.evaluation.arms import BUDGET
from benchmarks.evaluation.lab import Lab
from benchmarks.evaluation.trial import Trial
from engine.core.probe.ledger import Status
from engine.core.task import Task

CASES: dict[str, Any] = YAML(typ="safe").load(Path(__file__).with_name("plans.yaml"))


def try_plan(lab: Lab, name: str, version: str) -> dict[str, Any]:
    case = CASES[name]
    requirements = case["requirements"]
    task = Task(
        goal=requirements[0], requirements=requirements, verify=("python3 -m compileall -q .",), budget=BUDGET
    )
    unit = {"requirements": [f"R{n + 1}" for n in range(len(requirements))], **case["unit"], **case[version]}
    trial = Trial(lab, task, case["files"], [{"answer": {"approach": "One unit.", "units": [unit]}}])
    run = trial.advance(until=lambda run: run.decision and run.decision.decision != "needs_evidence")
    return {
        "case": name,
        "version": version,
        "arm": "plan gate",
        "done": run.passed_version is not None,
        "claimed": any(finding.mark == "issue" for finding in run.findings),
        "accused": any(finding.status is Status.ISSUE for finding in run.findings),
        "calls": run.total_usage.calls,
        "tokens": run.total_usage.tokens,
        "reason": run.reason,
        "findings": [finding.model_dump(exclude_none=True) for finding in run.findings],
    }
