# ruff: noqa: PTH111, PTH113, PTH118, PTH119, PTH120, PTH123
"""A pass: the engine's own record that it graded a plan, and of what that plan may write.

Passes are kept under ENGINE_HOME, where the hook lets no agent write. Each project has one, from its latest
probe. A pass spells out the rules of scope and risk as patterns, so that the hook need not import them.
"""

import json
import os
import re
import time
from hashlib import sha256

HOURS = 24
"""A pass for a finished task must not stay open for the next one."""

Globs = list[tuple[str, bool]]
"""A pattern for each glob, and whether it takes paths in or out. The last that matches decides."""


class Pass:
    root: str
    card: str
    issued: float
    refused: str | None
    """Why the probe did not pass. The record is then kept only so that the card stays writable."""
    hashes: dict[str, str]
    """Of the card, and of the plan file that it names."""
    write_scope: list[str]
    scope: Globs
    protected: dict[str, str]
    """Files inside the scope that may not be written all the same, each with the reason."""
    configures_checks: str
    named: Globs
    full: bool
    sensitive: Globs
    tests: str
    dependencies: str
    interfaces: str
    topics: dict[str, str]

    def __init__(self, **fields: object) -> None:
        vars(self).update(fields)

    def why_void(self) -> str | None:
        card = self.shown(self.card)
        if self.refused:
            return f"the last probe of {card} gave no pass ({self.refused})"
        for path, passed in self.hashes.items():
            if file_hash(path) != passed:
                return f"{self.shown(path)} has changed since it was probed"
        if time.time() - self.issued > HOURS * 3600:
            return f"the pass of {card} is more than {HOURS} hours old"
        return None

    def is_plan(self, path: str) -> bool:
        """Whether it is the card or its plan. A card cannot open a source file by calling that its plan."""
        return path == self.card or (path in self.hashes and path.endswith(".md"))

    def refusal(self, path: str) -> str | None:
        """Why the file may not be written. The path is from the root."""
        if not _matches(self.scope, path):
            return f"{path} is outside the passed write_scope ({', '.join(self.write_scope)})"
        if path in self.protected:
            return self.protected[path]
        if re.fullmatch(self.configures_checks, os.path.basename(path)) and not _matches(self.named, path):
            return f"{path} configures the checks, and write_scope does not name it"
        if not self.full and (risk := self._risk(path)):
            return f"{path} is high risk ({risk}) and needs a full probe: set `risk: high`"
        return None

    def _risk(self, path: str) -> str | None:
        if _matches(self.sensitive, path):
            return "it is under `sensitive`"
        if re.search(self.dependencies, path):
            return "it sets dependencies"
        if re.search(self.tests, path):
            return None
        if re.search(self.interfaces, path):
            return "an API or schema"
        words = " ".join(re.split(r"(?<=[a-z])(?=[A-Z])|[\W_]+", path)).lower()
        return next((topic for topic, pattern in self.topics.items() if re.search(pattern, words)), None)

    def kept_in(self, folder: str) -> list[str]:
        """The folder's files that were probed and may not be written. Ignored ones were not probed."""
        with open(tree_location(self.root), "rb") as file:
            paths = {os.path.join(self.root, name): name for name in json.load(file)["entries"]}
        inside = (path for path in paths if is_within(path, folder) and os.path.lexists(path))
        return [path for path in inside if self.refusal(paths[path])]

    def shown(self, path: str) -> str:
        return os.path.relpath(path, self.root) if is_within(path, self.root) else path


def engine_home() -> str:
    """As the settings find it."""
    return os.path.realpath(
        os.path.expanduser(os.environ.get("ENGINE_HOME", "").strip() or "~/.probe-engine")
    )


def location(root: str) -> str:
    return os.path.join(engine_home(), "passes", f"{sha256(os.fsencode(root)).hexdigest()[:24]}.json")


def tree_location(root: str) -> str:
    """Of the project's files as they were when its pass was granted."""
    return location(root).removesuffix(".json") + ".tree"


def covering(path: str) -> Pass | None:
    """The latest pass of any folder that holds the path."""
    found = []
    for folder in ancestors(path):
        try:
            with open(location(folder), "rb") as file:
                found.append(Pass(**json.load(file)))
        except FileNotFoundError:
            continue
    return max(found, key=lambda each: each.issued, default=None)


def file_hash(path: str) -> str | None:
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return sha256(file.read()).hexdigest()


def ancestors(path: str) -> list[str]:
    """The path itself first."""
    parent = os.path.dirname(path)
    return [path] if parent == path else [path, *ancestors(parent)]


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _matches(globs: Globs, path: str) -> bool:
    return next((taken for pattern, taken in reversed(globs) if re.search(pattern, path)), False)
