"""The executor: edits and runs commands for one unit. Its word that it is finished proves nothing."""

from itertools import groupby
from textwrap import shorten
from typing import Literal

from pydantic import Field

from engine.core.chat import Message
from engine.core.events import Built
from engine.core.frozen import Frozen
from engine.core.probe.ledger import Claim, Evidence, Level
from engine.core.snapshot import Delete, Edit, Replace, SnapshotId, Write
from engine.llm.context import clip
from engine.llm.replies import UnusableReply, sketch
from engine.workspace import EditRefused
from states.code import guards
from states.code.roles import briefing
from states.looking import Look, observe
from states.prompts import fence, opening
from states.tools import Tools, exchange, understand


class RunCommand(Frozen):
    tool: Literal["run"]
    command: str


class Obstacle(Frozen):
    claim: str
    path: str
    quote: str
    level: Level = Field(description="plan if the whole approach is wrong")

    def as_claim(self) -> Claim:
        return Claim(
            defect_class="interface_mismatch",
            claim=self.claim,
            evidence=Evidence(path=self.path, quote=self.quote),
            mark="issue",
            level=self.level,
            proposed_action="patch_plan",
        )


class Turn(Frozen):
    actions: list[Look | Replace | Write | Delete | RunCommand] = Field(default_factory=list)
    finished: bool = False
    obstacle: Obstacle | None = None


class _Refused(Exception):
    """An action was not carried out, and neither are those after it."""


class _MeetsWriteGate(Exception):
    """A command must wait until the pending changes have been probed."""


def build(tools: Tools) -> Built:
    """One attempt at the unit in hand, or what is left of one after the write gate."""
    return _Attempt(tools).run()


class _Attempt:
    def __init__(self, tools: Tools) -> None:
        self.tools = tools
        self.snapshot = tools.run.snapshot
        self.turns = tools.run.work.turns

    def run(self) -> Built:
        budget = self.tools.run.task.budget
        messages: list[Message] = opening(
            "code/roles/executor", shape=sketch(Turn), **briefing.variables(self.tools)
        )
        wasted = 0
        while self.turns < budget.turns and wasted <= budget.retries:
            reply = self.tools.complete("executor", messages, Turn)
            self.turns += 1
            seen: list[str] = []
            try:
                turn = understand(reply, Turn)
                # Small models fill in every key. Work that is offered as finished is for the checks to judge.
                if turn.obstacle and not (turn.finished and turn.actions):
                    return Built(snapshot=self.tools.run.snapshot, obstacle=turn.obstacle.as_claim())
                self._act(turn, seen)
                if turn.finished:
                    break
                wasted = 0
            except UnusableReply as complaint:
                wasted += 1
                seen.append(f"{complaint}\nNothing was done.")
            except _Refused as refusal:
                seen.append(f"{refusal}\nAny later actions in your reply were not run.")
            except _MeetsWriteGate as command:
                note = f"Your changes so far were reviewed and applied. You were about to run: {command}"
                return Built(snapshot=self.snapshot, turns=self.turns, note=note)
            if (left := budget.turns - self.turns) <= 3:
                seen.append(f"Replies left: {left}.")
            messages += exchange(reply.text, "\n\n".join(seen))
        # An attempt that runs out of turns is verified too: the checks judge it, not the executor.
        return Built(snapshot=self.snapshot, turns=self.turns, finished=True)

    def _act(self, turn: Turn, seen: list[str]) -> None:
        if not turn.actions and not turn.finished:
            raise UnusableReply("Your reply has no actions. Act, or set `finished`.")
        room = self.tools.room("executor", 0.3, 12_000) // max(1, len(turn.actions))
        for _, group in groupby(turn.actions, key=lambda action: isinstance(action, Edit)):
            actions = list(group)
            if edits := [action for action in actions if isinstance(action, Edit)]:
                seen.append(self._edit(edits))
            for action in actions:
                if isinstance(action, Look):
                    seen.append(observe(self.tools.workspace, self.snapshot, [action], room))
                elif isinstance(action, RunCommand):
                    self._run(action.command, min(room, 2500), seen)

    def _edit(self, edits: list[Edit]) -> str:
        try:
            edited = self.tools.workspace.edit(self.snapshot, edits)
        except EditRefused as refusal:
            raise _Refused(f"Refused, and none of these edits was applied: {refusal}") from None
        self._keep(edited, "Refused, and none of these edits was applied")
        return f"Edited {', '.join(dict.fromkeys(edit.path for edit in edits))}."

    def _run(self, command: str, room: int, seen: list[str]) -> None:
        if guards.must_wait_for_write_gate(self.tools, self.snapshot):
            raise _MeetsWriteGate(command)
        (result,) = self.tools.shell("executor", self.snapshot, [command])
        ending = "timed out" if result.timed_out else f"exit {result.exit_code}"
        label = shorten(command, 80, placeholder=" …")
        seen.append(f"$ {label}\n{ending}\n{fence(clip(result.output, max(room, 200)))}")
        if changed := self.tools.workspace.changed(self.snapshot, result.after):
            self._keep(result.after, "All that the command wrote was undone")
            seen.append(f"It changed {clip(', '.join(changed), 200)}.")

    def _keep(self, snapshot: SnapshotId, otherwise: str) -> None:
        if trespasses := guards.trespasses(self.tools, snapshot):
            raise _Refused(f"{otherwise}: {clip('; '.join(trespasses), 300)}.")
        self.snapshot = snapshot
