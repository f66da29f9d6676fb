"""What a probe examines: artifacts only, so that no transcript can reach a critic."""

from engine.core.code.plan import Locator
from engine.core.dismissal import Dismissal
from engine.core.frozen import Frozen
from engine.core.planning.run import PlannedRun
from engine.core.probe.ledger import Gate
from engine.core.snapshot import BASE, SnapshotId
from engine.core.task import Requirement


class Subject(Frozen):
    gate: Gate
    target: str
    goal: str
    requirements: tuple[Requirement, ...]
    questions: str = "code/questions.j2"
    """The template that words what the critic and the verifier are asked about this kind of work."""
    runnable: bool = True
    """Whether a claim's command may be run on it."""
    in_review: bool = False
    """Whether the work is someone else's."""
    dismissals: tuple[Dismissal, ...] = ()
    """The findings that the user has set aside in earlier reviews of such work."""
    risk: tuple[str, ...] = ()
    plan: str = ""
    snapshot: SnapshotId = BASE
    before: SnapshotId = BASE
    diff: str = ""
    """From `before` to `snapshot`."""
    elsewhere: tuple[str, ...] = ()
    """The changed files that `diff` leaves out, in whole or in part."""
    read_before: tuple[str, ...] = ()
    """The changed files that the review of the previous push has read as they are now."""
    only_tests: bool = False
    """Whether `diff` holds nothing but tests, while the code that they test is in another part."""
    checks: str = ""
    """The checks that were run, with the output of those that failed. For research, the list of sources."""
    sources: tuple[Locator, ...] = ()
    """What the critic is shown without asking."""
    files: tuple[str, ...] = ()
    """The code under test."""

    @classmethod
    def of(cls, run: PlannedRun) -> "Subject":
        """The run's plan, which each gate adds to."""
        return cls(
            gate=run.gate,
            target=f"plan_v{run.plan.plan_version}",
            goal=run.task.goal,
            requirements=run.requirements,
            plan=run.plan.as_text(),
            snapshot=run.pointer.snapshot,
            files=run.plan.files,
        )
