"""What the command line needs of the packages above it. The launcher hands it down."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from engine.core.events import Options
    from engine.core.ports import RunLog
    from engine.core.run import Run
    from engine.settings import Settings


class Wiring(NamedTuple):
    run_to_rest: "Callable[[RunLog, Settings], Run]"
    """Advances a run in this process."""
    try_known_claims: "Callable[[Settings, Options], Sequence[tuple[bool, bool]]]"
    """For each claim, whether it is true and whether the verifier confirmed it."""
