"""Where this machine keeps things, which a report for other people has no need to tell."""

import re
import sys
from collections.abc import Mapping
from pathlib import Path

from engine.present.run_info import RunInfo

_OWN_CODE = Path(__file__).parents[2]
_COPY = re.compile(r"\$ENGINE_HOME/workspace/runs/\w+/\d+/repo\b")
"""Without a sandbox, commands run in a copy of the project."""


def local_places(info: RunInfo) -> dict[str, str]:
    """Absolute paths, each with what to say instead."""
    run, settings = info.run, info.client.settings
    named: list[tuple[str | Path, str]] = [
        (Path.home(), "~"),
        *((path, f"…/{Path(path).name}") for path in (*run.task.sources, *run.task.access.paths)),
        *((path, "…") for path in (sys.base_prefix, sys.prefix, _OWN_CODE)),
        (settings.file, f"…/{settings.file.name}"),
        (settings.home.absolute(), "$ENGINE_HOME"),
        *([(run.base.path, ".")] if run.base else []),
    ]
    folders = ((Path(path), name) for path, name in named if Path(path).is_absolute())
    return {str(each): name for path, name in folders for each in (path, path.resolve()) if each.name}


def without(places: Mapping[str, str], text: str) -> str:
    """Only whole paths are replaced, and the longest that fits."""
    paths = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
    text = re.sub(rf"(?<![\w.<~])({paths})(?![\w-]|\.\w)", lambda found: places[found[1]], text)
    return _COPY.sub(".", text)
