"""The executor: edits and runs commands for one unit. Its word that it is finished proves nothing."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Discriminator, Field

from engine.core.code.run import CodeRun
from engine.core.events import Built
from engine.core.frozen import Frozen
from engine.core.snapshot import Delete, Edit, Replace, SnapshotId, Write
from engine.llm.context import clip
from engine.llm.replies import UnusableReply
from engine.sensors import scope
from engine.workspace import EditRefused
from states.code.roles import briefing
from states.conversation import Conversation, NoAnswer, Refused, Role
from states.investigation import LOOKING, Look, told
from states.probe.spelling import spelled
from states.tools import Tools


class RunCommand(Frozen):
    tool: Literal["run"]
    command: str


Obstacle = spelled(
    "claim path quote level", defect_class="interface_mismatch", mark="issue", proposed_action="patch_plan"
)


class Witness(Frozen):
    requirement: str
    test: str = Field(description="its name")


Action = Annotated[Look | Replace | Write | Delete | RunCommand, Discriminator("tool")]


class Turn(Frozen):
    actions: list[Action] = Field(default_factory=list)
    finished: bool = False
    witnesses: list[Witness] = Field(default_factory=list)
    obstacle: Obstacle | None = None  # type: ignore[valid-type]


class _MeetsWriteGate(Exception):
    """A command must wait until the pending changes have been probed."""


def build(tools: Tools[CodeRun]) -> Built:
    """One attempt at the unit in hand, or what is left of one after the write gate."""
    budget = tools.run.task.budget
    conversation = Conversation(tools, EXECUTOR, scope.starting_point(tools), **briefing.variables(tools))
    conversation.turns = tools.run.work.turns
    named: dict[str, tuple[str, ...]] = {}

    def respond(turn: Turn) -> Built | None:
        # Small models fill in every key. Work that is offered as finished is for the checks to judge.
        if turn.obstacle and not (turn.finished and turn.actions):
            return Built(snapshot=tools.run.snapshot, obstacle=turn.obstacle)
        if not turn.actions and not turn.finished:
            raise UnusableReply("Your reply has no actions. Act, or set `finished`.")
        for name in {each.requirement for each in turn.witnesses}:
            named[name.strip().upper()] = tuple(
                each.test for each in turn.witnesses if each.requirement == name and each.test
            )
        seen: list[str] = []
        try:
            seen.extend(conversation.use(turn.actions))
            if turn.finished:
                return stop(finished=True)
        except Refused as refusal:
            seen.append(f"{refusal}\nAny later actions in your reply were not run.")
        except _MeetsWriteGate as command:
            return stop(
                note=f"Your changes so far were reviewed and applied. You were about to run: {command}"
            )
        if (left := budget.turns - conversation.turns) <= 3:
            seen.append(f"Replies left: {left}.")
        conversation.tell(*seen)
        return None

    def stop(*, finished: bool = False, note: str = "") -> Built:
        return Built(
            snapshot=conversation.snapshot,
            turns=conversation.turns,
            finished=finished,
            note=note,
            witnesses=named,
        )

    try:
        return conversation.hold(respond, budget.turns)
    except NoAnswer:  # The attempt is verified all the same: the checks judge it, not the executor.
        return stop(finished=True)


def _edit(conversation: Conversation[Turn, CodeRun], edits: Sequence[Edit], _room: int) -> str:
    refused = "Refused, and none of these edits was applied"
    try:
        _keep(conversation, conversation.tools.workspace.edit(conversation.snapshot, edits), refused)
    except EditRefused as refusal:
        raise Refused(f"{refused}: {refusal}") from None
    return f"Edited {', '.join(dict.fromkeys(edit.path for edit in edits))}."


def _run(conversation: Conversation[Turn, CodeRun], calls: Sequence[RunCommand], room: int) -> str:
    tools, seen = conversation.tools, list[str]()
    for command in (call.command for call in calls):
        before = conversation.snapshot
        if scope.must_wait_for_write_gate(tools, before):
            raise _MeetsWriteGate(command)
        (result,) = tools.shell("executor", before, [command], access=conversation.role.access)
        seen.append(told(result, room // len(calls)))
        if changed := tools.workspace.changed(before, result.after):
            _keep(conversation, result.after, "\n\n".join((*seen, "All that the command wrote was undone")))
            seen.append(f"It changed {clip(', '.join(changed), 200)}.")
    return "\n\n".join(seen)


def _keep(conversation: Conversation[Turn, CodeRun], snapshot: SnapshotId, otherwise: str) -> None:
    if trespasses := scope.trespasses(conversation.tools, snapshot):
        raise Refused(f"{otherwise}: {clip('; '.join(trespasses.values()), 300)}.")
    conversation.snapshot = snapshot


EXECUTOR = Role(
    "executor",
    "code/roles/executor",
    Turn,
    {**LOOKING, Replace: _edit, Write: _edit, Delete: _edit, RunCommand: _run},
    access=True,
)
