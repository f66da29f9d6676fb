"""The states that every kind of task shares: probe, gather evidence, decide."""

from functools import partial

from engine.core.machine import State
from engine.core.run import AnyRun
from states.probe import assumed_defect_probe, evidence_gathering, probe_decision
from states.probe.gates import Gates
from states.tools import Step


def steps(gates: Gates[AnyRun]) -> dict[State, Step[AnyRun]]:
    return {
        State.ASSUMED_DEFECT_PROBE: partial(assumed_defect_probe.step, gates),
        State.EVIDENCE_GATHERING: partial(evidence_gathering.step, gates),
        State.PROBE_DECISION: partial(probe_decision.step, gates),
    }
