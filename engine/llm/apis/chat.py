"""OpenAI's chat completions, which nearly every server offers."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from engine.core.chat import Profile
from engine.llm.apis.protocol import JoinedStream, Json, ModelAnswer, finished_answer, text_of
from engine.llm.faults import dig

# Gemini says `content_filter: RECITATION`, and some gateways pass on only Gemini's or Claude's own word.
_FILTERED = re.compile(
    r"content_filter|recitation|safety|blocklist|prohibited_content|spii|refusal|guardrail", re.IGNORECASE
)


class ChatCompletions:
    path = "/chat/completions"

    def body(self, messages: list[Json], profile: Profile, limit_name: str, format: Json | None) -> Json:
        body: Json = {"messages": messages, limit_name: profile.output_tokens}
        if profile.reasoning_effort:
            body["reasoning_effort"] = profile.reasoning_effort
        if format:
            body["response_format"] = format
        return body

    def read(self, data: Any) -> ModelAnswer | None:
        choice = dig(data, "choices", 0)
        message, finish = dig(choice, "message"), str(dig(choice, "finish_reason"))
        if _FILTERED.search(finish):
            return ModelAnswer(text_of(dig(message, "content")), withheld=finish)
        failed = dig(choice, "error") or finish in ("error", "insufficient_system_resource")
        if failed or not isinstance(message, dict):
            return None
        content = message.get("content") or message.get("refusal") or ""
        if not isinstance(content, str | list):
            return None
        if finish.lower() in ("length", "max_tokens"):
            return ModelAnswer(text_of(content), cut_off=True)
        reasoning = text_of(message.get("reasoning_content") or message.get("reasoning"))
        return finished_answer(text_of(content), reasoning)

    def join(self, events: Iterable[Any]) -> JoinedStream:
        body: Json = {}
        pieces: dict[str, list[str]] = defaultdict(list)
        choice: Json = {}
        for event in events:
            # Usage comes in the last event, or grows with each.
            body |= {name: value for name, value in event.items() if value}
            for name in ("finish_reason", "error"):
                choice[name] = choice.get(name) or dig(event, "choices", 0, name)
            for name in ("content", "refusal", "reasoning_content", "reasoning"):
                pieces[name].append(text_of(dig(event, "choices", 0, "delta", name)))
        message = {name: "".join(parts) for name, parts in pieces.items()}
        choice["error"] = choice.get("error") or body.get("error")
        body["choices"] = [{**choice, "message": message}]
        return JoinedStream(body if any(choice.values()) else None, "".join(message.values()))
