"""A step's way to the world.

Each model reply and command result is committed before the step sees it. A step that is taken up again,
after a kill or at the end of a time slice, runs from its top and finds them in the run's journal. So a
step must be deterministic apart from these effects, and from a research run's look-ups.
"""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Generic, NamedTuple, cast

from pydantic import BaseModel
from typing_extensions import TypeVar

from engine.core.allowance import allow_call, allow_command
from engine.core.blanking import blank
from engine.core.chat import Message, Profile, Reply, Request, Role, Usage
from engine.core.code.comparison import Results
from engine.core.credentials import for_a_model
from engine.core.events import CommandsRan, Event, ModelReplied
from engine.core.frozen import digest
from engine.core.ports import Blobs, Model, RunLog
from engine.core.proof.progress import SuiteProgress
from engine.core.proof.request import EVERYTHING, TestRequest
from engine.core.research.events import LookedUp, LookUp
from engine.core.run import Run
from engine.core.snapshot import CommandResult, SnapshotId
from engine.core.task import Access
from engine.errors import IllegalMove
from engine.llm import redact
from engine.llm.context import estimate_tokens, fit
from engine.llm.cost import priced
from engine.llm.shapes import strict_schema
from engine.proof.context import Context
from engine.settings import Settings
from engine.store.progress import announce
from engine.workspace import Workspace
from states.prompts import wording
from states.rehearsing import Rehearsal
from states.reuse import TestCall
from states.suite_runs import SuiteRuns

if TYPE_CHECKING:
    from redis import Redis

Shape = TypeVar("Shape", bound=BaseModel)
Run_co = TypeVar("Run_co", bound=Run, default=Run, covariant=True)
"""A kind's own states take `Tools[CodeRun]` or the like. Those that serve every kind take plain `Tools`."""


class Services(NamedTuple):
    """What a worker provides for one run."""

    model: Model
    workspace: Workspace | None
    redis: "Redis | None"
    """Holds research memories. A probe outside any run has none."""
    settings: Settings
    stop: threading.Event | None = None


