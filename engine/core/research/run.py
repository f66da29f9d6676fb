"""The state of a research run."""

from engine.core.code.plan import Unit
from engine.core.planning.run import PlannedRun
from engine.core.research.findings import Research


class ResearchRun(PlannedRun):
    research: Research = Research()

    @property
    def spent_unit_ids(self) -> frozenset[str]:
        return self.research.searched

    @property
    def open_points(self) -> list[str]:
        return [point.id for point in self.research.open_points if point.id not in self.dismissed]

    def has_finished(self, unit: Unit) -> bool:
        return unit.id in self.research.searched
