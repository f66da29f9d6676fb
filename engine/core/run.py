"""A run: the fold of its events."""

from typing import Literal, Self, TypeVar

from engine.causes import Cause
from engine.core.chat import Role, Usage
from engine.core.code.plan import Plan
from engine.core.code.proof import Proof, RequirementProof
from engine.core.code.scope import out_of_scope
from engine.core.earlier import Earlier
from engine.core.events import Blocked, CommandsRan, Decided, Options, Recorded, Submitted
from engine.core.frozen import Frozen
from engine.core.guesses import Guesses
from engine.core.machine import BLOCKED, FINAL, State
from engine.core.probe.ledger import Action, Finding, Gate, Issue, Ledger, Status, TaskPointer
from engine.core.proof.faults import Fault
from engine.core.snapshot import BASE, Base, SnapshotId
from engine.core.task import Requirement, Task

RunStatus = Literal["queued", "running", "blocked", "done", "failed", "cancelled"]

_RESTING: dict[State, RunStatus] = {
    BLOCKED: "blocked",
    State.DONE: "done",
    State.FAILED: "failed",
    State.CANCELLED: "cancelled",
}


class ReusedResults(Frozen):
    """The test runs that were taken from earlier runs."""

    test_runs: int = 0
    seconds: float = 0
    """What they took when they were made."""
    from_runs: tuple[str, ...] = ()

    def and_one_more(self, run_id: str, seconds: float) -> "ReusedResults":
        return ReusedResults(
            test_runs=self.test_runs + 1,
            seconds=round(self.seconds + seconds, 3),
            from_runs=tuple(dict.fromkeys((*self.from_runs, run_id))),
        )


class Spent(Frozen):
    tokens: int = 0
    seconds: float = 0
    usd: float = 0
    plan_versions: int = 0
    re_research: int = 0
    rewrites: int = 0
    rewrites_for_facts: int = 0


