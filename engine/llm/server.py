"""Getting one answer from a model's server, in a form of request that the server accepts."""

import json
import threading

from engine.causes import Cause
from engine.core.chat import Profile, Request, Usage
from engine.core.frozen import digest
from engine.llm import ollama
from engine.llm.apis import WIRE_FORMATS
from engine.llm.apis.protocol import ModelAnswer, WireFormat
from engine.llm.call import ProviderCall
from engine.llm.cost import usage_of
from engine.llm.dialect import Dialect
from engine.llm.faults import Response, classify, dig
from engine.settings import Settings

# The dialect to start with, for a model and for a model with one schema. A worker connects anew for each
# job, so this is kept for the whole process.
_dialects: dict[tuple[str, ...], Dialect] = {}


def ask_server(
    settings: Settings, request: Request, profile: Profile, stop: threading.Event
) -> tuple[ModelAnswer, Usage]:
    call, wire = ProviderCall(settings, request.role, profile.model, stop), WIRE_FORMATS[profile.api]
    model = (call.base_url, profile.api, profile.model)
    model_and_schema = (*model, digest(request.json_schema))
    dialect = _dialects.get(model_and_schema) or _dialects.get(model, Dialect()).for_another_schema()
    refused_without_reason: Dialect | None = None
    wasted, unreadable = Usage(), 0
    while True:
        body = dialect.body(request, profile)
        response, generated = _joined(call.send(wire.path, body), wire)
        if response.status == 200 and (answer := wire.read(response.data)):
            break
        if generated:
            # A broken stream is billed too. If its price is unknown, that must not hide the reply's.
            part = usage_of(response.data, request.messages, generated, profile, call.base_url)
            wasted += part.but(calls=0, usd=part.usd or 0)
        if simpler := dialect.without_what_was_refused(response):
            dialect = simpler
        elif _is_bad_request(response) and dialect.simplest().body(request, profile) != body:
            # One more request, in the simplest form, shows whether an optional part caused the refusal.
            refused_without_reason, dialect = dialect, dialect.simplest()
        else:
            call.back_off(response)
            # One unreadable stream may be an accident. After two, we take it that this server cannot stream.
            unreadable += response.data is None and classify(response) is Cause.PROVIDER_GARBLED
            if unreadable == 2:
                dialect = dialect.without_streaming()

    if refused_without_reason:
        # We do not yet know which part is to blame, so the next call tries leaving out a little more.
        _dialects[model_and_schema] = refused_without_reason.one_step_simpler()
    else:
        _dialects[model] = _dialects[model_and_schema] = dialect
    usage = usage_of(response.data, request.messages, generated or answer.text, profile, call.base_url)
    if ollama.may_have_answered(call.base_url, profile, response.data):
        ollama.require_nothing_dropped(call, request, profile, usage)
    # Ollama's Responses API says that a reply is complete even when it was cut off at the limit.
    if profile.api == "responses" and dig(response.data, "usage", "output_tokens") == profile.output_tokens:
        answer = answer._replace(cut_off=True)
    return answer, wasted + usage


def _joined(response: Response, wire: WireFormat) -> tuple[Response, str]:
    """A finished stream as a plain response, and what the model wrote in a stream, finished or not."""
    if response.events is None:
        return response, ""
    body, generated = wire.join(response.events)
    if body is None:
        return response, generated
    return Response(response.status, json.dumps(body), response.headers, response.events), generated


def _is_bad_request(response: Response) -> bool:
    return response.status in (400, 422) and classify(response) is Cause.PROVIDER_REFUSED
