"""What code runs and reviews share: the engine runs a repository's tests on a snapshot."""

from typing import TypeVar

from engine.core import events as e
from engine.core.code.proof import Proof
from engine.core.code.verification import Verification
from engine.core.machine import State
from engine.core.probe.ledger import Action, Issue
from engine.core.run import Run


class TestedRun(Run):
    verification: Verification | None = None
    replaced_checks: frozenset[str] = frozenset()
    """Commands that the user has taken out of `verify`. A unit no longer needs them either."""

    @property
    def proof(self) -> Proof | None:
        seen = self.verification
        return seen.proof if seen and seen.snapshot == self.snapshot else None

    @property
    def failed(self) -> Verification | None:
        """The run of the checks that stands against the work."""
        return self.verification if self.verification and not self.verification.passed else None

    def has_carried_out(self, issue: Issue) -> bool:
        command, seen = issue.finding.evidence.command, self.verification
        passes_now = bool(command and seen and seen.proves(command, self.snapshot))
        return (issue.finding.action is Action.REPAIR and passes_now) or super().has_carried_out(issue)


AnyTestedRun = TypeVar("AnyTestedRun", bound=TestedRun)


def fold(run: AnyTestedRun, event: e.Event) -> AnyTestedRun:
    match event:
        case e.CommandsRan() if event.reports:
            return run.but(tested={**run.tested, event.key: event})
        case e.Blocked() if event.afresh or run.state is State.PROBE_DECISION:
            return run.but(tested={})  # The user may well mend the machine before resuming.
        case e.Resumed() if event.checks:
            return _with_other_checks(run, event)
    return run


def _with_other_checks(run: AnyTestedRun, event: e.Resumed) -> AnyTestedRun:
    """Nothing that the old commands showed still counts."""
    task = run.task.but(**event.checks)
    return run.but(
        task=task,
        replaced_checks=(run.replaced_checks | set(run.task.verify)) - set(task.verify),
        verification=run.verification and run.verification.but(proof=None),
        tested={},
        journal={key: each for key, each in run.journal.items() if not isinstance(each, e.CommandsRan)},
    )
