"""What a probe examines: artifacts only, so that no transcript can reach a critic."""

from engine.core.code.plan import Locator
from engine.core.frozen import Frozen
from engine.core.probe.ledger import Gate
from engine.core.snapshot import BASE, SnapshotId
from engine.core.task import Kind, Requirement


class Subject(Frozen):
    gate: Gate
    target: str
    goal: str
    requirements: tuple[Requirement, ...]
    kind: Kind = "code"
    risk: tuple[str, ...] = ()
    plan: str = ""
    snapshot: SnapshotId = BASE
    before: SnapshotId = BASE
    diff: str = ""
    """From `before` to `snapshot`."""
    checks: str = ""
    """The checks that were run, with the output of those that failed. For research, the list of sources."""
    sources: tuple[Locator, ...] = ()
    """What the critic is shown without asking."""
    files: tuple[str, ...] = ()
    """The code under test."""
