"""The state of a code run."""

from engine.core.code.plan import ContextPack, Unit
from engine.core.code.proof import RequirementProof
from engine.core.code.scope import changes_defaults_unasked
from engine.core.code.verification import Verification
from engine.core.frozen import Frozen
from engine.core.planning.run import PlannedRun
from engine.core.probe.claim import Claim
from engine.core.probe.ledger import Action, Finding, Gate, Issue, TaskPointer
from engine.core.snapshot import CommandResult, SnapshotId
from engine.core.tested import TestedRun


class Work(Frozen):
    """The unit in hand."""

    pack: ContextPack | None = None
    attempts: int = 0
    repairs: int = 0
    turns: int = 0
    finished: bool = False
    """The executor offers the snapshot for verification as it is."""
    note: str = ""
    pending: SnapshotId | None = None
    objected: SnapshotId | None = None
    """Pending changes that the write gate sent back, for the executor to mend."""
    repair_from: SnapshotId | None = None
    """Where the ratchet returns to if the repair under way is not kept."""
    failed: Verification | None = None
    obstacle: Claim | None = None
    stuck: bool = False


class CodeRun(PlannedRun, TestedRun):
    mends: str | None = None
    """The id of the review whose problems this run is to mend."""
    to_become_tests: tuple[str, ...] = ()
    """That review's reproductions, which are in `verify`. The project is to get a test for each."""
    baseline: tuple[CommandResult, ...] | None = None
    work: Work = Work()
    split_units: frozenset[str] = frozenset()
    """The units that came of a split, and are not split again."""
    witnesses: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    """For each requirement, the tests that the executor last named."""
    asked: frozenset[str] = frozenset()
    """The questions that the planner has put to the user."""
    waived: frozenset[str] = frozenset()

    @property
    def on_last_unit(self) -> bool:
        return len(self.units_left) == 1

    @property
    def repairs_due(self) -> tuple[Finding, ...]:
        """The open reproduced issues that the unit in hand must mend."""
        return tuple(
            issue.finding
            for issue in self.issues
            if issue.finding.action is Action.REPAIR
            and (self.on_last_unit or issue.pointer.unit == self.pointer.unit)
        )

    @property
    def begun_unit(self) -> Unit | None:
        return self.work.pack.unit if self.work.pack else None

    @property
    def pointer(self) -> TaskPointer:
        return super().pointer.but(snapshot=self.work.pending or self.snapshot)

    @property
    def must_replan(self) -> bool:
        return self.work.stuck or super().must_replan

    @property
    def failed(self) -> Verification | None:
        return self.work.failed

    @property
    def only_unproved(self) -> tuple[RequirementProof, ...]:
        failed = self.work.failed
        return failed.proof.unproved if failed and failed.proof and not self.work.repair_from else ()

    def has_carried_out(self, issue: Issue) -> bool:
        match issue.finding.action:
            case Action.DROP_PENDING:
                return issue.pointer.snapshot not in (self.work.pending, self.snapshot)
            case Action.PASS_CHECK if self.gate is Gate.HANDOFF:
                return True
        return super().has_carried_out(issue)

    def why_out_of_scope(self, path: str) -> str | None:
        return changes_defaults_unasked(self.task, path) or super().why_out_of_scope(path)
