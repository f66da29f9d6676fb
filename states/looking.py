"""Listing, searching and reading a snapshot, within a token budget. Nothing here can write."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, Literal, TypeVar

from pydantic import Field, field_validator

from engine.core.frozen import Frozen
from engine.core.snapshot import SnapshotId
from engine.llm.context import clip, estimate_tokens
from engine.llm.replies import UnusableReply
from engine.workspace import Workspace
from states import excerpts
from states.conversation import Conversation, Role, Tool
from states.prompts import fence
from states.tools import Tools

A = TypeVar("A")


class Look(Frozen):
    tool: Literal["list", "search", "read"]
    path: str = ""
    regex: str | None = None
    start: int | None = None
    end: int | None = None


class Answer(Frozen, Generic[A]):
    answer: A


class LookOrAnswer(Frozen, Generic[A]):
    look: list[Look] = Field(default_factory=list)
    answer: A | None = None

    @field_validator("answer", mode="before")
    @classmethod
    def _empty_is_none(cls, value: object) -> object:
        return value or None


def consult(
    tools: Tools,
    role: Role[Answer[A]],
    *,
    snapshot: SnapshotId,
    rounds: int,
    check: Callable[[A], object] = lambda _: None,
    **variables: Any,
) -> tuple[A, list[Look]]:
    """Let a role look at the snapshot for some rounds. Returns its answer, and what it looked at."""
    left = min(rounds, tools.run.task.budget.looks) if role.tools and tools.services.workspace else 0
    answer: Any = role.reply.model_fields["answer"].rebuild_annotation()
    shape: Any = LookOrAnswer[answer] if left else role.reply
    conversation = Conversation(tools, role._replace(reply=shape), snapshot, rounds=left, **variables)
    looked: list[Look] = []

    def respond(reply: Any) -> tuple[A, list[Look]] | None:
        nonlocal left
        if reply.answer is not None:
            check(reply.answer)
            return reply.answer, looked
        if not reply.look:
            raise UnusableReply("`look` and `answer` are both empty. An empty answer never counts.")
        looked.extend(reply.look)
        seen = list(conversation.use(reply.look))
        if not (left := left - 1):
            conversation.shape = role.reply
            seen.append("That was your last look. Answer now.")
        conversation.tell(*seen)
        return None

    return conversation.hold(respond)


def observe(conversation: Conversation[Any], looks: Sequence[Look], tokens: int) -> str:
    """What the looks show. The short answers go whole, and the long ones share the room that is left."""
    workspace, snapshot = conversation.tools.workspace, conversation.snapshot
    seen = {look: _see(workspace, snapshot, look, tokens) for look in looks}
    for index, look in enumerate(sorted(seen, key=lambda look: len(seen[look]))):
        room = max(tokens // (len(seen) - index), excerpts.SMALLEST_EXCERPT)
        if estimate_tokens(seen[look]) > room:
            # Only a read depends on the room. A search would go through the whole tree again.
            text = _see(workspace, snapshot, look, room) if look.tool == "read" else seen[look]
            seen[look] = clip(text, room)
        tokens -= estimate_tokens(seen[look])
    headings = (" ".join(filter(None, (look.tool, look.regex, look.path))) for look in seen)
    return "\n\n".join(
        f"{heading}\n{fence(text)}" for heading, text in zip(headings, seen.values(), strict=True)
    )


LOOKING: dict[type, Tool] = {Look: observe}


def _see(workspace: Workspace, snapshot: SnapshotId, look: Look, tokens: int) -> str:
    match look.tool:
        case "list":
            return workspace.list_folder(snapshot, look.path)
        case "search":
            return workspace.search(snapshot, look.regex or "", look.path)
        case "read":
            return excerpts.read_within(workspace, snapshot, look.path, look.start or 1, look.end, tokens)
