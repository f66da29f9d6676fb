"""Scripted replies: a JSON Lines file that stands in for the model, and the recording that writes one."""

import json
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from pydantic import Field, ValidationError, field_validator

from engine.causes import Cause
from engine.core.chat import Price, Profile, Reply, Request, Role, Usage
from engine.core.events import Event, ModelReplied
from engine.core.frozen import Frozen
from engine.core.ports import Blobs
from engine.errors import Halt, InputError
from engine.files.text import read_text
from engine.llm.context import estimate_tokens, prompt_tokens
from engine.llm.replies import DECODER
from engine.settings import Settings

MAX_BYTES = 64 * 2**20
SCRIPTED = Profile(
    model="scripted", context_tokens=128_000, output_tokens=16_384, price=Price(input=0, output=0)
)


class ScriptLine(Frozen):
    role: Role
    reply: str
    cut_off: bool = False
    withheld: str | None = None
    prompt_tokens: int | None = Field(default=None, ge=0)
    completion_tokens: int | None = Field(default=None, ge=0)
    """A recording keeps both counts, so that a replay reaches the token budget at the same point."""

    @field_validator("reply", mode="before")
    @classmethod
    def _as_text(cls, reply: Any) -> str:
        if not isinstance(reply, str | dict):
            raise ValueError("must be a string or a JSON object")
        text = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
        return text.encode(errors="replace").decode()


class ReplayModel:
    def __init__(self, settings: Settings, blobs: Blobs, script: str) -> None:
        self._settings = settings
        self._blobs = blobs
        self._script = script

    @cached_property
    def _lines(self) -> dict[Role, list[ScriptLine]]:
        by_role = defaultdict(list)
        for line in _parse(self._blobs.get(self._script).decode(), "the script"):
            by_role[line.role].append(line)
        return by_role

    def profile(self, role: Role) -> Profile | None:
        # A script with replies for the verifier uses them, even if this user has switched the verifier off.
        return None if self._settings.switched_off(role) and not self._lines[role] else SCRIPTED

    def complete(self, request: Request) -> Reply:
        lines = self._lines[request.role]
        if request.ordinal >= len(lines):
            raise Halt(Cause.SCRIPT_ENDED, role=request.role, needed=request.ordinal + 1, held=len(lines))
        line = lines[request.ordinal]
        prompt, completion = line.prompt_tokens, line.completion_tokens
        usage = Usage(
            calls=1,
            prompt_tokens=prompt_tokens(request.messages) if prompt is None else prompt,
            completion_tokens=estimate_tokens(line.reply) if completion is None else completion,
        )
        return Reply(
            text=line.reply,
            model=SCRIPTED.model,
            usage=usage,
            cut_off=line.cut_off,
            withheld=line.withheld,
            scripted=True,
        )


def read_script(path: Path) -> bytes:
    """The file's replies, checked, in one fixed form however the file was saved."""
    lines = _parse(read_text(path, MAX_BYTES), str(path))
    if not lines:
        raise InputError(f'{path}: there are no replies. Each line is {{"role": "planner", "reply": ...}}.')
    return _dump(lines).encode()


def recording(events: Iterable[Event]) -> str:
    return _dump(
        ScriptLine(
            role=event.role,
            reply=event.reply.text,
            cut_off=event.reply.cut_off,
            withheld=event.reply.withheld,
            prompt_tokens=event.reply.usage.prompt_tokens,
            completion_tokens=event.reply.usage.completion_tokens,
        )
        for event in events
        if isinstance(event, ModelReplied)
    )


def _dump(lines: Iterable[ScriptLine]) -> str:
    return "".join(line.model_dump_json(exclude_defaults=True) + "\n" for line in lines)


def _parse(text: str, name: str) -> list[ScriptLine]:
    """Reads value after value, so a reply that an editor has spread over several lines is fine too."""
    lines = []
    position = 0
    while position < len(text):
        if text[position].isspace() or text[position] == "\ufeff":
            position += 1
            continue
        try:
            value, end = DECODER.raw_decode(text, position)
            lines += [_line(each) for each in (value if isinstance(value, list) else [value])]
        except (ValueError, RecursionError) as error:
            number = text.count("\n", 0, position) + 1
            raise InputError(f"{name}:{number}: {_why_unreadable(error, number)}.") from None
        position = end
    return lines


def _line(value: Any) -> ScriptLine:
    if not isinstance(value, dict):
        raise ValueError('expected an object such as {"role": "planner", "reply": ...}')
    for key in value:
        if key not in ScriptLine.model_fields:
            raise ValueError(f"unknown key {key[:40]!r}; {_choices(key, ScriptLine.model_fields)}")
    if "role" in value and value["role"] not in get_args(Role):
        role = str(value["role"])[:40]
        raise ValueError(f"unknown role {role!r}; {_choices(role, get_args(Role))}")
    return ScriptLine.model_validate(value)


def _choices(word: str, valid: Iterable[str]) -> str:
    return "use " + " or ".join(get_close_matches(word[:40].lower(), list(valid), n=1) or valid)


def _why_unreadable(error: Exception, line: int) -> str:
    if isinstance(error, json.JSONDecodeError):
        if error.doc.startswith(("```", "#", "//"), error.pos):
            return "JSON has no comments or Markdown fences. Remove this one"
        where = f"line {error.lineno}, " * (error.lineno != line) + f"column {error.colno}"
        return f"this is not JSON: {error.msg.removesuffix(' at')} at {where}"
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{first['loc'][0]}: {first['msg'].removeprefix('Value error, ')}"
    return "the nesting is too deep" if isinstance(error, RecursionError) else str(error)
