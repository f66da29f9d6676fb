"""What the engine saw when it ran the checks."""

from typing import Literal

from engine.core.frozen import Frozen
from engine.core.snapshot import CommandResult, SnapshotId

CheckKind = Literal["unit", "verify", "reproduction", "ratchet"]


class Check(Frozen):
    kind: CheckKind
    result: CommandResult


class Verification(Frozen):
    snapshot: SnapshotId
    checks: tuple[Check, ...]
    faults: tuple[str, ...] = ()
    """What is wrong apart from exit codes: an empty diff, or tests that no longer run."""

    @property
    def failures(self) -> tuple[CommandResult, ...]:
        return tuple(check.result for check in self.checks if not check.result.passed)

    @property
    def passed(self) -> bool:
        return not self.faults and not self.failures

    def proves(self, command: str, snapshot: SnapshotId) -> bool:
        """Whether `command` was seen to pass on `snapshot`, and nothing else failed."""
        ran = any(check.result.command == command for check in self.checks)
        return ran and self.passed and self.snapshot == snapshot
