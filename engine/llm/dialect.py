"""The ways in which compatible servers differ about a request, and how to give way."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from engine.causes import Cause
from engine.core.chat import Profile, Request
from engine.llm.apis import WIRES, Json
from engine.llm.faults import Response, classify, provider_words
from engine.settings import merged


@dataclass(frozen=True)
class Dialect:
    format: Literal["json_schema", "json_object"] | None = "json_schema"
    # Ollama ignores the newer name without a word, whereas OpenAI refuses the older one aloud.
    limit: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    temperature: bool = True
    stream: Literal["with_usage", "bare"] | None = "with_usage"

    def body(self, request: Request, profile: Profile) -> Json:
        messages = [
            {"role": message.speaker, "content": message.text.encode(errors="replace").decode()}
            for message in request.messages
        ]
        format: Json | None = {"type": self.format} if self.format else None
        if format and self.format == "json_schema":
            name = re.sub(r"[^A-Za-z0-9_-]", "_", request.schema_name)[:64]
            format["json_schema"] = {"name": name, "strict": True, "schema": request.json_schema}
        body = {"model": profile.model, **WIRES[profile.api].body(messages, profile, self.limit, format)}
        if self.temperature and profile.temperature is not None:
            body["temperature"] = profile.temperature
        if self.stream and profile.extra_body.get("stream", True):
            body["stream"] = True
            if self.stream == "with_usage" and profile.api == "chat":
                body["stream_options"] = {"include_usage": True}
        return merged(body, profile.extra_body)

    def giving_way(self, response: Response) -> "Dialect | None":
        """A plainer dialect that this response suggests trying, if any."""
        fault = classify(response)
        if response.fault or fault not in (
            Cause.PROVIDER_REFUSED,
            Cause.PROVIDER_BUSY,
            Cause.PROVIDER_GARBLED,
        ):
            return None
        if fault == Cause.PROVIDER_GARBLED and "error" not in response.text:
            return None
        words, refused = provider_words(response).lower(), fault == Cause.PROVIDER_REFUSED
        blames_format = self.format and re.search(
            r"response_format|text\.format|json_schema|json_object|grammar", words
        )
        # A server in trouble may well mention the stream that it broke.
        blames_stream = (
            self.stream and re.search(r"\bstream|include_usage", words) and (refused or "support" in words)
        )
        if blames_format and blames_stream:
            # It echoes the whole request, or cannot do both at once.
            return self._next_plainer()
        if blames_format:
            return self._plainer_format()
        if blames_stream:
            return (
                self._plainer_stream()
                if re.search("stream_options|include_usage", words)
                else self.unstreamed()
            )
        if self.limit == "max_tokens" and "max_tokens" in words and refused:
            return replace(self, limit="max_completion_tokens")
        if self.temperature and "temperature" in words:
            return replace(self, temperature=False)
        return self._next_plainer() if response.status in (400, 422) else None

    def unstreamed(self) -> "Dialect":
        return replace(self, stream=None)

    def _next_plainer(self) -> "Dialect | None":
        """Goes through every pair of format and streaming, so that neither is lost for the other's fault."""
        if self.stream:
            return self._plainer_stream()
        return replace(self._plainer_format(), stream="with_usage") if self.format else None

    def _plainer_stream(self) -> "Dialect":
        return replace(self, stream="bare" if self.stream == "with_usage" else None)

    def _plainer_format(self) -> "Dialect":
        return replace(self, format="json_object" if self.format == "json_schema" else None)
