"""The tools with which a role finds things out before it answers. Nothing that they do lasts."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_
from textwrap import shorten
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import Discriminator, field_validator

from engine.core.frozen import Frozen
from engine.core.probe.ledger import TriedCommand
from engine.core.snapshot import BASE, CommandResult, SnapshotId
from engine.llm.context import before_the_cut, clip, estimate_tokens
from engine.llm.replies import UnusableReply
from engine.workspace import Workspace
from states import excerpts
from states.conversation import MOST_TOKENS, Conversation, Role, Tool
from states.prompts import fence
from states.tools import Tools

A = TypeVar("A")
C = TypeVar("C")

_WHICH = (
    "for name in .venv/bin/python venv/bin/python python python3 node npm go cargo java ruby; "
    'do if command -v "$name" >/dev/null; then echo "$name"; fi; done'
)
_HOW_TO_SEE_MORE = (
    "[The middle was cut. To see it, name a narrower `path`, or make fewer calls in one reply.]"
)


class Look(Frozen):
    tool: Literal["list", "search", "read"]
    path: str = ""
    regex: str | None = None
    start: int | None = None
    end: int | None = None


class TryCommand(Frozen):
    tool: Literal["run"]
    command: str
    on: Literal["new", "old", "both"] | None = None

    @property
    def tries(self) -> list[TriedCommand]:
        sides = {"new": [False], "old": [True], "both": [True, False]}[self.on or "new"]
        return [TriedCommand(command=self.command, on_old_code=old) for old in sides]


class Answer(Frozen, Generic[A]):
    answer: A


class LookOrAnswer(Frozen, Generic[C, A]):
    look: list[C] | None = None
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
    tokens: int = MOST_TOKENS,
    on_calls: Callable[[Sequence[object]], object] = lambda _: None,
    **variables: Any,
) -> tuple[A, list[Look]]:
    """A role's answer and what it read, after up to `rounds` of using its tools, each of up to `tokens`."""
    left = min(rounds, tools.run.task.budget.looks) if role.tools and tools.services.workspace else 0
    answer: Any = role.reply.__pydantic_generic_metadata__["args"][0]
    call: Any = Annotated[reduce(or_, role.tools or [Look]), Discriminator("tool")]
    shape: Any = LookOrAnswer[call, answer] if left else role.reply
    conversation = Conversation(tools, role._replace(reply=shape), snapshot, rounds=left, **variables)
    looked: list[Look] = []

    def respond(reply: Any) -> tuple[A, list[Look]] | None:
        nonlocal left
        if reply.answer is not None:
            check(reply.answer)
            return reply.answer, looked
        if not reply.look:
            raise UnusableReply("`look` and `answer` are both empty. An empty answer never counts.")
        looked.extend(call for call in reply.look if isinstance(call, Look))
        on_calls(reply.look)
        seen = list(conversation.use(reply.look, tokens))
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
            if look.tool != "read":
                seen[look] += f"\n{_HOW_TO_SEE_MORE}"
        tokens -= estimate_tokens(seen[look])
    headings = (" ".join(filter(None, (look.tool, look.regex, look.path))) for look in seen)
    return "\n\n".join(
        f"{heading}\n{fence(text)}" for heading, text in zip(headings, seen.values(), strict=True)
    )


def try_commands(conversation: Conversation[Any], calls: Sequence[TryCommand], tokens: int) -> str:
    """Each on a copy of its own, which is thrown away."""
    tries = [each for call in calls for each in call.tries]
    return outcomes(conversation.tools, conversation.role.model, conversation.snapshot, tries, tokens)


def outcomes(
    tools: Tools, role: str, snapshot: SnapshotId, tries: Sequence[TriedCommand], tokens: int
) -> str:
    """What the commands give. One that the run has tried before is not run again."""
    seen = []
    for each in tries:
        result = tools.reproduce(role, BASE if each.on_old_code else snapshot, each.command)
        room, where = tokens // len(tries), " (on the old code)" * each.on_old_code
        seen.append(told(result, room, where) + _how_to_read_on(result.output, _shown_output(result, room)))
    return "\n\n".join(seen)


def told(result: CommandResult, tokens: int, where: str = "") -> str:
    ending = "timed out" if result.timed_out else f"exit {result.exit_code}"
    output = _shown_output(result, tokens)
    return f"$ {shorten(result.command, 80, placeholder=' …')}{where}\n{ending}\n{fence(output)}"


def _shown_output(result: CommandResult, tokens: int) -> str:
    return clip(result.output, max(200, min(tokens, 2500)))


def _how_to_read_on(output: str, shown: str) -> str:
    """Names a piece that fits, so that the model does not spend a round on output that is cut again."""
    if shown == output:
        return ""
    head = before_the_cut(shown)
    start, size = (len(text.encode(errors="replace")) for text in (head, shown))
    line = head.count("\n") + 1
    return (
        f"\n[The output was cut at line {line}. To read on from there, run "
        f"`(COMMAND) 2>&1 | tail -c +{start + 1} | head -c {size * 3 // 4}`, or filter it with `grep`.]"
    )


def programs(tools: Tools) -> str:
    """What a command can call, so that no role has to guess the interpreter."""
    # A rerun is not looked for among the results of earlier runs, which would take longer than the command.
    (found,) = tools.test("programs", BASE, [_WHICH], rerun=1, access=False)
    return ", ".join(found.result.output.split()) if found.result.passed else ""


LOOKING: dict[type, Tool] = {Look: observe}
INVESTIGATING: dict[type, Tool] = {**LOOKING, TryCommand: try_commands}


def _see(workspace: Workspace, snapshot: SnapshotId, look: Look, tokens: int) -> str:
    match look.tool:
        case "list":
            return workspace.list_folder(snapshot, look.path)
        case "search":
            return workspace.search(snapshot, look.regex or "", look.path)
        case "read":
            return excerpts.read_within(workspace, snapshot, look.path, look.start or 1, look.end, tokens)
