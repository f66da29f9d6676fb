"""The facts that a run's log is made of. Their JSON is the stored format: add fields only with defaults."""

from typing import Annotated, Literal

from pydantic import Field

from engine.core.chat import Reply, Role, Speaker
from engine.core.code.plan import ContextPack, Plan
from engine.core.code.results import Report
from engine.core.code.verification import Verification
from engine.core.dismissal import Dismissal
from engine.core.earlier import Earlier
from engine.core.frozen import Frozen
from engine.core.guesses import Guesses
from engine.core.machine import State, Trigger
from engine.core.previous_review import PreviousReview
from engine.core.probe.claim import Claim
from engine.core.probe.ledger import Ledger, ResumePacket
from engine.core.research.events import LookedUp, ResearchEvent
from engine.core.reviewed import Reviewed
from engine.core.sandboxes import DEFAULT_SANDBOX
from engine.core.sandboxes import Sandbox as Sandbox
from engine.core.service import Service
from engine.core.snapshot import BASE, Base, CommandResult, SnapshotId
from engine.core.task import Access, Task


class Options(Frozen):
    """What the submitter chose besides the task."""

    model: str | None = None
    sandbox: Sandbox = DEFAULT_SANDBOX
    replay: str | None = None
    """The blob that holds scripted replies."""
    no_model: bool = False
    """For a review: only what the tests can tell."""
    approve: bool = False
    """Stop at each probed plan, until the user says yes."""
    checks_first: bool = False
    """For a review: ask no critic if the tests already speak against the change."""
    fail_on: Literal["untested"] | None = None
    """For a review: whether changed lines that no test runs or notices count as problems."""
    fresh: bool = False
    """Reuse nothing from earlier runs."""


class Submitted(Frozen):
    type: Literal["submitted"] = "submitted"
    run_id: str
    task: Task
    base: Base | None
    options: Options = Options()
    user_plan: str | None = None
    head: SnapshotId = BASE
    """For a review, the change. With none, it is the plan that is reviewed."""
    reviewed: Reviewed | None = None
    """For a review of a change that was taken from git."""
    previous_review: PreviousReview | None = None
    """The review of the same branch that this one goes on from."""
    dismissals: tuple[Dismissal, ...] = ()
    """For a review, the findings that are not to be raised again."""
    mends: str | None = None
    """The id of the review whose problems this run is to mend."""
    to_become_tests: tuple[str, ...] = ()
    """The reviewed change's reproductions, which are in `verify`. The project is to get a test for each."""
    earlier: Earlier | None = None
    from_defaults: tuple[str, ...] = ()
    """The task's keys that were taken from the repository's file of defaults."""
    verify_guessed: bool = False
    guesses: Guesses = Guesses()


class Moved(Frozen):
    type: Literal["moved"] = "moved"
    source: State
    trigger: Trigger
    target: State


class ModelReplied(Frozen):
    type: Literal["model_replied"] = "model_replied"
    key: str
    role: Role
    prompt: tuple[tuple[Speaker, str], ...]
    """A blob for each message, so that a conversation's shared prefix is stored once."""
    reply: Reply
    seconds: float
    wording: str = ""
    """Names the prompt templates of the release that asked."""


class CommandsRan(Frozen):
    type: Literal["commands_ran"] = "commands_ran"
    key: str
    purpose: str
    snapshot: SnapshotId
    results: tuple[CommandResult, ...]
    reports: tuple[Report | None, ...] = ()
    """One for each result, if the commands were run as tests. Such an event is kept for later steps too."""
    whole: bool = False
    """Whether they were run as tests, and asked for all of them."""
    reused_from: str | None = None
    """The earlier run that made these results, if this one did not."""


class Baselined(Frozen):
    type: Literal["baselined"] = "baselined"
    results: tuple[CommandResult, ...]
    counts: dict[str, int] = {}  # noqa: RUF012
    """How many tests had each outcome."""


class PlanDrafted(Frozen):
    type: Literal["plan_drafted"] = "plan_drafted"
    plan: Plan
    carried: SnapshotId | None = None
    """Unfinished work that the new version's next unit takes over."""


class LedgerRecorded(Frozen):
    type: Literal["ledger_recorded"] = "ledger_recorded"
    ledger: Ledger


class Decided(Frozen):
    type: Literal["decided"] = "decided"
    decision: Trigger
    reason: str
    packet: ResumePacket
    closed: tuple[str, ...] = ()
    rollback: bool = False


class UnitStarted(Frozen):
    type: Literal["unit_started"] = "unit_started"
    pack: ContextPack


class Built(Frozen):
    """The executor stopped: it finished, met the write gate, or gave up."""

    type: Literal["built"] = "built"
    snapshot: SnapshotId
    pending: bool = False
    finished: bool = False
    turns: int = 0
    note: str = ""
    obstacle: Claim | None = None
    witnesses: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    """The tests that the executor names for each requirement."""


class Verified(Frozen):
    type: Literal["verified"] = "verified"
    verification: Verification
    kept: SnapshotId | None = None
    """What the run goes on from, as the ratchet has ruled."""


class Blocked(Frozen):
    type: Literal["blocked"] = "blocked"
    reason: str
    packet: ResumePacket
    cause: str | None = None
    """The name of a `Cause`, in lower case. Format 1 has only the reason."""
    question: str | None = None
    afresh: bool = False


class Resumed(Frozen):
    type: Literal["resumed"] = "resumed"
    answer: str | None = None
    dismissed: tuple[str, ...] = ()
    waived: tuple[str, ...] = ()
    write_scope: tuple[str, ...] | None = None
    access: Access | None = None
    options: Options | None = None
    setup: tuple[str, ...] | None = None
    verify: tuple[str, ...] | None = None
    build: tuple[str, ...] | None = None
    services: tuple[Service, ...] | None = None
    env: dict[str, str] | None = None

    @property
    def checks(self) -> dict[str, object]:
        """The keys of the task that it replaces, and on which every command's result depends."""
        given = {key: getattr(self, key) for key in ("setup", "verify", "build", "services", "env")}
        return {key: value for key, value in given.items() if value is not None}


class Steered(Frozen):
    """The user's word to a live run. It becomes a requirement once the step under way has ended."""

    type: Literal["steered"] = "steered"
    text: str


class Ended(Frozen):
    type: Literal["ended"] = "ended"
    reason: str
    detail: str = ""
    failing: tuple[str, ...] = ()
    """The first few tests that had failed in the run of the suite that a cancel cut short."""


Event = Annotated[
    Submitted
    | Moved
    | ModelReplied
    | CommandsRan
    | Baselined
    | PlanDrafted
    | LedgerRecorded
    | Decided
    | UnitStarted
    | Built
    | Verified
    | Blocked
    | Resumed
    | Steered
    | Ended
    | ResearchEvent,
    Field(discriminator="type"),
]

Recorded = ModelReplied | CommandsRan | LookedUp
"""An effect that a step must not repeat when it is taken up again."""
