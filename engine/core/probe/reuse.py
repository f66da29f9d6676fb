"""What a review leaves for the next push of its branch, and what it took from the push before."""

from typing import Literal

from engine.core.frozen import Frozen


class Reading(Frozen):
    """What a model has read of a change."""

    reader: str
    """Names the models and the wording of their prompts."""
    diffs: dict[str, str]
    """For each changed file, a digest of its diff."""


class Recheck(Frozen):
    """What became of a fault that the previous review reproduced."""

    id: str
    claim: str
    path: str | None
    outcome: Literal["mended", "still_there", "intended", "not_confirmed"]


class ReusedReview(Frozen):
    run_id: str
    """Of the previous review."""
    files: tuple[str, ...]
    """The changed files that it read, and that no model was asked about again."""
    rechecks: tuple[Recheck, ...]
    rulings: int = 0
    """How many changes of behaviour count as asked for because they did then."""
