"""OpenAI's Responses API."""

from collections.abc import Iterable
from typing import Any

from engine.core.chat import Profile
from engine.llm.apis.protocol import JoinedStream, Json, ModelAnswer, finished_answer, text_of
from engine.llm.faults import dig

_ENDINGS = {f"response.{status}": status for status in ("completed", "incomplete", "failed")}


class Responses:
    path = "/responses"

    def body(self, messages: list[Json], profile: Profile, limit_name: str, format: Json | None) -> Json:
        # Unlike a chat completion, a response is kept by the provider unless it is told not to.
        body: Json = {"input": messages, "max_output_tokens": profile.output_tokens, "store": False}
        if profile.reasoning_effort:
            body["reasoning"] = {"effort": profile.reasoning_effort}
        if format:
            body["text"] = {"format": {"type": format["type"], **format.get("json_schema", {})}}
        return body

    def read(self, data: Any) -> ModelAnswer | None:
        status, items = dig(data, "status"), dig(data, "output")
        failed = dig(data, "error") or status not in ("completed", "incomplete", None)
        if failed or not isinstance(items, list):
            return None
        said = [
            item for item in items if dig(item, "type") == "message" and dig(item, "phase") != "commentary"
        ]
        text = "\n".join(text_of(item.get("content")) for item in said)
        if dig(data, "incomplete_details", "reason") == "content_filter":
            return ModelAnswer(text, withheld="content_filter")
        if status == "incomplete":
            return ModelAnswer(text, cut_off=True)
        thoughts = [dig(item, "content", -1, "text") for item in items if dig(item, "type") == "reasoning"]
        return finished_answer(text, text_of(dig(thoughts, -1)))

    def join(self, events: Iterable[Any]) -> JoinedStream:
        body, items, pieces = None, [], []
        for event in events:
            kind, response = str(event.get("type")), event.get("response")
            pieces.append(text_of(event.get("delta")))
            if kind == "response.output_item.done":
                items.append(event.get("item"))
            elif kind == "error" or event.get("error"):
                body = {"error": event.get("error") or event}
                break
            elif kind in _ENDINGS and isinstance(response, dict):
                # Some gateways do not repeat the output at the end.
                body = {"status": _ENDINGS[kind], **response, "output": response.get("output") or items}
        return JoinedStream(body, "".join(pieces))
