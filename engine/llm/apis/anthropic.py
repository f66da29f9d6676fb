"""Anthropic's Messages API."""

from collections.abc import Iterable
from typing import Any

from engine.core.chat import Profile
from engine.llm.apis.protocol import JoinedStream, Json, ModelAnswer, text_of
from engine.llm.faults import dig


class Messages:
    path = "/messages"

    def body(self, messages: list[Json], profile: Profile, limit_name: str, format: Json | None) -> Json:
        system = [_block(each) for each in messages if each["role"] == "system"]
        turns = [{**each, "content": [_block(each)]} for each in messages if each["role"] != "system"]
        # The provider caches the prompt up to each mark. Every call of a role starts with the same system
        # prompt, and the next turn of a conversation starts with the whole of this one.
        for block in (*system[-1:], turns[-1]["content"][0]):
            block["cache_control"] = {"type": "ephemeral"}
        output: Json = {}
        if format and format["type"] == "json_schema":
            output["format"] = {"type": "json_schema", "schema": format["json_schema"]["schema"]}
        if profile.reasoning_effort not in (None, "none"):
            output["effort"] = profile.reasoning_effort
        thinking = {"type": "disabled"} if profile.reasoning_effort == "none" else None
        optional = {"system": system, "output_config": output, "thinking": thinking}
        given = {name: value for name, value in optional.items() if value}
        return {"messages": turns, "max_tokens": profile.output_tokens, **given}

    def read(self, data: Any) -> ModelAnswer | None:
        content, stop = dig(data, "content"), dig(data, "stop_reason")
        if dig(data, "error") or not isinstance(content, list):
            return None
        if stop == "refusal":
            category = dig(data, "stop_details", "category")
            return ModelAnswer(text_of(content), withheld=f"refusal: {category}" if category else "refusal")
        return ModelAnswer(text_of(content), cut_off=stop in ("max_tokens", "model_context_window_exceeded"))

    def join(self, events: Iterable[Any]) -> JoinedStream:
        body: Json = {}
        usage: Json = {}
        text, thinking = [], []
        for event in events:
            if event.get("error"):
                body["error"] = event["error"]
                break
            if event.get("type") == "message_start":
                body |= _given(event.get("message"))
                usage |= _given(body.get("usage"))
            elif event.get("type") == "message_delta":
                body |= _given(event.get("delta"))
                usage |= _given(event.get("usage"))
            else:
                piece = event.get("delta") or event.get("content_block")
                text.append(text_of(dig(piece, "text")))
                thinking.append(text_of(dig(piece, "thinking")))
        body |= {"content": [{"type": "text", "text": "".join(text)}], "usage": usage}
        has_ended = "stop_reason" in body or "error" in body
        return JoinedStream(body if has_ended else None, "".join(thinking + text))


def _block(message: Json) -> Json:
    # The API refuses a block that holds only white space.
    return {"type": "text", "text": message["content"] if message["content"].strip() else "(nothing)"}


def _given(fields: Any) -> Json:
    """The fields that have a value. An event sends null for each field that has not changed."""
    fields = fields if isinstance(fields, dict) else {}
    return {name: value for name, value in fields.items() if value is not None}
