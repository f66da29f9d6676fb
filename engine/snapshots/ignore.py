"""Which new paths stay out of a snapshot: what git would ignore, caches, and installed packages."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from engine.files.entries import is_git_folder, parents
from engine.files.leftovers import CACHES, INSTALLED, LITTER, MARKERS

_TOKEN = re.compile(r"\*+|\[[!^]?\]?[^]]*\]|\\.|.", re.DOTALL)


def is_cache(name: str) -> bool:
    return name in CACHES or name in LITTER or name.endswith(".pyc")


def is_generated(folder: Path) -> bool:
    """Whether the folder holds a marker, such as pyvenv.cfg, which shows that a tool made it."""
    return any(os.access(folder / marker, os.F_OK) for marker in MARKERS)


def is_installed(path: Path) -> bool:
    """Whether it holds packages, as opposed to what may have been built from the project's own files."""
    known = path.name in INSTALLED or path.name.endswith(".egg-info")
    return known or os.access(path / "pyvenv.cfg", os.F_OK)


class IgnoreRules:
    def __init__(self, texts: Mapping[str, str], subfolder: str = "") -> None:
        """`texts` has the patterns of each folder, by its path from the top of the git repository."""
        self.texts = dict(texts)
        self.subfolder = subfolder

    def from_top(self, path: str) -> str:
        return "/".join(filter(None, (self.subfolder, path)))

    def matches(self, path: str, *, folder: bool) -> bool:
        """Whether this very entry is ignored, given that the folders above it are not."""
        name = path.rpartition("/")[2]
        if is_cache(name) or is_git_folder(name) or name in INSTALLED or name.endswith(".egg-info"):
            return True
        return self.lists(path, folder=folder)

    def lists(self, path: str, *, folder: bool) -> bool:
        """Whether the patterns themselves name this very entry."""
        full = self.from_top(path)
        for owner in reversed(["", *parents(full)]):
            if text := self.texts.get(owner):
                relative = full[len(owner) :].lstrip("/") + ("/" if folder else "")
                for pattern, ignored in _compile(text):
                    if pattern.fullmatch(relative):
                        return ignored
        return False

    def covers(self, path: str, *, folder: bool = False) -> bool:
        """Whether something new at `path` would be ignored."""
        in_ignored_folder = any(self.matches(parent, folder=True) for parent in parents(path))
        return in_ignored_folder or self.matches(path, folder=folder)


def read_patterns(path: Path) -> str:
    try:
        return decode_patterns(path.read_bytes()) if path.is_file() else ""
    except OSError:
        return ""


def decode_patterns(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="surrogateescape")


@lru_cache(maxsize=512)
def _compile(text: str) -> list[tuple[re.Pattern[str], bool]]:
    """Each pattern, the last first, with whether a match means ignored.

    pathspec lets a pattern match everything below a folder, and so disagrees with git after `!folder/`.
    """
    rules = []
    for line in reversed(re.split(r"\r?\n", text)):
        pattern = re.sub(r"(?<!\\) +$", "", line).removeprefix("!")
        if pattern and not line.startswith("#"):
            with suppress(re.error):  # Git too passes over a malformed pattern.
                rules.append((re.compile(_translate(pattern), re.DOTALL), not line.startswith("!")))
    return rules


def _translate(pattern: str) -> str:
    """A regular expression for the whole of a path, in which a folder ends with a slash."""
    body = pattern.removesuffix("/")
    names = body.removeprefix("/").split("/") if "/" in body else ["**", body]
    *folders, last = (_TOKEN.sub(_translate_token, name) if name != "**" else None for name in names)
    start = "".join("(?:[^/]+/)*" if folder is None else f"{folder}/" for folder in folders)
    return f"{start}(?=[^/]){'.+' if last is None else last}{'/' if pattern.endswith('/') else '/?'}"


def _translate_token(match: re.Match[str]) -> str:
    token = match[0]
    if token[0] in "*?":
        return "[^/]*" if token[0] == "*" else "[^/]"
    if token in ("[", "\\"):
        return "(?!)"
    if token[0] == "[":
        negated = token[1] in "!^"
        members = re.sub(r"\\?([^-])", lambda member: re.escape(member[1]), token[1 + negated : -1])
        return f"(?!/)[{'^' if negated else ''}{members}]"
    return re.escape(token[-1])
