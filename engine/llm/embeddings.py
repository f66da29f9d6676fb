"""Embeddings from an OpenAI-compatible server."""

import threading
from collections.abc import Sequence
from typing import Any

from engine.llm.call import ProviderCall
from engine.llm.context import clip
from engine.llm.faults import dig
from engine.settings import Settings

BATCH_SIZE = 32
TOKENS_PER_TEXT = 2048


def embed(
    settings: Settings, texts: Sequence[str], stop: threading.Event | None = None
) -> list[list[float]] | None:
    """One vector for each text, or None when no embeddings model is set. Raises `Halt` like any call."""
    if (model := settings.embedding_model) is None:
        return None
    vectors: list[list[float]] = []
    for start in range(0, len(texts), BATCH_SIZE):
        # OpenAI refuses an empty input.
        batch = [
            clip(text, TOKENS_PER_TEXT).encode(errors="replace").decode() or " "
            for text in texts[start : start + BATCH_SIZE]
        ]
        call = ProviderCall(settings, "embeddings", model, stop or threading.Event())
        while True:
            response = call.send("/embeddings", {"model": model, "input": batch, "encoding_format": "float"})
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
