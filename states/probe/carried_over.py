"""What a probe takes over from the review of a branch's previous push."""

from typing import NamedTuple

from engine.core.probe.ledger import Finding
from engine.core.probe.reuse import Reading, ReusedReview


class CarriedOver(NamedTuple):
    findings: tuple[Finding, ...] = ()
    """The previous review's findings that still stand, graded on the present code."""
    unconfirmed: tuple[Finding, ...] = ()
    """Those of them that were confirmed then, and are not now. The critic is asked about them."""
    reuse: ReusedReview | None = None
    leaves_nothing_to_read: bool = False
    reading: Reading | None = None
    """The change as it is now, for the review of the next push to compare with."""
