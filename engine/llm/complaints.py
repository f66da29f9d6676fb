"""pydantic's errors, worded so that a model can act on them.

A reply type gives each of its unions a `Discriminator`, so the errors are only about the member that the
model meant.
"""

from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

MAX_COMPLAINTS = 8

_WORDING = {
    "missing": "is required",
    "extra_forbidden": "is not a key of this object",
    "union_tag_not_found": "needs the key {discriminator}",
    "union_tag_invalid": "{discriminator} must be one of {expected_tags}",
}


def complaint(error: ValidationError, data: Any) -> str:
    lines = [": ".join(filter(None, (_path(detail, data), _words(detail)))) for detail in error.errors()]
    return "\n- ".join(["The reply cannot be used:", *list(dict.fromkeys(lines))[:MAX_COMPLAINTS]])


def _path(detail: ErrorDetails, data: Any) -> str:
    """The place of the error, such as `actions[0].path`, without the name of the union's member."""
    path = ""
    for position, step in enumerate(detail["loc"], start=1):
        is_missing_key = detail["type"] == "missing" and position == len(detail["loc"])
        if isinstance(data, list) and isinstance(step, int) and step < len(data):
            path, data = f"{path}[{step}]", data[step]
        elif isinstance(data, dict) and (step in data or is_missing_key):
            path, data = f"{path}.{str(step)[:60]}", data.get(step)
    return path.lstrip(".")


def _words(detail: ErrorDetails) -> str:
    if wording := _WORDING.get(detail["type"]):
        return wording.format(**detail.get("ctx", {}))
    return detail["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, ")[:1000]
