"""The one loop in which a role looks, runs and answers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from math import inf
from types import MappingProxyType
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel

from engine.causes import Cause
from engine.core import chat
from engine.core.chat import Message, Reply
from engine.core.snapshot import BASE, SnapshotId
from engine.errors import Halt
from engine.llm.replies import UnusableReply, parse, spent_on_reasoning
from engine.llm.shapes import sketch
from states.conventions import conventions
from states.prompts import opening, render
from states.tools import Run_co, Tools

R = TypeVar("R", bound=BaseModel)
T = TypeVar("T")

MOST_TOKENS = 12_000
"""For what the calls of one reply give."""

Tool = Callable[["Conversation[Any, Any]", Sequence[Any], int], str]
"""Carries out consecutive calls of its own, and says within so many tokens what they gave."""


class Role(NamedTuple, Generic[R]):
    model: chat.Role
    prompt: str
    reply: type[R]
    tools: Mapping[type, Tool] = MappingProxyType({})
    """By the type of the call."""
    access: bool = False
    """Whether its commands get the task's `access`, rather than its `probe_access`."""
    background: bool = True
    """Whether it is told of the runs that this one goes on from."""

    def opening(self, **variables: object) -> list[Message]:
        return opening(self.prompt, shape=sketch(self.reply), **variables)


class NoAnswer(Halt):
    """The model's turns are spent, or it answered every time in a form that could not be used."""


class Refused(Exception):
    """A tool did not carry out a call. The message is for the model."""


class Conversation(Generic[R, Run_co]):
    def __init__(
        self, tools: Tools[Run_co], role: Role[R], snapshot: SnapshotId = BASE, **variables: object
    ) -> None:
        self.tools, self.role = tools, role
        self.snapshot = snapshot
        """What the role's tools work on. One that writes moves it on."""
        self.shape: type[Any] = role.reply
        self.turns = 0
        self.start(**variables)

    def start(self, **variables: object) -> None:
        """From the prompt, with nothing of what was said before."""
        system, user = self.role.opening(**variables)
        text = f"{system.text}\n\n{conventions(self.tools, self.role.model)}".strip()
        if self.role.background and (earlier := self.tools.run.earlier):
            background = render("earlier", earlier=earlier, room=self.tools.room(self.role.model, 0.1, 4000))
            user = user.but(text=f"{background}\n\n{user.text}")
        self._messages = [system.but(text=text), user]

    def tell(self, *parts: str) -> None:
        self._messages.append(Message(speaker="user", text="\n\n".join(parts)))

    def use(self, calls: Sequence[object], tokens: int = MOST_TOKENS) -> Iterable[str]:
        """What the calls give, in order. They share the room."""
        room = self.tools.room(self.role.model, 0.3, tokens) // max(1, len(calls))
        for tool, group in groupby(calls, key=lambda call: self.role.tools[type(call)]):
            own = list(group)
            yield tool(self, own, room * len(own))

    def hold(self, respond: Callable[[R], T | None], turns: float = inf) -> T:
        """Go on until `respond` makes something of a reply. Until then, it must `tell` or `start`.

        A fault in a reply, or an `UnusableReply` from `respond`, goes back to the model.
        """
        wasted, complaint = 0, ""
        while self.turns < turns and wasted <= self.tools.run.task.budget.retries:
            reply = self.tools.complete(self.role.model, self._messages, self.shape)
            self.turns += 1
            self._messages.append(Message(speaker="assistant", text=reply.text or "(nothing)"))
            try:
                if (result := respond(understand(reply, self.shape))) is not None:
                    return result
                wasted = 0
            except UnusableReply as error:
                wasted, complaint = wasted + 1, str(error)
                self.tell(f"{complaint}\nNothing was done. Send the whole reply again.")
        if wasted > self.tools.run.task.budget.retries and spent_on_reasoning(reply):
            # Not `NoAnswer`, which some roles get over: every later call would end the same way.
            file = self.tools.services.settings.file
            raise Halt(Cause.REASONING_TOO_LONG, role=self.role.model, file=file, afresh=True)
        if wasted > self.tools.run.task.budget.retries and reply.withheld:
            what = f"The {self.role.model} model {reply.model} had its reply withheld ({reply.withheld})"
            raise Halt(
                Cause.PROVIDER_FILTERED, what=what, model="--model, ENGINE_MODEL or model", afresh=True
            )
        raise NoAnswer(Cause.UNUSABLE_REPLIES, role=self.role.model, complaint=complaint, afresh=True)

    def answer(self, check: Callable[[R], object] = lambda _: None) -> R:
        """The first reply that `check` lets through."""

        def respond(reply: R) -> R:
            check(reply)
            return reply

        return self.hold(respond)


def understand(reply: Reply, shape: type[R]) -> R:
    if reply.withheld:
        raise UnusableReply(f"The provider's content filter withheld your reply ({reply.withheld}).")
    if spent_on_reasoning(reply):
        raise UnusableReply("Your reasoning used up the length limit before you had answered. Think less.")
    if reply.cut_off:
        raise UnusableReply("Your reply was cut off at the length limit, so none of it was used. Say less.")
    return parse(reply.text, shape)
