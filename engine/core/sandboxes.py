"""The sandboxes by name. The command line lists them in its help, so this imports nothing of weight."""

from typing import Literal

Sandbox = Literal["bubblewrap", "none"]

DEFAULT_SANDBOX: Sandbox = "bubblewrap"
