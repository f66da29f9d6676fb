"""A stream's events, put together as the body that the same call would have had without streaming."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from engine.llm.faults import dig

_ENDINGS = {f"response.{status}": status for status in ("completed", "incomplete", "failed")}


class Joined(NamedTuple):
    body: dict[str, Any] | None
    """None unless the provider said how the reply ended. A stream that merely stops says nothing."""
    generated: str
    """All that the model was seen to write, reasoning included."""


def join_chat(events: Iterable[Any]) -> Joined:
    body: dict[str, Any] = {}
    pieces: dict[str, list[str]] = defaultdict(list)
    choice: dict[str, Any] = {}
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
    return Joined(body if any(choice.values()) else None, "".join(message.values()))


def join_responses(events: Iterable[Any]) -> Joined:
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
    return Joined(body, "".join(pieces))


def text_of(content: Any) -> str:
    """Content is a string, or a list of parts of which some are not the answer."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    said = [part for part in content if dig(part, "type") in ("text", "output_text", "refusal")]
    return "".join(str(part.get("text") or part.get("refusal") or "") for part in said)
