"""Noticing that Ollama dropped part of a prompt.

When a prompt does not fit, Ollama leaves out messages or cuts the text, and then answers as if nothing had
happened. Its reply counts only the tokens that it kept. So we ask it how large its context really is.
"""

import re
from typing import Any

from engine.causes import Cause
from engine.core.chat import Profile, Request, Usage
from engine.llm.call import ProviderCall
from engine.llm.context import prompt_tokens
from engine.llm.faults import classify, dig

_other_servers: set[str] = set()
"""The base URLs that turned out not to have Ollama's list of loaded models."""


def may_have_answered(base_url: str, profile: Profile, data: Any) -> bool:
    """Ollama names itself in its chat completions. In its other APIs, the only hint is plain HTTP."""
    if profile.api == "chat":
        return bool(dig(data, "system_fingerprint") == "fp_ollama")
    return base_url.startswith("http://") and base_url not in _other_servers


def loaded_context(call: ProviderCall, model: str) -> int | None:
    """The context size that Ollama has loaded the model with, or None if the server does not say."""
    response = call.send(_native_url(call, "ps"))
    if response.status in (404, 405, 501):
        _other_servers.add(call.base_url)
    loaded, names = dig(response.data, "models"), (model.lower(), f"{model.lower()}:latest")
    for each in loaded if isinstance(loaded, list) else ():
        size = dig(each, "context_length")
        if str(dig(each, "name")).lower() in names and isinstance(size, int) and size > 0:
            return size
    return None


def require_nothing_dropped(call: ProviderCall, request: Request, profile: Profile, usage: Usage) -> None:
    context = loaded_context(call, profile.model)
    if context is None:
        # Behind a proxy that hides the list, a large loss still shows: a text has more tokens than words.
        if profile.api == "chat" and usage.prompt_tokens < _count_words(request):
            raise call.failure("read only part of the prompt", Cause.PROVIDER_TRUNCATED)
        return
    estimate = prompt_tokens(request.messages)
    too_long = max(estimate, usage.prompt_tokens) + usage.completion_tokens > context
    # The estimate is usually too high, but it can fall short, so near the limit Ollama itself is asked.
    if too_long or (estimate * 2 > context and _is_refused_whole(call, request, profile.model)):
        what = f"has a context of only {context:,} tokens, and Ollama drops what does not fit"
        raise call.failure(what, Cause.PROVIDER_TRUNCATED)


def _is_refused_whole(call: ProviderCall, request: Request, model: str) -> bool:
    """Only Ollama's own API can be told to refuse a prompt in place of shortening it.

    It has just read this prompt, so it usually answers from its cache.
    """
    messages = [
        {"role": message.speaker, "content": message.text.encode(errors="replace").decode()}
        for message in request.messages
    ]
    body = {"model": model, "messages": messages, "options": {"num_predict": 1}}
    response = call.send(_native_url(call, "chat"), body | {"stream": False, "truncate": False})
    return classify(response) is Cause.PROVIDER_OVERFLOW


def _native_url(call: ProviderCall, name: str) -> str:
    return f"{call.base_url.partition('?')[0].removesuffix('/v1')}/api/{name}"


def _count_words(request: Request) -> int:
    return sum(len(re.findall(r"\w+", message.text)) for message in request.messages)
