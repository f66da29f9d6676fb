"""Plans, their units, and what one unit hands to the next."""

from typing import Literal

from engine.core.frozen import Frozen, digest
from engine.core.snapshot import SnapshotId
from engine.core.task import Requirement

Origin = Literal["draft", "revision", "rollback", "split"]

RequirementKind = Literal["change", "keep", "text"]


class Locator(Frozen):
    """A range of lines in a file."""

    path: str
    start: int
    end: int

    def __str__(self) -> str:
        return f"{self.path}:{self.start}-{self.end}"


class Unit(Frozen):
    id: str
    goal: str
    requirements: tuple[str, ...]
    files: tuple[str, ...]
    check: str
    high_risk: bool = False

    def same_work(self, other: "Unit") -> bool:
        return (self.goal, set(self.files), self.check) == (other.goal, set(other.files), other.check)


class Obligation(Frozen):
    """What will prove a requirement."""

    requirement: str
    kind: RequirementKind = "change"
    example: str | None = None
    """A command that asserts the request's own example. It fails on the base, and is confirmed."""


class Plan(Frozen):
    plan_version: int
    parent_plan_version: int | None
    replaces: int | None = None
    origin: Origin
    caused_by: tuple[str, ...] = ()
    """The findings that this version answers."""
    approach: str
    assumptions: tuple[str, ...]
    units: tuple[Unit, ...]
    snapshot: SnapshotId
    """The handed-off work at the time of drafting. A rollback of this version returns to it."""
    sources_read: tuple[Locator, ...] = ()
    obligations: tuple[Obligation, ...] = ()
    excused: tuple[str, ...] = ()
    """Patterns for the base's red tests that, the verifier found, no requirement asks for."""

    @property
    def content_id(self) -> str:
        return digest(self.approach, self.assumptions, *self.units, *self.obligations, *self.excused)

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(path for unit in self.units for path in unit.files))

    def obligation(self, requirement: str) -> Obligation:
        given = (each for each in self.obligations if each.requirement == requirement)
        return next(given, Obligation(requirement=requirement))

    def uncovered(self, requirements: tuple[Requirement, ...]) -> tuple[Requirement, ...]:
        covered = {name for unit in self.units for name in unit.requirements}
        return tuple(requirement for requirement in requirements if requirement.id not in covered)

    def as_text(self) -> str:
        """The plan as models read it, and as quotes from it are located."""
        lines = [f"Approach: {self.approach}", *(f"Assumes: {text}" for text in self.assumptions)]
        for unit in self.units:
            lines.append(f"Unit {unit.id} (covers {', '.join(unit.requirements) or 'nothing'}): {unit.goal}")
            if unit.files:
                lines.append(f"  writes: {', '.join(unit.files)}")
            if unit.check:
                lines.append(f"  check: {unit.check}")
        for each in self.obligations:
            lines.append(f"{each.requirement} is of the kind `{each.kind}`.")
            if each.example:
                lines.append(f"  example: {each.example}")
        if self.excused:
            lines.append(f"Red before, and may stay red: {', '.join(self.excused)}")
        return "\n".join(lines)


class ContextPack(Frozen):
    """All that a unit starts from.

    The engine assembles it from the task, the probed plan and the diff. No executor writes a word of it,
    so it cannot lose one of the user's constraints or gain one from an earlier unit's account of itself.
    """

    goal: str
    requirements: tuple[Requirement, ...]
    plan_version: int
    unit: Unit
    snapshot: SnapshotId
    built: tuple[Locator, ...]
    """Where earlier units changed the tree."""
