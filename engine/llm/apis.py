"""OpenAI's two APIs for a reply: how each is asked, and how its answer is read."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

from engine.core.chat import Api, Profile
from engine.llm.faults import dig
from engine.llm.streams import Joined, join_chat, join_responses, text_of

Json = dict[str, Any]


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
        return Answer(text_of(content), cut_off=finish in ("length", "content_filter"))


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
        return Answer(text, cut_off=status == "incomplete")


WIRES: dict[Api, Wire] = {"chat": Chat(), "responses": Responses()}
