"""The state of a review."""

from engine.core.dismissal import Dismissal
from engine.core.fingerprint import hides
from engine.core.previous_review import PreviousReview
from engine.core.probe.ledger import Finding, TaskPointer
from engine.core.reviewed import Reviewed
from engine.core.tested import TestedRun


class ReviewRun(TestedRun):
    """`snapshot` is the change. If there is none yet, `user_plan` is reviewed, as `engine probe` asks."""

    reviewed: Reviewed | None = None
    """For a change that was taken from git."""
    previous_review: PreviousReview | None = None
    dismissals: tuple[Dismissal, ...] = ()
    """The findings that are not to be raised again."""
    failing_when_cancelled: tuple[str, ...] = ()
    """The first few tests that had failed in a run of the suite that never ended."""

    @property
    def pointer(self) -> TaskPointer:
        # A card holds one version of its author's plan, and its ledger refers to that as the first.
        return super().pointer.but(plan_version=None if self.user_plan is None else 1)

    @property
    def has_answer(self) -> bool:
        """Whether the user has added a requirement since the review began."""
        return any(requirement.answer for requirement in self.requirements)

    @property
    def current_findings(self) -> tuple[Finding, ...]:
        # In a stored review, an answer may have come with no new reading. Its findings all still count.
        read_with = [len(ledger.pointer.requirements) for ledger in self.ledgers if not ledger.gathered]
        most = max(read_with, default=0)
        current = (ledger for ledger in self.ledgers if len(ledger.pointer.requirements) >= most)
        return tuple(finding for ledger in current for finding in ledger.findings)

    @property
    def open_findings(self) -> list[Finding]:
        """The confirmed findings that no dismissal hides, with those whose dismissal has been undone."""
        restored = (finding for finding in self.current_findings if finding.dismissed and finding.basis)
        confirmed = (*super().open_findings, *restored)
        return [finding for finding in confirmed if not self.is_dismissed(finding)]

    def is_dismissed(self, finding: Finding) -> bool:
        return super().is_dismissed(finding) or any(hides(each, finding) for each in self.dismissals)
