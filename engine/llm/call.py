"""One call to a provider: its deadline, its retries, and what the user is told when it fails."""

import random
import threading
import time
from collections import Counter
from typing import Any

from engine.causes import Cause
from engine.errors import Halt, Interrupted
from engine.llm.faults import Response, classify, provider_words, retry_after
from engine.llm.redaction import redact
from engine.settings import Purpose, Settings, vendor_of

FIRST_WAIT_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 30.0
TRIES: dict[Cause, int] = {
    Cause.PROVIDER_UNREACHABLE: 4,
    Cause.PROVIDER_PROXY: 4,
    Cause.PROVIDER_GARBLED: 3,
    Cause.PROVIDER_SILENT: 3,
    Cause.PROVIDER_BUSY: 6,
    Cause.PROVIDER_THROTTLED: 8,
}
"""A request that fails for any other cause is sent once, since it would only fail again."""


class ProviderCall:
    def __init__(self, settings: Settings, purpose: Purpose, model: str, stop: threading.Event) -> None:
        self._settings = settings
        self._purpose = purpose
        self._model = model
        self._stop = stop
        self._endpoint = settings.endpoint(purpose)
        self._vendor = vendor_of(settings.api_of(purpose))
        self._deadline = time.monotonic() + settings.call_seconds
        self._failures: Counter[Cause] = Counter()
        self.base_url = self._endpoint.base_url

    def send(self, path: str, body: dict[str, Any] | None = None) -> Response:
        """POST the body, or GET if there is none."""
        from engine.llm import transport

        key = self._endpoint.key.get_secret_value() if self._endpoint.key else ""
        if not (key.isascii() and key.isprintable()):
            raise self.failure("was not called", Cause.PROVIDER_ODD_KEY)
        silence = self._settings.silence_seconds or self._settings.call_seconds / 2
        exchange = transport.Exchange(self._vendor, self._endpoint, path, body, silence)
        try:
            return transport.send(exchange, self._deadline, self._stop)
        except TimeoutError:
            what = f"gave no answer within {self._settings.call_seconds:g} seconds"
            raise self.failure(what, Cause.PROVIDER_SLOW) from None

    def back_off(self, response: Response) -> None:
        """Return when it is time to try again, or raise `Halt` if another try would not help."""
        cause = classify(response)
        self._failures[cause] += 1
        tries = self._failures[cause]
        usual = min(FIRST_WAIT_SECONDS * 2 ** (tries - 1), LONGEST_WAIT_SECONDS) * random.uniform(0.75, 1)
        asked = retry_after(response)
        wait = usual if asked is None else asked
        if tries >= TRIES.get(cause, 1) or time.monotonic() + wait >= self._deadline:
            what = f"answered {response.status}" if response.status else "could not be reached"
            if tries > 1:
                what += f" after {tries} tries"
            if asked:
                what += f" and asked for a wait of {asked:.0f} seconds"
            raise self.failure(f"{what}: {quotable(self._settings, provider_words(response))}", cause)
        if self._stop.wait(wait):
            raise Interrupted("stopped while waiting to call a model again")

    def failure(self, what: str, cause: Cause) -> Halt:
        """`what` completes a sentence that begins with the model's name."""
        settings, purpose, key = self._settings, self._purpose, self._endpoint.key_setting
        if cause is Cause.PROVIDER_KEY and self._endpoint.key is None:
            cause = Cause.PROVIDER_NO_KEY
            key = f"{key} in {settings.file}" if key.endswith("api_key") else key
        who = f"The {purpose} model {self._model} at {self.base_url.partition('?')[0]}"
        return Halt(
            cause,
            what=redact(settings, f"{who} {what}"),
            key=key,
            **settings_to_check(settings, purpose),
        )


def settings_to_check(settings: Settings, purpose: Purpose) -> dict[str, Any]:
    """The names that a remedy can point to. Where the role has a setting of its own, that one is named."""
    own = settings.embeddings if purpose == "embeddings" else settings.roles.get(purpose)
    prefix = "embeddings." if purpose == "embeddings" else f"roles.{purpose}."

    def setting(name: str, otherwise: str) -> str:
        return prefix + name if getattr(own, name, None) else otherwise

    return {
        "url": setting("base_url", f"{vendor_of(settings.api_of(purpose)).url_variable} or base_url"),
        "model": setting("model", "--model, ENGINE_MODEL or model"),
        "context": setting("context_tokens", "context_tokens"),
        "output": setting("output_tokens", "output_tokens"),
        "file": settings.file,
    }


def quotable(settings: Settings, words: str) -> str:
    """A provider's error, shortened for a message. Keys are removed first, since a cut could split one."""
    return redact(settings, words)[:500].rstrip(".") or "(nothing)"
