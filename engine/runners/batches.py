"""Hands a batch of mutants to the plugins, and reads what became of them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from engine.core.proof.batch import MutantResult
from engine.runners.asking import Asking
from engine.runners.reading import lines

RESULTS_FILE = "batch.results"


def write(asking: Asking) -> None:
    if not (batch := asking.request.batch):
        return
    root = asking.project.root
    described = {
        "tests": [f"{root}/{test}" for test in asking.request.only],
        "likeliest_files": [f"{root}/{path}" for path in batch.likeliest_files],
        "mutants": [mutant.model_dump() | {"path": f"{root}/{mutant.path}"} for mutant in batch.mutants],
        # The plugin deletes what a test leaves in these folders, so they must never be the user's own.
        "folders": [root, "/tmp", "/var/tmp", "~"] if asking.is_isolated else [root],
        "has_own_network": asking.is_isolated,
    }
    asking.write("batch.json", json.dumps(described))


def read(path: Path) -> Iterator[MutantResult]:
    """A call that runs out of time may leave half a line."""
    if path.is_file() and not path.is_symlink():
        with suppress(OSError, ValidationError), path.open("rb") as file:
            yield from map(MutantResult.model_validate_json, lines(file))
