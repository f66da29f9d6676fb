"""Events as stored JSON. A long string moves to a blob, and `$blobs` says where it goes back."""

import json
import zlib
from collections.abc import Sequence
from functools import cache
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import from_json

from engine.core.events import Event
from engine.core.ports import Blobs
from engine.errors import EngineError
from engine.store.blobs import RunBlobs
from engine.store.upgrades import upgrade

LONG = 2048
"""Characters. Below this, a blob's own keys would cost more than sharing saves."""

_MOVED = "$blobs"
_Path = tuple[str | int, ...]


class UnreadableEvent(EngineError):
    """A stored event that this version does not know."""


def encode(event: Event, blobs: Blobs) -> bytes:
    try:
        text = event.__pydantic_serializer__.to_json(event)
        if len(text) < LONG:
            return text
    except ValueError:
        pass  # A lone surrogate, as in a file name that is not UTF-8. A blob can hold it.
    moved: list[tuple[_Path, str]] = []

    def thin(value: Any, path: _Path) -> Any:
        if isinstance(value, dict):
            return {key: thin(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [thin(item, (*path, index)) for index, item in enumerate(value)]
        if isinstance(value, str) and (len(value) >= LONG or not _is_unicode(value)):
            moved.append((path, blobs.put(value.encode(errors="surrogatepass"))))
            return ""
        return value

    data = thin(event.model_dump(mode="json"), ())
    if moved:
        data[_MOVED] = moved
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode()


def decode(run_id: str, stored: Sequence[bytes], blobs: RunBlobs) -> list[Event]:
    try:
        documents = [from_json(text) for text in stored]
        moved = [(data, path, name) for data in documents for path, name in data.pop(_MOVED, ())]
        texts = blobs.get_many([name for _, _, name in moved])
        for (holder, path, _), text in zip(moved, texts, strict=True):
            for step in path[:-1]:
                holder = holder[step]
            holder[path[-1]] = text.decode(errors="surrogatepass")
        upgrade(documents)
        return [_models()[data["type"]].model_validate(data) for data in documents]
    except (ValueError, LookupError, TypeError, AttributeError, zlib.error) as error:
        raise UnreadableEvent(
            f"Run {run_id} has an event that this version cannot read. "
            "A newer Probe Engine wrote it, or it is damaged. Upgrade Probe Engine."
        ) from error


def build_validators() -> None:
    for model in _models().values():
        model.model_rebuild()


def _is_unicode(text: str) -> bool:
    return text.isascii() or text.encode(errors="replace").decode() == text


@cache
def _models() -> dict[str, Any]:
    # Not one adapter for the union: a validator is built only for the events that a command meets.
    members: tuple[type[BaseModel], ...] = get_args(get_args(Event)[0])
    return {model.model_fields["type"].default: model for model in members}
