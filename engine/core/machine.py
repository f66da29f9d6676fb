"""The states of a run, and the triggers that lead from one to another. Each kind has a table of them."""

from enum import StrEnum
from typing import NamedTuple


class State(StrEnum):
    PLAN_DRAFT = "PLAN_DRAFT"
    ASSUMED_DEFECT_PROBE = "ASSUMED_DEFECT_PROBE"
    PROBE_DECISION = "PROBE_DECISION"
    UNIT_DECOMPOSITION = "UNIT_DECOMPOSITION"
    EVIDENCE_GATHERING = "EVIDENCE_GATHERING"
    EXECUTE_OR_RESUME = "EXECUTE_OR_RESUME"
    EXECUTE = "EXECUTE"
    VERIFY_WITH_REAL_SIGNAL = "VERIFY_WITH_REAL_SIGNAL"
    RESEARCH = "RESEARCH"
    WRITE_REPORT = "WRITE_REPORT"
    REVIEW = "REVIEW"
    ASK_OR_REPORT_WITH_EVIDENCE = "ASK_OR_REPORT_WITH_EVIDENCE"
    DONE = "DONE"
    CANCELLED = "CANCELLED"
    FAILED = "FAILED"


class Trigger(StrEnum):
    PLAN_DRAFTED = "plan_drafted"
    LEDGER_GRADED = "ledger_graded"
    PASS = "pass"
    REPAIR = "repair"
    PATCH_PLAN = "patch_plan"
    SPLIT = "split"
    NEEDS_EVIDENCE = "needs_evidence"
    BLOCKED = "blocked"
    UNIT_DUE = "unit_due"
    NONE_LEFT = "none_left"
    WRITE_PENDING = "write_pending"
    UNIT_FINISHED = "unit_finished"
    CANNOT_PROCEED = "cannot_proceed"
    CHECKS_PASSED = "checks_passed"
    CHECKS_FAILED = "checks_failed"
    CHECKS_RAN = "checks_ran"
    ATTEMPTS_SPENT = "attempts_spent"
    FINDINGS_RECORDED = "findings_recorded"
    REPORT_DRAFTED = "report_drafted"
    RE_RESEARCH = "re_research"
    REWORK = "rework"
    STEERED = "steered"
    HALTED = "halted"
    RESUMED = "resumed"
    CANCELLED = "cancelled"
    INTERNAL_ERROR = "internal_error"


class Edge(NamedTuple):
    source: State
    trigger: Trigger
    target: State


BLOCKED = State.ASK_OR_REPORT_WITH_EVIDENCE
FINAL = frozenset({State.DONE, State.CANCELLED, State.FAILED})


IMPOSED = frozenset(
    {Trigger.STEERED, Trigger.HALTED, Trigger.RESUMED, Trigger.CANCELLED, Trigger.INTERNAL_ERROR}
)
"""The triggers that come from outside a step: from a limit, the user or a fault. Any state has them."""
