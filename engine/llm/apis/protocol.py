"""What the engine needs of an API: how to ask it, and how to read its answer."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

from engine.core.chat import Profile
from engine.llm.faults import dig

Json = dict[str, Any]


class ModelAnswer(NamedTuple):
    """What the model gave. An empty answer counts too, since it was paid for."""

    text: str
    cut_off: bool = False
    withheld: str | None = None
    """The provider's reason, if its content filter stopped the reply."""


class JoinedStream(NamedTuple):
    body: Json | None
    """The body that the call would have had without streaming. None if the stream stopped before its end."""
    generated: str
    """All that the model was seen to write, reasoning included."""


class WireFormat(Protocol):
    path: str

    def body(self, messages: list[Json], profile: Profile, limit_name: str, format: Json | None) -> Json:
        """Builds the request's body.

        `format` is in the form that chat completions use. `limit_name` matters only to chat completions,
        which have two names for the output limit.
        """

    def read(self, data: Any) -> ModelAnswer | None:
        """None if the body holds an error, or is not in this API's format."""

    def join(self, events: Iterable[Any]) -> JoinedStream: ...


def text_of(content: Any) -> str:
    """Content is either a string or a list of parts, of which some, such as reasoning, are not the answer."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    said = [part for part in content if dig(part, "type") in ("text", "output_text", "refusal")]
    return "".join(str(part.get("text") or part.get("refusal") or "") for part in said)


def finished_answer(text: str, reasoning: str) -> ModelAnswer:
    """Some servers report the whole reply as reasoning. If that ends in JSON, it is taken as the answer."""
    answered_in_reasoning = not text.strip() and reasoning.rstrip("` \t\r\n").endswith("}")
    return ModelAnswer(reasoning if answered_in_reasoning else text)