class Run(Frozen):
    """What every run has. `CodeRun`, `ReviewRun` and `ResearchRun` each add the state of their own kind."""

    id: str
    task: Task
    base: Base | None
    options: Options
    requirements: tuple[Requirement, ...]
    user_plan: str | None = None
    earlier: Earlier | None = None
    from_defaults: tuple[str, ...] = ()
    verify_guessed: bool = False
    guesses: Guesses = Guesses()

    seq: int = 1
    """How many events have been folded."""
    state: State
    reason: str = ""
    block: Blocked | None = None
    steering: tuple[str, ...] = ()
    """What the user has said to the live run, and no plan has been asked to take in yet."""
    journal: dict[str, Recorded] = {}  # noqa: RUF012
    tested: dict[str, CommandsRan] = {}  # noqa: RUF012
    """The journal's test runs, from every step."""

    plans: tuple[Plan, ...] = ()
    """Every version that the log holds. A review drafts none."""
    rejected: frozenset[int] = frozenset()
    snapshot: SnapshotId = BASE
    gate: Gate = Gate.PLAN
    ledgers: tuple[Ledger, ...] = ()
    issues: tuple[Issue, ...] = ()
    dismissed: frozenset[str] = frozenset()
    decision: Decided | None = None

    usage: dict[Role, Usage] = {}  # noqa: RUF012
    scripted: bool = False
    seconds: float = 0
    reused: ReusedResults = ReusedResults()
    spent: Spent = Spent()
    """What has been used of the present allowance. A resume starts it again."""
    resumed: bool = False

    @classmethod
    def submitted(cls, event: Submitted, **own: object) -> Self:
        """The run before its first step. `own` has its first state, and the fields of its kind."""
        common = {
            "id": event.run_id,
            "task": event.task,
            "base": event.base,
            "options": event.options,
            "requirements": event.task.numbered_requirements(),
            "user_plan": event.user_plan,
            "earlier": event.earlier,
            "from_defaults": event.from_defaults,
            "verify_guessed": event.verify_guessed,
            "guesses": event.guesses,
        }
        return cls.model_validate(common | own)

    @property
    def status(self) -> RunStatus:
        return _RESTING.get(self.state) or ("queued" if self.seq == 1 else "running")

    @property
    def live(self) -> bool:
        """Whether the run needs a worker."""
        return self.state not in FINAL and self.state is not BLOCKED

    @property
    def plan(self) -> Plan:
        return self.plans[-1]

    @property
    def awaits_approval(self) -> bool:
        return bool(self.block and self.block.cause == Cause.APPROVAL.name.lower())

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(finding for ledger in self.ledgers for finding in ledger.findings)

    @property
    def current_findings(self) -> tuple[Finding, ...]:
        """The findings that still count. A review sets aside those that it made before the user's answer."""
        return self.findings

    @property
    def outstanding(self) -> list[Finding]:
        """The open issues whose action has not been carried out yet."""
        return [issue.finding for issue in self.issues if not self.has_carried_out(issue)]

    @property
    def dismissed_faults(self) -> tuple[Fault, ...]:
        return tuple(each.fault for each in self.findings if each.fault and each.id in self.dismissed)

    @property
    def settled(self) -> tuple[Finding, ...]:
        """The claims that were refuted, or that the user dismissed."""
        current = {finding.id for finding in self.current_findings}
        return tuple(
            finding
            for finding in self.findings
            if finding.id in self.dismissed
            or (finding.status is Status.FALSE_ALARM and finding.mark == "issue" and finding.id in current)
        )

    @property
    def watchlist(self) -> tuple[Finding, ...]:
        """Suspicions that were neither proved nor cleared, on work that was not rolled back."""
        regraded = {finding.regrades for finding in self.findings}
        standing = {finding.id for finding in self.current_findings} - regraded
        suspicions = {
            finding.claim: finding
            for ledger in self.ledgers
            if ledger.pointer.plan_version not in self.rejected
            for finding in ledger.with_status(Status.SUSPICION)
            if finding.id in standing
        }
        return tuple(suspicions.values())

    @property
    def total_usage(self) -> Usage:
        return sum(self.usage.values(), Usage())

    # Code that serves every kind asks the following, and each kind overrides what it answers differently.

    @property
    def pointer(self) -> TaskPointer:
        return TaskPointer(
            requirements=tuple(requirement.id for requirement in self.requirements),
            plan_version=None,
            unit=None,
            snapshot=self.snapshot,
            sources_read=(),
            write_scope=self.task.write_scope,
        )

    @property
    def planned_files(self) -> tuple[str, ...]:
        """The paths and globs that the work may write, as far as that is known yet."""
        return self.task.write_scope

    @property
    def must_replan(self) -> bool:
        """Whether the plan has to change even if no issue was confirmed."""
        return False

    @property
    def proof(self) -> Proof | None:
        """What the tests have shown about the snapshot in hand."""
        return None

    @property
    def only_unproved(self) -> tuple[RequirementProof, ...]:
        """The requirements that lack proof, if nothing else stands in the way of the work."""
        return ()

    @property
    def open_findings(self) -> list[Finding]:
        """The confirmed findings that the user is shown as open."""
        return [issue.finding for issue in self.issues]

    @property
    def open_points(self) -> list[str]:
        """The ids of what stands in the way besides the issues. The user may dismiss these too."""
        return []

    def is_dismissed(self, finding: Finding) -> bool:
        return finding.id in self.dismissed

    def has_carried_out(self, issue: Issue) -> bool:
        """The closure gate: an issue stays open until the action that it is bound to has been carried out."""
        finding = issue.finding
        if finding.action is Action.ASK_USER:
            return len(self.requirements) > len(issue.pointer.requirements)
        return finding.action in (Action.REVISE, Action.SPLIT) and self._has_come_into_scope(finding)

    def why_out_of_scope(self, path: str) -> str | None:
        return out_of_scope(self.task, path)

    def _has_come_into_scope(self, finding: Finding) -> bool:
        """Whether the user has since allowed the path that the scope detector objected to."""
        if finding.basis != "detector" or not self.resumed or not (path := finding.evidence.path):
            return False
        return not self.why_out_of_scope(path)


AnyRun = TypeVar("AnyRun", bound=Run)
