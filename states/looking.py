"""Listing, searching and reading a snapshot, within a token budget. Nothing here can write."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, Literal, TypeVar

from pydantic import Field, field_validator

from engine.core.chat import Message, Role
from engine.core.frozen import Frozen
from engine.core.snapshot import SnapshotId
from engine.llm.context import clip, estimate_tokens
from engine.llm.replies import UnusableReply, sketch
from engine.workspace import Workspace
from states import excerpts
from states.prompts import fence, opening
from states.tools import Tools, exchange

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
    role: Role,
    prompt: str,
    shape: type[A],
    *,
    snapshot: SnapshotId,
    rounds: int,
    check: Callable[[A], None] = lambda _: None,
    **variables: Any,
) -> tuple[A, list[Look]]:
    """Let a role look at the snapshot for some rounds. Returns its answer, and what it looked at."""
    rounds = min(rounds, tools.run.task.budget.looks) if tools.services.workspace else 0
    generic: Any = shape
    may_look, must_answer = LookOrAnswer[generic], Answer[generic]

    def usable(reply: LookOrAnswer[A]) -> None:
        if reply.answer is not None:
            check(reply.answer)
        elif not reply.look:
            raise UnusableReply("`look` and `answer` are both empty. An empty answer never counts.")

    shown = sketch(may_look if rounds else must_answer)
    messages: list[Message] = opening(prompt, shape=shown, rounds=rounds, **variables)
    looked: list[Look] = []
    for left in reversed(range(rounds)):
        reply = tools.ask(role, messages, may_look, usable)
        if reply.answer is not None:
            return reply.answer, looked
        looked += reply.look
        seen = observe(tools.workspace, snapshot, reply.look, tools.room(role, 0.3, 12_000))
        asked = reply.model_dump_json(exclude_none=True)
        messages += exchange(asked, seen if left else f"{seen}\n\nThat was your last look. Answer now.")
    return tools.ask(role, messages, must_answer, lambda reply: check(reply.answer)).answer, looked


def observe(workspace: Workspace, snapshot: SnapshotId, looks: Sequence[Look], tokens: int) -> str:
    """What the looks show. The short answers go whole, and the long ones share the room that is left."""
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


def _see(workspace: Workspace, snapshot: SnapshotId, look: Look, tokens: int) -> str:
    match look.tool:
        case "list":
            return workspace.list_folder(snapshot, look.path)
        case "search":
            return workspace.search(snapshot, look.regex or "", look.path)
        case "read":
            return excerpts.read_within(workspace, snapshot, look.path, look.start or 1, look.end, tokens)
