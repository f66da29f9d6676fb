"""What a provider's failure means. The waiting and retrying are in call.py."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from engine.causes import Cause

_OVERFLOW = re.compile(
    r"context[_ ](length|size|window)|maximum context|max(imum)?[_ ]model[_ ]len|prompt is too long"
    r"|too many (input )?tokens|input (token count|length).*exceed",
    re.IGNORECASE,
)
_QUOTA = re.compile(
    r"insufficient[_ ](quota|balance|credits)|exceeded your current quota|billing_hard_limit"
    r"|credit balance|reached your specified .{0,20}usage limits|余额不足",
    re.IGNORECASE,
)
_OUTPUT = re.compile(
    r"max_(completion_|output_)?tokens.*(too large|range|at most|less than|exceed|maximum|<=)", re.IGNORECASE
)
_RESPONSES_ONLY = re.compile(
    r"only (supported|available) (in|on|via|through) (the )?(/?v1/)?responses", re.IGNORECASE
)
# Google and xAI answer a bad key with a 400, where others answer 401.
_BAD_KEY = re.compile(
    r"API_KEY_INVALID|api[ _-]?key (is )?(not valid|invalid|(has )?expired)"
    r"|(invalid|incorrect|valid) api[ _-]?key|missing (or invalid )?authorization",
    re.IGNORECASE,
)
_FILTERED = re.compile(
    r"content[_ ](filter|policy|management policy)|ResponsibleAIPolicy|usage polic|requires moderation"
    r"|data_inspection_failed|content exists risk",
    re.IGNORECASE,
)
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|not a valid model|(invalid|unknown) model|model (does )?not exist", re.IGNORECASE
)
_DELAY = re.compile(r"(?:retryDelay\W+|(?:retry|try again) in )(\d{1,12}(?:\.\d+)?)s\b", re.IGNORECASE)
_STATUSES = {
    "invalid_prompt": 400,
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "resource_exhausted": 429,
    "api_error": 500,
    "server_error": 500,
    "unavailable": 503,
    "overloaded_error": 529,
}
"""The HTTP status that each of the providers' names for an error stands for."""


@dataclass(frozen=True)
class Response:
    status: int | None
    """The HTTP status. It is None when no response came, and `text` then says why."""
    text: str
    headers: Mapping[str, str] = field(default_factory=dict)
    events: Sequence[Any] | None = None
    """What a stream held, up to where it ended or broke."""
    cause: Cause | None = None
    """Set when the exchange itself went wrong, as when a stream falls silent."""

    @cached_property
    def data(self) -> Any:
        return json_or_none(self.text)


def json_or_none(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def dig(data: Any, *path: str | int) -> Any:
    """The value at `path`, or None. A provider's JSON may have any shape at all."""
    try:
        for step in path:
            data = None if isinstance(data, str) else data[step]
    except (LookupError, TypeError):
        return None
    return data


def _error(response: Response) -> Any:
    data = response.data
    return dig(data, "error") or dig(data, "choices", 0, "error") or dig(data, 0, "error")


def _real_status(response: Response, status: int) -> int:
    """A stream or a gateway sends 200 before the model has answered, so a later error is in the body."""
    if dig(response.data, "choices", 0, "finish_reason") == "insufficient_system_resource":
        return 503  # This is how DeepSeek reports an overload.
    if status >= 300 or not (error := _error(response)):
        return status
    for label in (dig(error, name) for name in ("code", "type", "status")):
        if re.fullmatch(r"[45]\d\d", str(label)):
            return int(label)
        if str(label).lower() in _STATUSES:
            return _STATUSES[str(label).lower()]
    # A server that began a stream had accepted the request, so an error after that is its own trouble.
    return 500 if response.events is not None or "overloaded" in str(error).lower() else status


def classify(response: Response) -> Cause:
    """Why a response held no usable answer."""
    if response.cause:
        return response.cause
    if response.status is None:
        return Cause.PROVIDER_UNREACHABLE
    status = _real_status(response, response.status)
    # The body of a 200 may also hold the model's own text, which says nothing about the error.
    error = response.text if response.status >= 300 else json.dumps(_error(response), ensure_ascii=False)
    words = error[:4000]
    if status == 402 or (_QUOTA.search(words) and retry_after(response) is None):
        return Cause.PROVIDER_QUOTA
    if status == 407:
        return Cause.PROVIDER_PROXY
    if status not in (401, 429) and _FILTERED.search(words):
        return Cause.PROVIDER_FILTERED
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(words)):
        return Cause.PROVIDER_KEY
    if status == 413 or "Request too large" in words or (status != 429 and _OVERFLOW.search(words)):
        return Cause.PROVIDER_OVERFLOW
    if status == 429:
        return Cause.PROVIDER_THROTTLED
    if _RESPONSES_ONLY.search(words):
        return Cause.PROVIDER_API
    if status in (404, 405) or (status == 400 and _UNKNOWN_MODEL.search(words)):
        return Cause.PROVIDER_MISSING
    if status in (408, 409) or status >= 500:
        return Cause.PROVIDER_BUSY
    if status >= 400:
        return Cause.PROVIDER_OUTPUT if _OUTPUT.search(words) else Cause.PROVIDER_REFUSED
    return Cause.PROVIDER_MOVED if status >= 300 else Cause.PROVIDER_GARBLED


def provider_words(response: Response) -> str:
    """The provider's own explanation, as one line of text."""
    data, error = response.data, _error(response)
    found = (dig(error, "message"), error, dig(data, "message"), dig(data, "detail"))
    words = next((each for each in found if each and isinstance(each, str)), response.text[:20_000])
    if isinstance(upstream := dig(error, "metadata", "raw"), str):
        words += f": {upstream}"
    if data is None and words.lstrip().startswith("<"):
        words = re.sub(r"(?is)<(script|style)\b.*?</\1>|<[^<>]*>", " ", words)
    if location := response.headers.get("location"):
        words = f"redirected to {location}"
    return on_one_line(words)


def on_one_line(words: str) -> str:
    """Removes line breaks, and the control characters that a terminal would obey."""
    return " ".join("".join(each if each.isprintable() else " " for each in words).split())


def retry_after(response: Response) -> float | None:
    """The seconds that the provider asks us to wait."""
    from email.utils import parsedate_to_datetime

    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = response.headers.get(name, "").strip()
        if re.fullmatch(r"\d{1,12}(\.\d+)?", value):
            return float(value) * unit
        with suppress(ValueError, OverflowError):
            return max(0, parsedate_to_datetime(value).timestamp() - time.time())
    # Google gives the delay only in the body, which a gateway may quote. It rounds down, even to "0s".
    delays = [float(seconds) for seconds in _DELAY.findall(response.text[:20_000])]
    return max(1, *delays) if delays else None
