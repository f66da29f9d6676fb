"""A step's test runs. Each comes from the journal, from an earlier run, from a free core, or is made now."""

import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from engine.core.events import CommandsRan
from engine.core.frozen import digest
from engine.core.ports import RunLog
from engine.core.proof.progress import SuiteProgress
from engine.core.proof.request import EVERYTHING
from engine.core.snapshot import CommandResult
from engine.execution.attending import Attending
from engine.execution.commands import Ran
from engine.runners.tally import Tally
from engine.workspace import Workspace
from states.announcing import announcing
from states.head_start import HeadStart, cores
from states.reuse import Reuse, TestCall


class Made(NamedTuple):
    ran: Ran
    limit: float
    """The seconds that each command was allowed."""

    def answers(self, call: TestCall) -> bool:
        """Whether the call's own limit would have given the same results."""
        in_time = (not result.timed_out and result.seconds <= call.seconds for result, _ in self.ran)
        return self.limit == call.seconds or all(in_time)


class SuiteRuns:
    def __init__(
        self,
        log: RunLog,
        workspace: Workspace,
        megabytes: float,
        announce: Callable[[SuiteProgress], None],
        without_secrets: Callable[[CommandResult], CommandResult],
    ) -> None:
        self._log, self._workspace = log, workspace
        self._announce, self._without_secrets = announce, without_secrets
        self.reuse = Reuse(log, workspace, megabytes)
        self._head_start = HeadStart[Made]()
        self._tallies: defaultdict[str, Tally] = defaultdict(Tally)
        self._abandoned = threading.Event()

    def recorded(self, call: TestCall) -> tuple[str, CommandsRan | None]:
        """The call's key in the journal, and its result if any step has made it."""
        run = self._log.run
        key, recorded = self._key(call), run.tested | run.journal
        ran = recorded.get(key)
        if isinstance(ran, CommandsRan) and any(
            each.timed_out and each.seconds < call.seconds for each in ran.results
        ):
            # It was cut off sooner than this one would be.
            ran = recorded.get(key := digest(key, call.seconds))
        return key, ran if isinstance(ran, CommandsRan) else None

    def reused_or_made(self, key: str, purpose: str, call: TestCall) -> CommandsRan:
        """The event for a call that is not in the journal yet. `key` is the one that `recorded` gave."""
        ran = CommandsRan(
            key=key, purpose=purpose, snapshot=call.snapshot, results=(), whole=call.request.is_whole
        )
        if kept := self.reuse.find(call, purpose):
            return ran.but(results=kept.results, reports=kept.reports, reused_from=kept.run_id)
        seen = self._made_early_or_now(call, purpose)
        ran = ran.but(
            results=[self._without_secrets(result) for result, _ in seen],
            reports=[report for _, report in seen],
        )
        self.reuse.offer(call, ran)
        return ran

    def start_early(self, call: TestCall) -> Future[Made] | None:
        """Starts the call on a free core, unless its results are at hand. None if it must wait its turn."""
        # Outside the sandbox, or with access to the outside, two runs could meet at a port or a database.
        is_isolated = self._log.run.options.sandbox != "none" and not call.access.granted
        if not (call.commands and is_isolated and cores() > 1):
            return None
        if known := self.recorded(call)[1] or self.reuse.find(call):
            future = Future[Made]()
            future.set_result(Made(tuple(zip(known.results, known.reports, strict=True)), call.seconds))
            return future
        return self._head_start.start(self._key(call), partial(self._make, call, self._abandoned))

    def close(self, *, keep: bool) -> None:
        """Ends the runs that were started early and never asked for. With `keep`, results are stored."""
        self._abandoned.set()
        self._head_start.close()
        self.reuse.close(keep=keep)

    def _key(self, call: TestCall) -> str:
        sandbox, only = self._log.run.options.sandbox, list(call.request.only)
        key = digest("test", call.snapshot, call.access, sandbox, only, call.rerun, *call.commands)
        return key if call.request.but(only=()) == EVERYTHING else digest(key, call.request)

    def _made_early_or_now(self, call: TestCall, purpose: str) -> Ran:
        key = self._key(call)
        if begun := self._head_start.take(key):
            with announcing(self._tallies[key], purpose, self._announce):
                early = self._head_start.wait_for(begun)
            if early.answers(call):
                return early.ran
        self._tallies[key] = Tally()
        with announcing(self._tallies[key], purpose, self._announce):
            return self._make(call).ran

    def _make(self, call: TestCall, abandoned: threading.Event | None = None) -> Made:
        ran = self._workspace.test(
            call.snapshot,
            call.commands,
            seconds=call.seconds,
            request=call.request,
            access=call.access,
            attending=Attending(self._tallies[self._key(call)], abandoned),
        )
        return Made(ran, call.seconds)
