"""The state machine, laid out. States and arrows come from the table; only their places are chosen here."""

import math
import textwrap
from collections import Counter, defaultdict
from itertools import count
from typing import NamedTuple

from engine.core.kinds import KINDS
from engine.core.machine import BLOCKED, Edge, State, Trigger
from engine.core.task import KindName
from engine.present.kinds import VIEWS

Point = tuple[float, float]

WIDTH, HEIGHT = 132, 42
"""The size of a state's box."""

_COLUMN, _ROW, _PAD = 240, 124, 16
_LANE, _BOW = 9, 104

_ANYWHERE = {
    Trigger.STEERED: "steered",
    Trigger.HALTED: "halted",
    Trigger.CANCELLED: "cancelled",
    Trigger.INTERNAL_ERROR: "failed",
}
"""Every working state has these edges, and `resumed` back.

They are not drawn, as they would hide the rest.
"""


class Box(NamedTuple):
    state: State
    centre: Point
    lines: list[str]
    visits: int
    note: str


class Arrow(NamedTuple):
    source: State
    target: State
    start: Point
    bend: Point
    end: Point
    """With `start` and `bend`, a quadratic curve."""
    triggers: list[tuple[Trigger, int]]
    """Each with how often it was taken."""
    label: Point
    anchor: str

    @property
    def taken(self) -> bool:
        return any(times for _, times in self.triggers)


class Diagram(NamedTuple):
    width: float
    height: float
    boxes: list[Box]
    arrows: list[Arrow]


def diagram(kind: KindName, path: Counter[Edge]) -> Diagram:
    edges = KINDS[kind].table.edges
    states = dict.fromkeys(state for edge in edges for state in (edge.source, edge.target))
    spare = ((index % 5, 3 + index // 5) for index in count())
    cells = {state: VIEWS[kind].cells.get(state) or next(spare) for state in states}
    centres = {
        s: (_PAD + WIDTH / 2 + x * _COLUMN, _PAD + HEIGHT / 2 + y * _ROW) for s, (x, y) in cells.items()
    }

    triggers: dict[tuple[State, State], list[tuple[Trigger, int]]] = defaultdict(list)
    for edge in edges:
        if edge.trigger not in _ANYWHERE and edge.trigger is not Trigger.RESUMED:
            triggers[edge.source, edge.target].append((edge.trigger, path[edge]))
    arrows = [
        _arrow(*ends, names, centres, two_way=ends[::-1] in triggers) for ends, names in triggers.items()
    ]
    boxes = [_box(state, centre, path, KINDS[kind].table.initial) for state, centre in centres.items()]
    right, bottom = (max(centre[axis] for centre in centres.values()) for axis in (0, 1))
    return Diagram(right + WIDTH / 2 + _PAD, bottom + HEIGHT / 2 + _PAD + 6, boxes, arrows)


def _box(state: State, centre: Point, path: Counter[Edge], initial: State) -> Box:
    visits = sum(times for edge, times in path.items() if edge.target is state) + (state is initial)
    left = [_ANYWHERE[e.trigger] for e in path if e.source is state and e.trigger in _ANYWHERE]
    note = f"{', '.join(left)} here" if left and state is not BLOCKED else ""
    return Box(state, centre, textwrap.wrap(state.replace("_", " "), 15), visits, note)


def _arrow(
    source: State,
    target: State,
    names: list[tuple[Trigger, int]],
    centres: dict[State, Point],
    *,
    two_way: bool,
) -> Arrow:
    (x1, y1), (x2, y2) = centres[source], centres[target]
    length = math.dist((x1, y1), (x2, y2)) or 1
    left = ((y2 - y1) / length, (x1 - x2) / length)
    middle = ((x1 + x2) / 2, (y1 + y2) / 2)
    shift = _LANE * two_way
    ends = [(x + left[0] * shift, y + left[1] * shift) for x, y in ((x1, y1), (x2, y2))]
    bend = (middle[0] + left[0] * shift, middle[1] + left[1] * shift)
    if middle in centres.values():  # Another state is in the way, so the arrow passes above it.
        bend = (middle[0], middle[1] - _BOW)
    start, end = _leave(ends[0], bend, centres[source], 1), _leave(ends[1], bend, centres[target], 3)

    x, y = ((start[axis] + 2 * bend[axis] + end[axis]) / 4 for axis in (0, 1))
    below, above = 16.0, -8 - 12.0 * (len(names) - 1)
    anchor, level = "middle", 4 - 6.0 * (len(names) - 1)
    if middle in centres.values():
        x, y = x - _COLUMN / 2, y + 1
    elif y1 == y2:
        y += below if (two_way and left[1] > 0) or len(names) > 2 else above
    elif x1 == x2:  # Near the top, where no slanting arrow passes.
        anchor, side = ("start", 7) if two_way and left[0] > 0 else ("end", -7)
        x, y = x + side, min(y1, y2) + HEIGHT / 2 + 24
    elif two_way:
        anchor, side = ("start", 7) if left[0] > 0 else ("end", -7)
        x, y = x + side, y + level + math.copysign(8, left[1])
    else:
        y += level
    return Arrow(source, target, start, bend, end, names, (x, y), anchor)


def _leave(start: Point, towards: Point, centre: Point, gap: float) -> Point:
    """Where a line from within a box crosses its border."""
    share = min(
        (centre[axis] + math.copysign(size / 2 + gap, step) - start[axis]) / step
        for axis, size in enumerate((WIDTH, HEIGHT))
        if (step := towards[axis] - start[axis])
    )
    return start[0] + share * (towards[0] - start[0]), start[1] + share * (towards[1] - start[1])
