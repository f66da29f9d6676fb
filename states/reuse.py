"""Which test results a step takes from earlier runs, and which it leaves for later ones."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engine.core.code.comparison import Results, having
from engine.core.code.results import Report
from engine.core.events import CommandsRan
from engine.core.frozen import digest
from engine.core.ports import RunLog
from engine.core.proof.request import EVERYTHING, TestRequest
from engine.core.snapshot import BASE, SnapshotId
from engine.core.task import Access, Task
from engine.errors import EngineError
from engine.reuse.conditions import Conditions, name_of_history, name_of_setup, present_conditions
from engine.reuse.kept import Kept, KeptResults
from engine.workspace import Workspace

_MEANT_TO_FAIL = ("mutant", "reach", "tests on the base")
"""The purposes of the runs on deliberately wrong code. Their failures excuse nothing and accuse nobody."""
_KILLED = (137, -9)
"""The exit codes of a command that the system has ended, as it does when memory runs out."""


class TestCall(NamedTuple):
    snapshot: SnapshotId
    commands: tuple[str, ...]
    request: TestRequest
    rerun: int
    seconds: float
    access: Access

    @classmethod
    def of(
        cls,
        task: Task,
        snapshot: SnapshotId,
        commands: Sequence[str],
        request: TestRequest,
        rerun: int,
        seconds: float | None,
        *,
        access: bool,
    ) -> "TestCall":
        """With `access`, the commands get the task's."""
        granted = task.access if access else task.probe_access
        return cls(snapshot, tuple(commands), request, rerun, seconds or task.budget.command_seconds, granted)


