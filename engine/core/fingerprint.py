"""A name for a finding that is the same on the next push."""

from engine.core.frozen import digest
from engine.core.probe.claim import Claim

LENGTH = 12


def fingerprint(claim: Claim) -> str:
    """It holds no line number, snapshot or requirement's number, since a rebase changes those.

    A model words its claim, its class and its command anew each time, but points at the same code, so a
    claim with a quote is named by that. Quotes of one place differ in extent, and mostly share their longest
    line. A detector quotes nothing, and always uses the same words.
    """
    lines = [" ".join(line.split()) for line in (claim.evidence.quote or "").splitlines()]
    if quoted := max(lines, key=len, default=""):
        return digest(claim.evidence.path, quoted)[:LENGTH]
    return digest(" ".join(claim.claim.split()))[:LENGTH]
