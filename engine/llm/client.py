"""A live model: replies and embeddings from an OpenAI-compatible endpoint."""

import json
import re
import threading
from collections.abc import Sequence
from typing import Any

from engine.causes import Cause
from engine.core.chat import Profile, Reply, Request, Role, Usage
from engine.errors import Halt
from engine.llm.apis import WIRES, Wire
from engine.llm.call import Call
from engine.llm.context import clip, fit
from engine.llm.cost import usage_of
from engine.llm.dialect import Dialect
from engine.llm.faults import Response, classify, dig
from engine.llm.redaction import redact_keys
from engine.llm.setup import why_unusable
from engine.settings import Settings

EMBEDDING_BATCH = 32
EMBEDDING_TOKENS = 2048

# What each base URL and model last accepted. A worker connects anew for each job, so this outlives a model.
_dialects: dict[tuple[str, str, str], Dialect] = {}


class LiveModel:
    def __init__(self, settings: Settings, default_model: str | None, stop: threading.Event) -> None:
        self._settings = settings
        self._default_model = default_model
        self._stop = stop

    def profile(self, role: Role) -> Profile | None:
        # A worker may lack what the submitter had. That must block the run, not look like `verifier: none`.
        if obstacle := why_unusable(self._settings, role, self._default_model):
            raise Halt(Cause.NO_MODEL, advice=obstacle)
        return self._settings.profile(role, self._default_model)

    def complete(self, request: Request) -> Reply:
        profile = self.profile(request.role)
        if profile is None:
            raise Halt(Cause.ROLE_OFF, role=request.role, file=self._settings.file)
        request = request.but(messages=fit(request.messages, profile))
        call = Call(self._settings, request.role, profile.model, self._stop)
        return self._ask(call, request, profile)

    def _ask(self, call: Call, request: Request, profile: Profile) -> Reply:
        url = self._settings.endpoint(request.role).base_url
        served = (url, profile.api, profile.model)
        wire, dialect = WIRES[profile.api], _dialects.get(served, Dialect())
        lost, unreadable = Usage(), 0
        while True:
            response, generated = _whole(call.post(wire.path, dialect.body(request, profile)), wire)
            if response.status == 200 and (answer := wire.read(response.data)):
                break
            if generated:
                # A broken stream is billed too. If its price is unknown, that must not hide the reply's.
                part = usage_of(response.data, request.messages, generated, profile, url)
                lost += part.but(calls=0, usd=part.usd or 0)
            if plainer := dialect.giving_way(response):
                dialect = plainer
                continue
            call.back_off(response)
            # Once may be an accident. Twice, this server's streams are not in the form that we read.
            unreadable += response.data is None and classify(response) is Cause.PROVIDER_GARBLED
            if unreadable == 2:
                dialect = dialect.unstreamed()
        # Only now is it known that giving way was the cure.
        _dialects[served] = dialect
        if _was_truncated(response, request):
            raise call.failure("read only part of the prompt", Cause.PROVIDER_TRUNCATED)
        text = answer.text.encode(errors="replace").decode()
        return Reply(
            text=redact_keys(self._settings, text),
            model=profile.model,
            usage=lost + usage_of(response.data, request.messages, generated or text, profile, url),
            # Ollama's Responses API calls a reply complete that it has cut off.
            cut_off=answer.cut_off or dig(response.data, "usage", "output_tokens") == profile.output_tokens,
        )


def _whole(response: Response, wire: Wire) -> tuple[Response, str]:
    """A finished stream as a plain response, and what the model wrote in a stream, finished or not."""
    if response.events is None:
        return response, ""
    body, generated = wire.join(response.events)
    return Response(response.status, json.dumps(body), response.headers) if body else response, generated


def _was_truncated(response: Response, request: Request) -> bool:
    """Ollama drops what does not fit, and answers anyway. No tokenizer makes fewer tokens than words."""
    read = dig(response.data, "usage", "prompt_tokens")
    if dig(response.data, "system_fingerprint") != "fp_ollama" or not isinstance(read, int):
        return False
    return 0 < read < sum(len(re.findall(r"\w+", message.text)) for message in request.messages)


def embed(
    settings: Settings, texts: Sequence[str], stop: threading.Event | None = None
) -> list[list[float]] | None:
    """One vector for each text, or None when no embeddings model is set. Raises `Halt` like any call."""
    if (model := settings.embedding_model) is None:
        return None
    vectors: list[list[float]] = []
    for start in range(0, len(texts), EMBEDDING_BATCH):
        # OpenAI refuses an empty input.
        batch = [
            clip(text, EMBEDDING_TOKENS).encode(errors="replace").decode() or " "
            for text in texts[start : start + EMBEDDING_BATCH]
        ]
        call = Call(settings, "embeddings", model, stop or threading.Event())
        while True:
            response = call.post("/embeddings", {"model": model, "input": batch, "encoding_format": "float"})
            if found := _vectors(dig(response.data, "data"), len(batch)):
                break
            call.back_off(response)
        vectors += found
    return vectors


def _vectors(rows: Any, count: int) -> list[list[float]] | None:
    try:
        ordered = sorted(rows, key=lambda row: row.get("index", 0))
        vectors = [[float(number) for number in row["embedding"]] for row in ordered]
    except (AttributeError, LookupError, TypeError, ValueError):
        return None
    return vectors if len(vectors) == count and all(vectors) else None
