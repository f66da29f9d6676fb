"""The names of the keys that Python reads. Every write goes through `commands.lua`, which lists them all."""

import os
from typing import Final

FORMAT: Final = 1
"""The version of the stored format. Data that carries a higher one is refused."""

SHARED_QUEUE: Final = "engine"
RUNS: Final = "engine:runs"


def new_queue() -> str:
    """A name for the queue of one submission."""
    return f"{SHARED_QUEUE}-{os.urandom(6).hex()}"


def run(run_id: str) -> str:
    return f"engine:run:{run_id}"


def log(run_id: str) -> str:
    return f"engine:run:{run_id}:log"


def run_blobs(run_id: str) -> str:
    return f"engine:run:{run_id}:blobs"


def blob(name: str) -> str:
    return f"engine:blob:{name}"
