"""Everything that the terminal, the reports and the pages show of one run. Each part is read on demand."""

import time
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from engine.core.code.diffs import FileDiff
from engine.core.code.verification import Verification
from engine.core.events import Baselined, Decided, Ended, LedgerRecorded, Moved, Resumed, Submitted, Verified
from engine.core.fold import fold, start
from engine.core.kinds import KINDS
from engine.core.machine import BLOCKED, Edge, Trigger
from engine.core.probe.claim import CHECKS_PATH, PLAN_PATH, TASK_PATH
from engine.core.probe.ledger import Action, Finding, Ledger, Status
from engine.core.probe.quotes import find_quote
from engine.core.run import Run
from engine.core.snapshot import BASE, CommandResult
from engine.core.tested import TestedRun
from engine.errors import EngineError, Halt, InputError
from engine.present import advice, words
from engine.present.excerpt import Excerpt, SourceLine, around
from engine.present.text import NextStep
from engine.research.report import report_text
from engine.review.dismissals import with_present_dismissals
from engine.review.outcome import Review, review_of
from engine.stored_runs import StoredRuns

if TYPE_CHECKING:
    from engine.store.log import LogEntry
    from engine.workspace import Workspace

T = TypeVar("T")

NO_FILES = "The repository as it was submitted is not on this machine, so its files cannot be shown."

_NOT_FILES = {CHECKS_PATH: "the checks", TASK_PATH: "the task"}
_CLOSED_BY: dict[Action | None, str] = {
    Action.ASK_USER: "answered by you",
    Action.DROP_PENDING: "the changes were sent back",
    Action.REPAIR: "repaired",
}


