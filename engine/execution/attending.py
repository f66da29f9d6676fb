"""How the caller of a test run follows it, and gives it up."""

import threading
from typing import NamedTuple

from engine.runners.tally import Tally


class Attending(NamedTuple):
    tally: Tally | None = None
    """Counts the tests as they finish."""
    abandoned: threading.Event | None = None
    """Is set once nobody needs the results any more."""

    def stop_with(self, stop: threading.Event | None) -> threading.Event | None:
        """What ends the call: this caller, or the `stop` of the whole run."""
        return _Either(self.abandoned, stop) if self.abandoned and stop else self.abandoned or stop


UNATTENDED = Attending()


class _Either(threading.Event):
    def __init__(self, first: threading.Event, second: threading.Event) -> None:
        super().__init__()
        self._first, self._second = first, second

    def is_set(self) -> bool:
        return self._first.is_set() or self._second.is_set()

    def wait(self, timeout: float | None = None) -> bool:
        return self._first.is_set() or self._second.wait(timeout)
