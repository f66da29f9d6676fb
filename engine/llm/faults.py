"""What a provider's failure means. Pure: the client does the waiting and retrying."""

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
    r"|credit balance|余额不足",
    re.IGNORECASE,
)
_OUTPUT = re.compile(
    r"max_(completion_|output_)?tokens.*(too large|range|at most|less than|exceed|maximum|<=)", re.IGNORECASE
)
_RESPONSES_ONLY = re.compile(
    r"only (supported|available) (in|on|via|through) (the )?(/?v1/)?responses", re.IGNORECASE
)
_DELAY = re.compile(r"(?:retryDelay\W+|(?:retry|try again) in )(\d{1,12}(?:\.\d+)?)s\b", re.IGNORECASE)
_STATUSES = {"rate_limit_exceeded": 429, "server_error": 500, "invalid_prompt": 400}


@dataclass(frozen=True)
class Response:
    status: int | None
    """None when no response came, and `text` says why."""
    text: str
    headers: Mapping[str, str] = field(default_factory=dict)
    events: Sequence[Any] | None = None
    """What a stream held, up to where it ended or broke."""
    fault: Cause | None = None
    """Where the exchange itself shows what went wrong."""

    @cached_property
    def data(self) -> Any:
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError):
            return None


def dig(data: Any, *path: str | int) -> Any:
    """The value at `path`, or None. Nothing about a provider's JSON can be taken for granted."""
    try:
        for step in path:
            data = None if isinstance(data, str) else data[step]
    except (LookupError, TypeError):
        return None
    return data


def _error(response: Response) -> Any:
    data = response.data
    return dig(data, "error") or dig(data, "choices", 0, "error") or dig(data, 0, "error")


def classify(response: Response) -> Cause:
    """Sort a response that held no usable answer."""
    status = response.status
    if response.fault:
        return response.fault
    if status is None:
        return Cause.PROVIDER_UNREACHABLE
    if status < 300:
        # Gateways commit to 200 before the model has answered, and put the real status in the body.
        code = dig(_error(response), "code")
        status = code if isinstance(code, int) and 400 <= code < 600 else _STATUSES.get(str(code), status)
    words = response.text[:4000] if status >= 300 else json.dumps(_error(response), ensure_ascii=False)[:4000]
    if status == 402 or (_QUOTA.search(words) and retry_after(response) is None):
        return Cause.PROVIDER_QUOTA
    if status == 407:
        return Cause.PROVIDER_PROXY
    if status in (401, 403):
        return Cause.PROVIDER_KEY
    if status == 413 or "Request too large" in words or (status != 429 and _OVERFLOW.search(words)):
        return Cause.PROVIDER_OVERFLOW
    if status == 429:
        return Cause.PROVIDER_THROTTLED
    if _RESPONSES_ONLY.search(words):
        return Cause.PROVIDER_API
    if status in (404, 405):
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
    # Google says it only in the body, which gateways may quote. It rounds down, even to "0s".
    delays = [float(seconds) for seconds in _DELAY.findall(response.text[:20_000])]
    return max(1, *delays) if delays else None
