"""A run's log and blobs, for work that is not to outlive its process."""

from collections.abc import Sequence
from hashlib import sha256

from engine.core.events import Event
from engine.core.fold import fold
from engine.core.ports import Blobs
from engine.core.run import Run


class MemoryBlobs:
    def __init__(self, behind: Blobs | None = None) -> None:
        """What is not here is read from `behind`, which is never written."""
        self._behind = behind
        self.stored: dict[str, bytes] = {}

    def put(self, data: bytes) -> str:
        name = sha256(data).hexdigest()[:32]
        self.stored[name] = data
        return name

    def get(self, name: str) -> bytes:
        return self._behind.get(name) if self._behind and name not in self.stored else self.stored[name]


class MemoryLog:
    def __init__(self, run: Run, blobs: Blobs) -> None:
        self.run = run
        self.blobs = blobs

    def append(self, events: Sequence[Event]) -> None:
        self.run = fold(self.run, events)

    def checkpoint(self) -> None:
        """Nothing else is waiting for this process."""
