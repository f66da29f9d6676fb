"""OpenAI's two APIs for a reply: how each is asked, and how its answer is read."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

from engine.core.chat import Api, Profile
from engine.llm.faults import dig
from engine.llm.streams import Joined, join_chat, join_responses, text_of

Json = dict[str, Any]

FILTERED = "(withheld by the provider's content filter)"


class Answer(NamedTuple):
    """An empty answer is still an answer, and was paid for."""

    text: str
    cut_off: bool


class Wire(Protocol):
    path: str

    def body(self, messages: list[Json], profile: Profile, limit: str, format: Json | None) -> Json:
        """`limit` is the name of the output limit, where the API has more than one."""

    def read(self, data: Any) -> Answer | None:
        """None when it is a failure."""

    def join(self, events: Iterable[Any]) -> Joined: ...


class Chat:
    path = "/chat/completions"
    join = staticmethod(join_chat)

    def body(self, messages: list[Json], profile: Profile, limit: str, format: Json | None) -> Json:
        body: Json = {"messages": messages, limit: profile.output_tokens}
        if profile.reasoning_effort:
            body["reasoning_effort"] = profile.reasoning_effort
        if format:
            body["response_format"] = format
        return body

    def read(self, data: Any) -> Answer | None:
        choice = dig(data, "choices", 0)
        message, finish = dig(choice, "message"), dig(choice, "finish_reason")
        failed = dig(choice, "error") or finish in ("error", "insufficient_system_resource")
        if failed or not isinstance(message, dict):
            return None
        content = message.get("content") or message.get("refusal") or ""
        if not isinstance(content, str | list):
            return None
        reasoning = text_of(message.get("reasoning_content") or message.get("reasoning"))
        return _answer(
            text_of(content), reasoning, finish if finish in ("length", "content_filter") else None
        )


class Responses:
    path = "/responses"
    join = staticmethod(join_responses)

    def body(self, messages: list[Json], profile: Profile, limit: str, format: Json | None) -> Json:
        # Unlike a chat completion, a response is kept by the provider unless it is told not to.
        body: Json = {"input": messages, "max_output_tokens": profile.output_tokens, "store": False}
        if profile.reasoning_effort:
            body["reasoning"] = {"effort": profile.reasoning_effort}
        if format:
            body["text"] = {"format": {"type": format["type"], **format.get("json_schema", {})}}
        return body

    def read(self, data: Any) -> Answer | None:
        status, items = dig(data, "status"), dig(data, "output")
        if (
            dig(data, "error")
            or status not in ("completed", "incomplete", None)
            or not isinstance(items, list)
        ):
            return None
        said = [
            item for item in items if dig(item, "type") == "message" and dig(item, "phase") != "commentary"
        ]
        text = "\n".join(text_of(item.get("content")) for item in said)
        thoughts = [dig(item, "content", -1, "text") for item in items if dig(item, "type") == "reasoning"]
        stopped_by = (dig(data, "incomplete_details", "reason") or status) if status == "incomplete" else None
        return _answer(text, text_of(dig(thoughts, -1)), stopped_by)


def _answer(text: str, reasoning: str, stopped_by: str | None) -> Answer:
    if stopped_by:
        return Answer(text or FILTERED * (stopped_by == "content_filter"), cut_off=True)
    # Some servers file the whole reply under reasoning. JSON that the model went on to doubt is only a draft.
    is_misfiled = not text.strip() and reasoning.rstrip("` \t\r\n").endswith("}")
    return Answer(reasoning if is_misfiled else text, cut_off=False)


WIRES: dict[Api, Wire] = {"chat": Chat(), "responses": Responses()}
