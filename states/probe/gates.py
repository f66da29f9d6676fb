"""What a kind of task brings to the probe."""

from collections.abc import Callable, Mapping, Sequence
from typing import Generic, NamedTuple

from engine.core.events import LedgerRecorded
from engine.core.probe.ledger import Finding, Gate
from engine.core.probe.subject import Subject
from engine.core.run import AnyRun
from engine.core.table import Table
from engine.sensors import Sensor
from states.tools import Tools


class Gates(NamedTuple, Generic[AnyRun]):
    subject_of: Callable[[Tools[AnyRun]], Subject]
    detectors: Mapping[Gate, Sequence[Sensor[AnyRun]]]
    probe: Callable[[Tools[AnyRun], Subject, Sequence[Finding]], LedgerRecorded]
    """Goes on from what the detectors have found, usually by asking the critic."""
    table: Table
    """Of the machine that acts on a decision."""
