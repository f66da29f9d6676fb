"""The state of a run that follows a plan."""

from engine.core.code.plan import Unit
from engine.core.frozen import Frozen
from engine.core.probe.ledger import Action, Issue, TaskPointer
from engine.core.run import Run
from engine.core.snapshot import BASE, SnapshotId


class Progress(Frozen):
    """The work that has passed a handoff gate."""

    snapshot: SnapshotId = BASE
    finished: tuple[Unit, ...] = ()
    handed_off: tuple[tuple[Unit, SnapshotId], ...] = ()
    """Each unit with the snapshot that it left, in order, whatever later plans made of it."""
    reproductions: tuple[str, ...] = ()
    """Commands that once showed a defect, and must keep passing."""


class PlannedRun(Run):
    approved_version: int | None = None
    """The plan version that the user has approved."""
    passed_version: int | None = None
    """The plan version that has passed its probe."""
    progress: Progress = Progress()
    progress_at: dict[int, Progress] = {}  # noqa: RUF012
    """The progress when each plan version was drafted."""

    @property
    def units_left(self) -> tuple[Unit, ...]:
        if not self.plans or self.plan.plan_version in self.rejected:
            return ()
        return tuple(unit for unit in self.plan.units if unit not in self.progress.finished)

    @property
    def unit(self) -> Unit:
        return self.units_left[0]

    @property
    def begun_unit(self) -> Unit | None:
        return None

    @property
    def spent_unit_ids(self) -> frozenset[str]:
        """The ids that work has been recorded under, and that a new unit therefore cannot have."""
        return frozenset()

    @property
    def pointer(self) -> TaskPointer:
        unit = self.unit if self.units_left else None
        return super().pointer.but(
            plan_version=self.plan.plan_version if self.plans else None,
            unit=unit.id if unit else None,
            sources_read=self.plan.sources_read if self.plans else (),
            write_scope=unit.files if unit else (),
        )

    @property
    def planned_files(self) -> tuple[str, ...]:
        return self.plan.files if self.plans else ()

    @property
    def must_replan(self) -> bool:
        return bool(self.plan.uncovered(self.requirements))

    def has_finished(self, unit: Unit) -> bool:
        return unit in self.progress.finished

    def has_carried_out(self, issue: Issue) -> bool:
        match issue.finding.action:
            case Action.ROLL_BACK:
                return self._has_abandoned(issue) and self._has_replanned_for(issue)
            case Action.REVISE | Action.SPLIT | Action.PASS_CHECK if self._has_replanned_for(issue):
                return True
            case Action.REPAIR if self._has_abandoned(issue):
                return True
        return super().has_carried_out(issue)

    def _has_replanned_for(self, issue: Issue) -> bool:
        return any(issue.finding.id in plan.caused_by for plan in self.plans)

    def _has_abandoned(self, issue: Issue) -> bool:
        """Whether another plan has taken the place of the one in which the issue was found."""
        version = issue.pointer.plan_version
        return version in self.rejected and self.plan.plan_version != version
