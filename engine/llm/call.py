"""One call to a provider: its deadline, its retries, and what the user is told when it fails."""

import random
import threading
import time
from collections import Counter
from typing import Any, Literal

from engine.causes import Cause
from engine.core.chat import Role
from engine.errors import Halt, Interrupted
from engine.llm.faults import Response, classify, provider_words, retry_after
from engine.llm.redaction import redact
from engine.settings import Settings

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
"""Any other fault would only be repeated."""


class Call:
    def __init__(
        self, settings: Settings, purpose: Role | Literal["embeddings"], model: str, stop: threading.Event
    ) -> None:
        self._settings = settings
        self._purpose = purpose
        self._model = model
        self._stop = stop
        self._endpoint = settings.endpoint(purpose)
        self._until = time.monotonic() + settings.call_seconds
        self._failures: Counter[Cause] = Counter()

    def post(self, path: str, body: dict[str, Any]) -> Response:
        from engine.llm import transport

        if self._stop.is_set():
            raise Interrupted("stopped before a model call")
        key = self._endpoint.key.get_secret_value() if self._endpoint.key else ""
        if not (key.isascii() and key.isprintable()):
            raise self.failure("was not called", Cause.PROVIDER_ODD_KEY)
        silence = self._settings.silence_seconds or self._settings.call_seconds / 2
        try:
            return transport.post(self._endpoint, path, body, self._until, silence, self._stop)
        except TimeoutError:
            what = f"gave no answer within {self._settings.call_seconds:g} seconds"
            raise self.failure(what, Cause.PROVIDER_SLOW) from None

    def back_off(self, response: Response) -> None:
        """Return when it is time to try again, or raise `Halt` if there is no point."""
        fault = classify(response)
        self._failures[fault] += 1
        tries = self._failures[fault]
        usual = min(FIRST_WAIT_SECONDS * 2 ** (tries - 1), LONGEST_WAIT_SECONDS) * random.uniform(0.75, 1)
        asked = retry_after(response)
        wait = usual if asked is None else asked
        if tries >= TRIES.get(fault, 1) or time.monotonic() + wait >= self._until:
            # Redacted before it is shortened: half a key is no longer recognised.
            words = redact(self._settings, provider_words(response))[:500].rstrip(".") or "(nothing)"
            what = f"answered {response.status}" if response.status else "could not be reached"
            what += f" after {tries} tries" * (tries > 1) + (f" and asks for {asked:.0f} s" if asked else "")
            raise self.failure(f"{what}: {words}", fault)
        if self._stop.wait(wait):
            raise Interrupted("stopped while waiting to call a model again")

    def failure(self, what: str, fault: Cause) -> Halt:
        settings, endpoint, purpose = self._settings, self._endpoint, self._purpose
        key = endpoint.key_setting
        if fault is Cause.PROVIDER_KEY and endpoint.key is None:
            fault, key = Cause.PROVIDER_NO_KEY, key + f" in {settings.file}" * key.endswith("api_key")
        own = settings.embeddings if purpose == "embeddings" else settings.roles.get(purpose)
        prefix = "embeddings." if purpose == "embeddings" else f"roles.{purpose}."

        def setting(name: str, otherwise: str) -> str:
            return prefix + name if getattr(own, name, None) else otherwise

        who = f"The {purpose} model {self._model} at {endpoint.base_url.partition('?')[0]}"
        return Halt(
            fault,
            what=redact(settings, f"{who} {what}"),
            url=setting("base_url", "OPENAI_BASE_URL or base_url"),
            model=setting("model", "--model, ENGINE_MODEL or model"),
            context=setting("context_tokens", "context_tokens"),
            output=setting("output_tokens", "output_tokens"),
            key=key,
            file=settings.file,
        )