class Tools(Generic[Run_co]):
    def __init__(self, log: RunLog, services: Services) -> None:
        self.run = cast(Run_co, log.run)
        """The run as it stood when the step began."""
        self.services = services
        self._log = log
        self._times_asked: Counter[str] = Counter()
        replies = (each for each in log.run.journal.values() if isinstance(each, ModelReplied))
        self._from_another_release = [each for each in replies if each.wording != wording()]

    @property
    def workspace(self) -> Workspace:
        if self.services.workspace is None:
            raise IllegalMove(f"a {self.run.task.kind} run has no workspace")
        return self.services.workspace

    @property
    def blobs(self) -> Blobs:
        return self._log.blobs

    @cached_property
    def _suite_runs(self) -> SuiteRuns:
        megabytes = self.services.settings.reuse_megabytes
        return SuiteRuns(self._log, self.workspace, megabytes, self._announce, self._without_secrets)

    def has(self, role: Role) -> bool:
        return self.services.model.profile(role) is not None

    def room(self, role: Role, share: float, most: int) -> int:
        """Tokens for one part of a prompt: a share of the role's context, up to `most`."""
        profile = self._profile(role)
        return min(most, int((profile.context_tokens - profile.output_tokens) * share))

    def complete(self, role: Role, messages: Sequence[Message], shape: type[BaseModel]) -> Reply:
        key = self._key(role, shape.__name__, *messages)
        if isinstance(recorded := self._log.run.journal.get(key) or self._reworded(role), ModelReplied):
            return recorded.reply
        self._log.checkpoint()
        run, profile = self._log.run, self._profile(role)
        messages = fit(for_a_model(messages), profile)
        profile = priced(profile, self.services.settings, role, needed=run.task.budget.usd is not None)
        allow_call(run, profile, sum(estimate_tokens(message.text) for message in messages))
        request = Request(
            role=role,
            messages=messages,
            schema_name=shape.__name__.partition("[")[0],
            json_schema=strict_schema(shape),
            ordinal=run.usage.get(role, Usage()).calls,
        )
        started = time.monotonic()
        reply = self.services.model.complete(request)
        seconds = round(time.monotonic() - started, 3)
        prompt = tuple((m.speaker, self._log.blobs.put(m.text.encode(errors="replace"))) for m in messages)
        self._log.append(
            [ModelReplied(key=key, role=role, prompt=prompt, reply=reply, seconds=seconds, wording=wording())]
        )
        return reply

    def shell(
        self,
        purpose: str,
        snapshot: SnapshotId,
        commands: Sequence[str],
        *,
        seconds: float | None = None,
        access: bool = True,
    ) -> tuple[CommandResult, ...]:
        """Run commands in order, on a clean copy of the snapshot. With `access`, they get the task's."""
        granted = self._granted(access)
        key = self._key(purpose, snapshot, granted, *commands)
        if isinstance(recorded := self._log.run.journal.get(key), CommandsRan):
            return recorded.results
        self._before_a_command()
        seconds = seconds or self.run.task.budget.command_seconds
        results = self.workspace.run(snapshot, commands, seconds=seconds, access=granted)
        results = tuple(map(self._without_secrets, results))
        self._log.append([CommandsRan(key=key, purpose=purpose, snapshot=snapshot, results=results)])
        return results

    def test(
        self,
        purpose: str,
        snapshot: SnapshotId,
        commands: Sequence[str],
        *,
        request: TestRequest = EVERYTHING,
        rerun: int = 0,
        seconds: float | None = None,
        access: bool = True,
    ) -> list[Results]:
        """Run commands as tests, unless any step has. To run them again, give the `rerun` a new number."""
        if not commands:
            return []
        call = TestCall.of(self.run.task, snapshot, commands, request, rerun, seconds, access=access)
        key, ran = self._suite_runs.recorded(call)
        if not ran:
            self._before_a_command()
            ran = self._suite_runs.reused_or_made(key, purpose, call)
            self._log.append([ran])
        return Results.of(ran)

    def test_soon(
        self,
        snapshot: SnapshotId,
        commands: Sequence[str],
        request: TestRequest,
        seconds: float | None = None,
    ) -> None:
        """Says that `test` is going to be called with these, so that the run can start on a free core."""
        call = TestCall.of(self.run.task, snapshot, commands, request, 0, seconds, access=True)
        self._suite_runs.start_early(call)

    def rehearsing(self, work: Callable[[Context], object]) -> AbstractContextManager[None]:
        return Rehearsal(self.run, self.workspace, self._suite_runs).going_through(work)

    def close(self) -> None:
        if "_suite_runs" in vars(self):
            self._suite_runs.close(keep=not (self.services.stop and self.services.stop.is_set()))

    def reproduce(self, purpose: str, snapshot: SnapshotId, command: str) -> CommandResult:
        """A planner's or a critic's command. No probe has passed it, so it lacks the task's `access`."""
        seconds = self.run.task.budget.reproduction_seconds
        return self.test(purpose, snapshot, [command], seconds=seconds, access=False)[0].result

    def look_up(self, kind: LookUp, query: str, shape: type[Shape], ask: Callable[[], Shape]) -> Shape:
        """What the web or a memory answers. Asked again, either might answer otherwise."""
        key = self._key(kind, query, self.run.task.access.network)
        if isinstance(recorded := self._log.run.journal.get(key), LookedUp):
            return shape.model_validate_json(recorded.result)
        self._before_a_command()
        started = time.monotonic()
        answer = ask()
        seconds, result = round(time.monotonic() - started, 3), answer.model_dump_json()
        self._log.append([LookedUp(key=key, kind=kind, query=query, result=result, seconds=seconds)])
        return answer

    def _announce(self, progress: SuiteProgress) -> None:
        if self.services.redis:
            announce(self.services.redis, self.run.id, progress)

    def _reworded(self, role: Role) -> ModelReplied | None:
        """Another release's prompts give other keys, so its replies to this step are found by their order."""
        recorded = next((each for each in self._from_another_release if each.role == role), None)
        if recorded:
            self._from_another_release.remove(recorded)
        return recorded

    def _key(self, *request: object) -> str:
        name = digest(*request)
        self._times_asked[name] += 1
        return f"{name}.{self._times_asked[name]}"

    def _profile(self, role: Role) -> Profile:
        if (profile := self.services.model.profile(role)) is None:
            raise IllegalMove(f"the {role} is switched off")
        return profile

    def _granted(self, access: bool) -> Access:
        return self.run.task.access if access else self.run.task.probe_access

    def _before_a_command(self) -> None:
        self._log.checkpoint()
        allow_command(self._log.run)

    def _without_secrets(self, result: CommandResult) -> CommandResult:
        output = result.output
        for name in (*self.run.task.access.env, *self.run.task.probe_access.env):
            output = blank(output, [os.environ.get(name, "")], f"${name}")
        return result.but(output=redact(self.services.settings, output))


Events = Sequence[Event]
Step = Callable[[Tools[Run_co]], Events]
"""A state's work. It says what it found, and the table says where that leads."""
