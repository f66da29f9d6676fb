"""What the readers of all formats share."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import BinaryIO

from engine.core.code.results import Test

LINE_BYTES = 1_000_000
GIST_CHARACTERS = 4_000
"""More than a report keeps, so that a secret is still whole when it is blanked."""

_COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


class Flaw(Exception):
    """Raised by a reader, after the tests that it could read, when they are not the whole story."""


class Unfinished(Flaw):
    """The runner did not come to all of its tests. That is no flaw if it was to stop at the first failure."""


@dataclass(frozen=True)
class Project:
    root: str
    """Where commands see the repository."""
    paths: Collection[str]
    text: Callable[[str], str | None]

    @cached_property
    def by_stem(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path in self.paths:
            paths.setdefault(posixpath.splitext(posixpath.basename(path))[0], []).append(path)
        return paths

    def namesakes(self, paths: Iterable[str]) -> list[str]:
        """The full paths of the files that share a name with one of these, and so are no copies of them."""
        stems = {posixpath.splitext(posixpath.basename(path))[0] for path in paths}
        return [f"{self.root}/{path}" for stem in sorted(stems) for path in self.by_stem.get(stem, ())]

    def relative(self, path: str) -> str:
        return _relative(self.root, path)


@lru_cache(maxsize=1024)
def _relative(root: str, path: str) -> str:
    """Every test names its file, and working the path out takes longer than all else that is done for it."""
    return posixpath.relpath(posixpath.join(root, path), root)


Reader = Callable[[BinaryIO, Project], Iterator[Test]]


def lines(file: BinaryIO) -> Iterator[str]:
    """Without their ends and colours. Of an overlong line, only the start."""
    while line := file.readline(LINE_BYTES):
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = file.readline(LINE_BYTES)
        yield plain(line.decode("utf-8-sig", errors="replace")).rstrip("\r\n")


def plain(text: str) -> str:
    return _COLOUR.sub("", text)


def extended(gist: str, text: str) -> str:
    return (gist + text)[:GIST_CHARACTERS]
