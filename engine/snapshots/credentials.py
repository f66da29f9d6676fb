"""The user's credentials in one base, so that a placeholder can be turned back into its value.

Nothing here is stored in Redis. A credential that the base's files hold is read from them. One that only a
change holds, such as a branch under review, is kept beside the base on this host.
"""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from pathlib import Path

from engine.core.credentials import PLACEHOLDER, find, may_hold_one_out_of_context, placeholder, replace
from engine.files.entries import File, scan
from engine.files.rewrite import write_whole
from engine.files.text import decode

Values = dict[str, str]
"""Credentials by their placeholders."""


def values_in_text(text: str) -> Values:
    """The credentials in a text. Anything there that already looks like a placeholder stands for itself."""
    return {name: name for name in PLACEHOLDER.findall(text)} | {placeholder(v): v for v in find(text)}


def values_in(file: File | None) -> Values:
    decoded = decode(file.data) if file else None
    return values_in_text(decoded.raw) if decoded else {}


def credentials_among(values: Values) -> set[str]:
    return {value for name, value in values.items() if name != value}


def rewritten(file: File, change: Callable[[str], str]) -> File:
    """The file with its text changed, saved as it was. A binary file stays as it is."""
    if (decoded := decode(file.data)) and (text := change(decoded.raw)) != decoded.raw:
        return file._replace(data=decoded.encode(text))
    return file


class Credentials:
    def __init__(self, paths: Collection[str], read: Callable[[str], File | None], folder: Path) -> None:
        self._paths, self._read, self._folder = paths, read, folder
        self._by_path: dict[str, Values] = {}

    def of_file(self, path: str) -> Values:
        if path not in self._by_path:
            self._by_path[path] = values_in(self._read(path))
        return self._by_path[path]

    @cached_property
    def of_all_files(self) -> Values:
        """The credentials in the whole base. This reads every file, so it is the last place to look."""
        return {name: value for path in self._paths for name, value in self.of_file(path).items()}

    def kept(self) -> Values:
        names = (entry.name for entry in scan(self._folder) if PLACEHOLDER.fullmatch(entry.name))
        return {name: (self._folder / name).read_text(encoding="ascii") for name in names}

    def keep(self, files: Iterable[File | None]) -> None:
        """Remembers the credentials in a change of the user's, so that its snapshot need not hold them."""
        for value in {value for file in files for value in credentials_among(values_in(file))}:
            write_whole(self._folder / placeholder(value), value.encode(), mode=0o600)

    def within(self, text: str, path: str = "", *, unchanged: bool = False) -> set[str]:
        """The user's credentials that the text holds. It may be a version of the file at `path`."""
        known = credentials_among(self.kept() | self.of_file(path))
        rest = PLACEHOLDER.sub("", replace(text, known))
        if may_hold_one_out_of_context(rest) or (not unchanged and find(rest)):
            known |= credentials_among(self.of_all_files)
        return {value for value in known if value in text}

    def look_up(self, names: Collection[str], nearby: Values, path: str = "") -> Values:
        """The values of those placeholders that are known. `nearby` is tried before the whole base."""
        known = self.of_file(path) | self.kept() | nearby
        if any(name not in known for name in names):
            known = self.of_all_files | known
        return {name: known[name] for name in names if name in known}
