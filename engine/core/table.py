"""A transition table with its guards. No state names its successor: `transitions` picks the move."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic

from engine.core.events import Decided, Event, LedgerRecorded, PlanDrafted
from engine.core.machine import BLOCKED, IMPOSED, Edge, State, Trigger
from engine.core.run import AnyRun, Run
from engine.errors import IllegalMove

if TYPE_CHECKING:
    from transitions import Machine


@dataclass
class Move(Generic[AnyRun]):
    """A move that is being chosen, as guards read it. It is also the model of the one shared machine."""

    run: AnyRun
    """With the step's events folded in."""
    events: Sequence[Event]
    imposed: Trigger | None
    state: State
    taken: Edge | None = None


Guard = Callable[[Move[Any]], object]
Transition = tuple[State, Trigger, State, Guard]


def recorded(kind: type[Event]) -> Guard:
    return lambda step: any(isinstance(event, kind) for event in step.events)


def otherwise(_: Move[Run]) -> bool:
    return True


def on_decision(choice: Trigger, target: State) -> Transition:
    def chosen(step: Move[Run]) -> bool:
        return any(isinstance(event, Decided) and event.decision is choice for event in step.events)

    return State.PROBE_DECISION, choice, target, chosen


PROBING: tuple[Transition, ...] = (
    (State.ASSUMED_DEFECT_PROBE, Trigger.LEDGER_GRADED, State.PROBE_DECISION, recorded(LedgerRecorded)),
    on_decision(Trigger.NEEDS_EVIDENCE, State.EVIDENCE_GATHERING),
    on_decision(Trigger.BLOCKED, BLOCKED),
    (State.EVIDENCE_GATHERING, Trigger.LEDGER_GRADED, State.PROBE_DECISION, recorded(LedgerRecorded)),
)
PLANNING: tuple[Transition, ...] = (
    (State.PLAN_DRAFT, Trigger.PLAN_DRAFTED, State.ASSUMED_DEFECT_PROBE, recorded(PlanDrafted)),
    on_decision(Trigger.PATCH_PLAN, State.PLAN_DRAFT),
    on_decision(Trigger.SPLIT, State.UNIT_DECOMPOSITION),
    (State.UNIT_DECOMPOSITION, Trigger.PLAN_DRAFTED, State.ASSUMED_DEFECT_PROBE, recorded(PlanDrafted)),
)


class Table:
    def __init__(self, *rows: Transition) -> None:
        """Of a state's rows, the first whose guard holds is taken. If none does, the run stays."""
        self._guards = {Edge(*row[:3]): row[3] for row in (*rows, *_from_any_state(rows))}
        self.edges = tuple(self._guards)
        self.initial = self.edges[0].source
        """Where a diagram of the table begins."""

    @property
    def steerable(self) -> bool:
        return any(edge.trigger is Trigger.STEERED for edge in self.edges)

    def target(self, source: State, trigger: Trigger) -> State:
        return next(edge.target for edge in self.edges if edge[:2] == (source, trigger))

    def move(self, run: Run, events: Sequence[Event], imposed: Trigger | None = None) -> Edge | None:
        """The edge that a step's events lead along. They are already folded into `run`."""
        step = Move(run, events, imposed, run.state)
        (event,) = self.machine.events.values()
        if run.state.name in event.transitions:
            event.trigger(step)
        if not step.taken and (imposed or not run.live):
            raise IllegalMove(f"a {run.task.kind} run cannot take '{imposed or 'a step'}' in {run.state}")
        return step.taken

    @cached_property
    def machine(self) -> "Machine":
        from transitions import Machine  # Readers of a log never move a run, and skip this import.

        machine = Machine(None, states=State, initial=None, auto_transitions=False, send_event=True)
        for edge, guard in self._guards.items():
            named = edge.trigger if edge.trigger in IMPOSED else None
            machine.add_transition(
                "step",
                edge.source,
                edge.target,
                conditions=lambda on, named=named, guard=guard: (
                    on.model.imposed is named and bool(guard(on.model))
                ),
                after=lambda on, edge=edge: setattr(on.model, "taken", edge),
            )
        return machine


def _from_any_state(rows: Sequence[Transition]) -> Iterator[Transition]:
    for state in dict.fromkeys(row[0] for row in rows):
        if PLANNING[0] in rows:
            yield state, Trigger.STEERED, State.PLAN_DRAFT, otherwise
        yield state, Trigger.HALTED, BLOCKED, otherwise
        yield BLOCKED, Trigger.RESUMED, state, _named_by_the_packet(state)
        yield state, Trigger.CANCELLED, State.CANCELLED, otherwise
        yield state, Trigger.INTERNAL_ERROR, State.FAILED, otherwise
    yield BLOCKED, Trigger.CANCELLED, State.CANCELLED, otherwise


def _named_by_the_packet(state: State) -> Guard:
    return lambda step: step.run.block and step.run.block.packet.state is state
