"""What is particular to each kind of task in what users see."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

from engine.core.branch_review.run import ReviewRun
from engine.core.code.run import CodeRun
from engine.core.research.run import ResearchRun
from engine.core.run import AnyRun, Run
from engine.core.task import DEFAULTS_FILE, KindName
from engine.present import proof, research
from engine.present.review_advice import after_review
from engine.present.text import NextStep, Row

if TYPE_CHECKING:
    from engine.store.runs import Store


class View(NamedTuple, Generic[AnyRun]):
    cells: Mapping[str, tuple[int, int]]
    """The column and row of each state in the diagram."""
    page: str
    """The template with its sections of a run's page."""
    rows: Callable[[AnyRun], Iterable[Row]]
    """Its part of the terminal's summary."""
    when_done: Callable[[AnyRun], list[NextStep]]
    """Commands to type next, the likeliest first."""
    promised_proof: Callable[[AnyRun], Iterable[Row]] = lambda run: ()
    """Its part of a plan that waits for the user's approval."""
    links: Callable[["Store", AnyRun], Iterable[tuple[str, str | None]]] = lambda store, run: ()
    """Other runs, each as the start of a sentence and the id that ends it."""
    defaults_file: Callable[[AnyRun], str] = lambda run: DEFAULTS_FILE
    """Names the file that the task's defaults came from."""


def _commands(**purposes: str) -> Callable[[Run], list[NextStep]]:
    return lambda run: [NextStep(f"engine {verb} {run.id}", why) for verb, why in purposes.items()]


def _defaults_of_a_review(run: ReviewRun) -> str:
    if not run.reviewed:
        return DEFAULTS_FILE
    return run.reviewed.config or f"{DEFAULTS_FILE} on {run.reviewed.base}"


_SHARED = {
    "UNIT_DECOMPOSITION": (1, 0),
    "EVIDENCE_GATHERING": (2, 0),
    "ASK_OR_REPORT_WITH_EVIDENCE": (3, 0),
    "PLAN_DRAFT": (0, 1),
    "ASSUMED_DEFECT_PROBE": (1, 1),
    "PROBE_DECISION": (2, 1),
}
_CODE = View[CodeRun](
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
    when_done=_commands(
        apply="merge the changes into your checkout",
        diff="read the changes",
        report="describe them for a pull request",
    ),
    promised_proof=proof.promised,
    links=lambda store, run: [("Mends review", run.mends)] if run.mends else [],
)
_RESEARCH = View[ResearchRun](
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
    when_done=_commands(report="read the report"),
    links=research.links,
)
_REVIEW = View[ReviewRun](
    cells={
        **_SHARED,
        "VERIFY_WITH_REAL_SIGNAL": (0, 1),
        "DONE": (3, 1),
        "CANCELLED": (4, 0),
        "FAILED": (4, 1),
    },
    page="code.html",
    rows=proof.rows,
    when_done=after_review,
    defaults_file=_defaults_of_a_review,
)
VIEWS: dict[KindName, View[Any]] = {"code": _CODE, "research": _RESEARCH, "review": _REVIEW}