class RunInfo:
    def __init__(self, client: StoredRuns, run: Run, entries: list["LogEntry"]) -> None:
        self.client, self.entries = client, entries
        self.run = run if run.live else with_present_dismissals(run, client.settings.home)
        self._texts: dict[tuple[str, str], str | None] = {}
        self._has_files = run.base is not None

    @classmethod
    def of(cls, client: StoredRuns, name: str) -> "RunInfo":
        entries = client.store.entries(client.store.resolve(name))
        if not entries or not isinstance(submitted := entries[0].event, Submitted):
            raise InputError(f"There is no run {name!r}. `engine list` shows them all.")
        return cls(client, fold(start(submitted), (entry.event for entry in entries[1:])), entries)

    @property
    def scripted(self) -> bool:
        return self.run.scripted or self.run.options.replay is not None

    @property
    def seconds(self) -> float:
        """The time on the clock, less the time spent waiting for the user.

        It stops while there is no worker.
        """
        moving = self.run.live and not self.no_worker_message
        ends = [entry.at for entry in self.entries[1:]] + [time.time()] * moving
        return sum(
            end - entry.at
            for entry, end in zip(self.entries, ends, strict=False)
            if not (isinstance(entry.event, Moved) and entry.event.target is BLOCKED)
        )

    @cached_property
    def no_worker_message(self) -> str | None:
        """If an unfinished run has no worker, a message that says how to get one."""
        if not self.run.live or self.client.store.served(self.run.id):
            return None
        if self.has_shared_workers:
            return (
                "No worker is connected to this Redis. The run waits until you start one with `engine "
                "worker`."
            )
        return f"The run has no workers left. `engine resume {self.run.id}` starts new ones."

    @property
    def has_shared_workers(self) -> bool:
        """Whether the workers come from `engine worker`, so that `engine resume` cannot start them."""
        return bool(self.client.settings.redis_url)

    @property
    def steerable(self) -> bool:
        return self.run.live and bool(KINDS[self.run.task.kind].table.steerable)

    @property
    def next_steps(self) -> list[NextStep]:
        return advice.next_steps(self.run, served=not self.no_worker_message, shared=self.has_shared_workers)

    @property
    def path(self) -> Counter[Edge]:
        moves = (entry.event for entry in self.entries if isinstance(entry.event, Moved))
        return Counter(Edge(move.source, move.trigger, move.target) for move in moves)

    @property
    def detail(self) -> str:
        """The traceback of a failed run."""
        return "".join(entry.event.detail for entry in self.entries if isinstance(entry.event, Ended))

    @property
    def baseline(self) -> tuple[CommandResult, ...]:
        """What the present checks gave before any change, if they were run then."""
        for event in (entry.event for entry in reversed(self.entries)):
            if isinstance(event, Baselined):
                return event.results
            if isinstance(event, Resumed) and event.checks:
                break
        return ()

    @property
    def verification(self) -> Verification | None:
        return self.run.verification if isinstance(self.run, TestedRun) else None

    @property
    def verifications(self) -> list[Verification]:
        return [entry.event.verification for entry in self.entries if isinstance(entry.event, Verified)]

    @property
    def open_issues(self) -> list[Finding]:
        """The open issues, except one that only says that another's reproduction still fails."""
        findings = [issue.finding for issue in self.run.issues]
        reproductions = {finding.evidence.command for finding in findings if finding.action is Action.REPAIR}
        return [f for f in findings if f.basis != "detector" or f.evidence.command not in reproductions]

    @property
    def failing(self) -> list[CommandResult]:
        """The checks that stand in the way, except those that an open issue already shows."""
        shown = {issue.finding.result.command for issue in self.run.issues if issue.finding.result}
        failed = self.run.failed if isinstance(self.run, TestedRun) else None
        return [result for result in failed.failures if result.command not in shown] if failed else []

    @cached_property
    def untested(self) -> dict[str, str]:
        """The changed lines that no test notices, each under its `path:line`."""
        places = {(each.path, each.line) for each in self.run.proof.untested} if self.run.proof else set()
        lines = ((file.path, line) for file in self.files for line in file.lines)
        return {f"{path}:{line.new}": line.text for path, line in lines if (path, line.new) in places}

    @cached_property
    def shown_entries(self) -> list["LogEntry"]:
        """The log as it is shown. A probe that passed only because of a dismissal says so."""
        shown, set_aside = [], ""
        for entry in self.entries:
            match entry.event:
                case LedgerRecorded(ledger=ledger):
                    set_aside = ", ".join(f.id for f in ledger.findings if f.id in self.run.dismissed)
                case Decided(decision=Trigger.PASS) as decided if set_aside:
                    shown.append(entry._replace(event=decided.but(reason=f"You dismissed {set_aside}.")))
                    continue
            shown.append(entry)
        return shown

    @property
    def probes(self) -> list[tuple[Ledger, Decided | None]]:
        """Each ledger, with the last decision that was made on it."""
        probes: list[tuple[Ledger, Decided | None]] = []
        for event in (entry.event for entry in self.shown_entries):
            if isinstance(event, LedgerRecorded):
                probes.append((event.ledger, None))
            elif isinstance(event, Decided):
                probes[-1] = probes[-1][0], event
        return probes

    @property
    def dismissible(self) -> list[str]:
        return advice.dismissible(self.run)

    @property
    def refused_paths(self) -> list[str]:
        return advice.refused_paths(self.run)

    @cached_property
    def dismissed(self) -> dict[str, Finding]:
        """The findings that the user has dismissed, by id."""
        claims = (finding for finding in self.run.findings if finding.mark != "pass")
        return {finding.id: finding for finding in claims if self.run.is_dismissed(finding)}

    @property
    def issues(self) -> list[Finding]:
        """All confirmed issues, whether they are open or closed."""
        return [finding for finding in self.run.findings if finding.status is Status.ISSUE]

    def outcome_of(self, issue: Finding) -> str:
        if any(issue.id == still.finding.id for still in self.run.issues):
            return "open"
        if issue.id in self.run.dismissed:
            return "dismissed by you"
        if answers := [f"v{plan.plan_version}" for plan in self.run.plans if issue.id in plan.caused_by]:
            return f"led to plan {', '.join(answers)}"
        if self._ledger(issue).pointer.plan_version in self.run.rejected:
            return "rolled back"
        return _CLOSED_BY.get(issue.action, "closed")

    @cached_property
    def diff(self) -> list[FileDiff] | None:
        """The run's changes, or None if this machine does not have the repository as it was submitted."""
        if self.run.snapshot == BASE:
            return []
        return self._from_files(lambda workspace: workspace.file_diffs(BASE, self.run.snapshot))

    @cached_property
    def files(self) -> list[FileDiff]:
        return self.diff or []

    @cached_property
    def report(self) -> str | None:
        """A research run's own report, in Markdown, with what its memory has corrected since."""
        if (draft := report_text(self.run)) is None or self.run.status != "done":
            return draft
        from engine.research.staleness import corrected_since

        return report_text(self.run, corrected_since(self.client.store.redis, self.run))

    @cached_property
    def review(self) -> Review | None:
        return review_of(self.run)

    @property
    def cost_and_time(self) -> str:
        cost = "no model" if self.run.options.no_model else words.cost(self.run.total_usage)
        return ". ".join(filter(None, (f"{cost}, {words.duration(self.seconds)}", self.reused)))

    @property
    def reused(self) -> str:
        if not (reused := self.run.reused).test_runs:
            return ""
        runs, seconds = words.count(reused.test_runs, "earlier test run"), words.duration(reused.seconds)
        return f"Reused {runs}, which had taken {seconds} (--fresh reuses none)"

    def excerpt(self, finding: Finding) -> Excerpt | None:
        """The finding's quote among the lines around it, as they stood when the probe looked."""
        path, quote = finding.evidence.path, finding.evidence.quote
        if not path or not quote:
            return None
        ledger = self._ledger(finding)
        names = {PLAN_PATH: f"plan v{ledger.pointer.plan_version}", **_NOT_FILES}
        text, is_file = self._text(ledger, path), path not in names
        if text is not None and (first := find_quote(quote, text)):
            return Excerpt(names.get(path, f"{path}:{first}"), around(quote, text, first))
        lines = tuple(SourceLine(None, line, True) for line in quote.strip("\n").split("\n"))
        if is_file and self.run.base and not self._has_files:
            return Excerpt(path, lines, NO_FILES)
        return Excerpt(names.get(path, path), lines, "" if text is None else "The quote is not there.")

    def _ledger(self, finding: Finding) -> Ledger:
        return next(ledger for ledger in self.run.ledgers if finding in ledger.findings)

    def _text(self, ledger: Ledger, path: str) -> str | None:
        version, snapshot = ledger.pointer.plan_version, ledger.pointer.snapshot
        if path == PLAN_PATH:
            return self.run.plans[version - 1].as_text() if version else None
        if path not in _NOT_FILES and (snapshot, path) not in self._texts:
            self._texts[snapshot, path] = self._from_files(lambda workspace: workspace.text(snapshot, path))
        return self._texts.get((snapshot, path))

    @cached_property
    def _workspace(self) -> "Workspace":
        return self.client.workspace(self.run)

    def _from_files(self, read: Callable[["Workspace"], T]) -> T | None:
        if self._has_files:
            try:
                return read(self._workspace)
            except (Halt, EngineError, OSError):
                self._has_files = False  # Rebuilding the base may be slow, so it is tried only once.
        return None