class Reuse:
    """Reuse only saves time. So where it meets an error, the tests run, and report it if it matters."""

    def __init__(self, log: RunLog, workspace: Workspace, megabytes: float) -> None:
        self._log, self._workspace, self._megabytes = log, workspace, megabytes
        self._kept = KeptResults(workspace.runner.home)
        self._began = time.time_ns()
        self._made: list[tuple[TestCall, CommandsRan]] = []
        self._trees: dict[SnapshotId, str] = {}
        self._setups: dict[Path, str] = {}
        self._history_at_first: Future[str] | None = None
        self._closed = threading.Event()
        self._surveyor = ThreadPoolExecutor(1)
        self._at_first: Future[Conditions] | None = None

    def find(self, call: TestCall, purpose: str | None = None) -> Kept | None:
        """A result that answers the call. Without a `purpose`, one that is likely to."""
        if call.rerun or not self._applies_to(call):
            return None
        # The installed files are surveyed while the tests run, unless a result is waiting for the answer.
        self._history_at_first = self._history_at_first or self._surveyor.submit(
            name_of_history, self._workspace
        )
        self._at_first = self._at_first or self._surveyor.submit(
            present_conditions, self._workspace, self._closed
        )
        if self._log.run.options.fresh or (call.snapshot == BASE and self._change_fails(call)):
            return None
        with suppress(EngineError, OSError):
            for kept in self._candidates(call):
                if (
                    kept.run_id != self._log.run.id
                    and all(result.seconds <= call.seconds for result in kept.results)
                    and (_passed(kept) or self._may_fail(call, purpose or _MEANT_TO_FAIL[0]))
                    and (kept.history is None or kept.history == self._history_at_first.result())
                    and kept.conditions == self._conditions(call, self._at_first.result())
                ):
                    return kept.but(results=[result.but(after=call.snapshot) for result in kept.results])
        return None

    def offer(self, call: TestCall, ran: CommandsRan) -> None:
        """Takes note of a test run that this step has made."""
        if self._applies_to(call):
            self._made.append((call, ran))

    def close(self, *, keep: bool) -> None:
        with suppress(EngineError, OSError):
            self._keep(self._sound_results() if keep else [])
        self._closed.set()
        self._surveyor.shutdown()

    def _sound_results(self) -> list[tuple[TestCall, CommandsRan]]:
        """A tree whose tests have failed once keeps no pass, from this step or from an earlier run."""
        failed = [call for call, ran in self._made if not self._is_sound(call, ran)]
        for call in failed:
            for request in (call.request, EVERYTHING):
                self._kept.drop(self._key(call, request))
        # A listing runs no test of its tree, and fails only for such things as its coverage or its time.
        doubted = {(call.snapshot, call.commands) for call in failed if not call.request.list_only}
        return [
            (call, ran)
            for call, ran in self._made
            if not call.rerun and (call.snapshot, call.commands) not in doubted
        ]

    def _keep(self, sound: list[tuple[TestCall, CommandsRan]]) -> None:
        if not (sound and self._at_first and self._history_at_first):
            return
        now = present_conditions(self._workspace, self._closed, before := self._at_first.result())
        if now.name != before.name or max(before.survey.last_change, now.survey.last_change) >= self._began:
            return  # Something was installed meanwhile, so nobody knows what the tests saw.
        history = name_of_history(self._workspace) if self._workspace.runner.has_read_history else None
        if history not in (None, self._history_at_first.result()):
            return  # The same goes for a commit that was made meanwhile.
        for call, ran in sound:
            kept = Kept(
                run_id=self._log.run.id,
                made_at=time.time(),
                conditions=self._conditions(call, now),
                history=history,
                results=ran.results,
                reports=ran.reports,
            )
            self._kept.put(self._key(call, call.request), kept)
            if call.request.is_whole and call.request.watch and _passed(ran):
                unwatched = [report and report.but(reach=None) for report in ran.reports]
                self._kept.put(self._key(call, EVERYTHING), kept.but(reports=unwatched))
        self._kept.trim(self._megabytes)

    def _applies_to(self, call: TestCall) -> bool:
        """Nothing outside the sandbox is surveyed. `build` has the task's access, even for a reproduction."""
        run = self._log.run
        reaches_outside = call.access.granted or (run.task.build and run.task.access.granted)
        return self._megabytes > 0 and run.options.sandbox != "none" and not reaches_outside

    def _is_sound(self, call: TestCall, ran: CommandsRan) -> bool:
        cut_short = (each.timed_out or each.stopped_at or each.exit_code in _KILLED for each in ran.results)
        return _passed(ran) or (self._may_fail(call, ran.purpose) and not any(cut_short))

    def _may_fail(self, call: TestCall, purpose: str) -> bool:
        is_wrong_code = call.request.batch is not None or call.snapshot not in (BASE, self._log.run.snapshot)
        return purpose in _MEANT_TO_FAIL and is_wrong_code

    def _change_fails(self, call: TestCall) -> bool:
        """Then the base must pass today, or a test that the date has broken would be blamed on the change."""
        run = self._log.run
        return any(
            ran.snapshot == run.snapshot
            and tuple(result.command for result in ran.results) == call.commands
            and not all(result.passed for result in ran.results)
            for ran in run.tested.values()
        )

    def _candidates(self, call: TestCall) -> Iterator[Kept]:
        if kept := self._kept.get(self._key(call, call.request)):
            yield kept
        widened = call.request.but(only=(), list_only=False)
        is_narrow = widened == EVERYTHING and call.request != EVERYTHING
        whole = self._kept.get(self._key(call, EVERYTHING)) if call.snapshot == BASE and is_narrow else None
        if whole:
            yield whole.but(reports=[report and _narrowed(report, call.request) for report in whole.reports])

    def _key(self, call: TestCall, request: TestRequest) -> str:
        """By the tree's content, so that the change of one review can be the base of another."""
        if call.snapshot not in self._trees:
            snapshot = self._workspace.open(call.snapshot)
            self._trees[call.snapshot] = digest([(path, snapshot.entry(path)) for path in snapshot.paths])
        return digest(self._workspace.base.path, self._trees[call.snapshot], request, *call.commands)

    def _conditions(self, call: TestCall, shared: Conditions) -> str:
        """This runs `setup` if it has not run, since only that shows what it installs today."""
        layer = self._workspace.runner.setup_layer(self._workspace.open(call.snapshot))
        if layer and layer not in self._setups:
            self._setups[layer] = name_of_setup(layer, self._closed)
        return digest(shared.name, layer and self._setups[layer])


def _passed(ran: Kept | CommandsRan) -> bool:
    run = [Results(*each) for each in zip(ran.results, ran.reports, strict=True)]
    return all(each.result.passed and not each.flaw for each in run) and not having("failed", run)


def _narrowed(report: Report, request: TestRequest) -> Report:
    """What a run of only the requested tests would have said."""
    if not (only := set(request.only)):
        return report

    def is_requested(name: str) -> bool:
        return name in only or ("::" in name and is_requested(name.rpartition("::")[0]))

    tests = (test for test in report.tests.values() if test.file in only or is_requested(test.id))
    return Report.of(tests, report.runners, report.flaw)
