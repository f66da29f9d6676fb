"""What a probe records: graded findings, the ledger and its resume packet."""

from enum import StrEnum
from typing import Literal

from engine.core.code.plan import Locator
from engine.core.frozen import Frozen
from engine.core.machine import State
from engine.core.probe.claim import Claim
from engine.core.probe.reuse import Reading, ReusedReview
from engine.core.proof.faults import Fault
from engine.core.snapshot import CommandResult, SnapshotId

Basis = Literal["detector", "located", "reproduced", "regression"]
Label = Literal["unmet", "regression", "pre-existing", "minor"]
NextAction = Literal["execute", "revise_plan", "gather_evidence"]


class Gate(StrEnum):
    PLAN = "plan"
    WRITE = "write"
    HANDOFF = "handoff"
    IMPASSE = "impasse"
    """Not a checkpoint on the way: the unit's attempts are spent, or the executor cannot go on."""


class Status(StrEnum):
    ISSUE = "evidence_backed_issue"
    FALSE_ALARM = "false_alarm"
    SUSPICION = "unresolved_suspicion"


class Action(StrEnum):
    """What the engine binds an issue to. The issue stays open until this is carried out."""

    ASK_USER = "ask_user"
    ROLL_BACK = "roll_back"
    DROP_PENDING = "drop_pending"
    REPAIR = "repair"
    SPLIT = "split"
    REVISE = "revise"
    PASS_CHECK = "pass_check"


class Finding(Claim):
    """A claim, graded."""

    id: str
    status: Status
    reason: str
    basis: Basis | None = None
    label: Label | None = None
    """For a failure that the engine has seen, how it stands to the base and to the requirements."""
    action: Action | None = None
    line: int | None = None
    """Where the engine found the quote."""
    result: CommandResult | None = None
    """What the engine saw when it ran the evidence's command."""
    on_base: CommandResult | None = None
    """What the same command did on the old code."""
    fingerprint: str = ""
    """In a review, the id by which it is dismissed."""
    quote_is_unique: bool = False
    """In a review, whether only one line of the file has the quoted text."""
    dismissed: bool = False
    """It counts as a false alarm only because it had been dismissed when the review began."""
    fault: Fault | None = None
    """For a finding of the engine's own test runs, what they showed. `claim` only puts it in words."""
    subject: str = ""
    """Names the content that the evidence was checked against."""
    regrades: str | None = None
    """The suspicion that this finding takes the place of."""
    raised_in: str | None = None
    """The review of an earlier push that first raised it."""


class TaskPointer(Frozen):
    """Where the work stood when it was interrupted."""

    requirements: tuple[str, ...]
    plan_version: int | None
    unit: str | None
    snapshot: SnapshotId
    sources_read: tuple[Locator, ...]
    write_scope: tuple[str, ...]


class ResumePacket(Frozen):
    return_to: TaskPointer
    plan_version: int | None
    next_allowed_action: NextAction
    state: State
    """The only state that the run may enter next."""


class TriedCommand(Frozen):
    command: str
    on_old_code: bool = False


class Shown(Frozen):
    """What one call of the critic was given. Large work is probed in several such parts."""

    requirements: tuple[str, ...]
    changes: tuple[Locator, ...] = ()
    read: tuple[Locator, ...] = ()
    """What the critic went on to read. A second look starts from this, and from `tried`."""
    tried: tuple[TriedCommand, ...] = ()


class Ledger(Frozen):
    target: str
    gate: Gate
    assumption: str = "there may be a serious defect"
    risk: tuple[str, ...] = ()
    """Why the work is high risk. Empty for low risk, which gets the light probe."""
    pointer: TaskPointer
    findings: tuple[Finding, ...]
    shown: tuple[Shown, ...] = ()
    not_read: tuple[str, ...] = ()
    """The changed files that are generated, vendored or binary."""
    reading: Reading | None = None
    """In a review of a branch, what a model has read of it, now or at an earlier push."""
    reuse: ReusedReview | None = None
    gathered: bool = False
    """Whether this is the second look at an earlier ledger's suspicions."""
    resume_packet: ResumePacket | None = None

    @property
    def unsettled(self) -> tuple[Finding, ...]:
        """The suspicions that more evidence could settle.

        The critic has given up on those that it only watches, and an earlier review has looked into its own.
        """
        return tuple(
            finding
            for finding in self.with_status(Status.SUSPICION)
            if not (finding.label or finding.mark == "watchlist" or finding.raised_in)
        )

    def with_status(self, status: Status) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.status is status)


class Issue(Frozen):
    """A confirmed finding that is still open, and where the work stood when it was raised."""

    finding: Finding
    pointer: TaskPointer
