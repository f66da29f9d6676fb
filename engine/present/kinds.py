"""What is particular to each kind of task in what users see."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from engine.core.run import Run
from engine.core.task import KindName
from engine.present import proof, research
from engine.present.text import Row


class View(NamedTuple):
    cells: Mapping[str, tuple[int, int]]
    """The column and row of each state in the diagram."""
    page: str
    """The template with its sections of a run's page."""
    rows: Callable[[Run], Iterator[Row]]
    """Its part of the terminal's summary."""
    when_done: Mapping[str, str]
    """Commands to type next, the likeliest first, each with its purpose."""


_SHARED = {
    "UNIT_DECOMPOSITION": (1, 0),
    "EVIDENCE_GATHERING": (2, 0),
    "ASK_OR_REPORT_WITH_EVIDENCE": (3, 0),
    "PLAN_DRAFT": (0, 1),
    "ASSUMED_DEFECT_PROBE": (1, 1),
    "PROBE_DECISION": (2, 1),
}
_CODE = View(
    cells={
        **_SHARED,
        "EXECUTE_OR_RESUME": (3, 1),
        "EXECUTE": (3, 2),
        "VERIFY_WITH_REAL_SIGNAL": (1, 2),
        "DONE": (4, 1),
        "CANCELLED": (4, 0),
        "FAILED": (4, 2),
    },
    page="code.html",
    rows=proof.rows,
    when_done={
        "apply": "merge the changes into your checkout",
        "diff": "read the changes",
        "report": "describe them for a pull request",
    },
)
_RESEARCH = View(
    cells={
        **_SHARED,
        "RESEARCH": (3, 1),
        "WRITE_REPORT": (3, 2),
        "REVIEW": (4, 1),
        "DONE": (4, 2),
        "CANCELLED": (0, 2),
        "FAILED": (1, 2),
    },
    page="research.html",
    rows=research.rows,
    when_done={"report": "read the report"},
)
_REVIEW = _CODE._replace(
    cells={
        **_SHARED,
        "VERIFY_WITH_REAL_SIGNAL": (1, 2),
        "DONE": (3, 1),
        "CANCELLED": (4, 0),
        "FAILED": (4, 1),
    },
    when_done={"report": "print the review as Markdown"},
)
VIEWS: dict[KindName, View] = {"code": _CODE, "research": _RESEARCH, "review": _REVIEW}
