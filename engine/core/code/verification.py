"""What the engine saw when it ran the checks."""

from typing import Literal

from engine.core.code.proof import Proof
from engine.core.frozen import Frozen
from engine.core.snapshot import CommandResult, SnapshotId

CheckKind = Literal["unit", "verify", "reproduction", "ratchet", "example"]

NOTHING_CHANGED = "Nothing has been changed."


class Check(Frozen):
    kind: CheckKind
    result: CommandResult
    excused: bool = False
    """It exits with an error, all of which is explained by tests that are excused or flaky."""

    @property
    def passed(self) -> bool:
        return self.result.passed or self.excused


class Verification(Frozen):
    snapshot: SnapshotId
    checks: tuple[Check, ...]
    faults: tuple[str, ...] = ()
    """What is wrong apart from exit codes. A first line names the fault, and the user may dismiss it."""
    shown_by: tuple[tuple[str, str], ...] = ()
    """The first line of each fault that is about one command or its tests, with that command."""
    proof: Proof | None = None
    """Once the last unit's checks have run."""

    @property
    def failures(self) -> tuple[CommandResult, ...]:
        return tuple(check.result for check in self.checks if not check.passed)

    @property
    def passed(self) -> bool:
        return not self.faults and not self.failures

    def proves(self, command: str, snapshot: SnapshotId) -> bool:
        """Whether `command` was seen to pass on `snapshot`, and nothing else failed."""
        ran = any(check.result.command == command for check in self.checks)
        return ran and self.passed and self.snapshot == snapshot
