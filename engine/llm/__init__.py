"""Models behind any OpenAI-compatible endpoint, or behind a script. The SDK is imported on the first call."""

import threading
from importlib import import_module

from engine.core.events import Options
from engine.core.ports import Blobs, Model
from engine.llm.client import LiveModel, embed
from engine.llm.redaction import redact
from engine.llm.replay import ReplayModel
from engine.llm.setup import require_model
from engine.settings import Settings

__all__ = ["connect", "embed", "preload", "redact", "require_model"]


def connect(settings: Settings, options: Options, blobs: Blobs, stop: threading.Event | None = None) -> Model:
    """Setting `stop` ends a call in progress with `Interrupted`."""
    if options.replay:
        return ReplayModel(settings, blobs, options.replay)
    return LiveModel(settings, options.model, stop or threading.Event())


def preload() -> None:
    """Import the SDK now, for a process that is about to fork or has time to spare."""
    # The HTTP client imports the last two on its first request.
    for module in ("engine.llm.transport", "httpcore2", "anyio._backends._asyncio"):
        import_module(module)
