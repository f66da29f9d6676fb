"""Reading the user's folder, which is never written here."""

import os
import time
from bisect import bisect
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from engine.core.frozen import digest
from engine.errors import EngineError
from engine.files.entries import File, is_git_folder, join, parents, read_file, scan
from engine.files.secret_search import secrets_in
from engine.files.secrets import SECRET_FOLDERS, is_fixture, is_secret, sniff
from engine.snapshots.git import Repository, is_top
from engine.snapshots.ignore import IgnoreRules, is_cache, is_generated, read_patterns

SETTLED_SECONDS = 2
"""A younger file is always read, because it could change again and keep its timestamp."""

_PASSED_OVER = {"__pycache__", *map("".join, product(".", "gG", "iI", "tT"))}


class Checkout:
    """The files that make up the base: tracked ones, and untracked ones that nothing ignores."""

    def __init__(self, root: Path, home: Path) -> None:
        self.root = root
        self.repository = Repository.around(root)
        self.rules = IgnoreRules({})
        self.stamps: dict[str, int] = {}
        """For each path, a number that changes whenever its file does. It is 0 if we cannot rely on that."""
        self._home, self._prefix = str(home), f"{root}/"
        self._tracked: set[str] = set()
        self._in_order: list[str] = []
        self._settled = time.time_ns() - SETTLED_SECONDS * 10**9
        if self.repository:
            self._read_repository(self.repository)
        self._walk("", ignored=lambda: False)

    def stamp(self) -> str | None:
        """One value that changes whenever the base would. None if any file's stamp is unreliable."""
        names = "\0".join([*self.stamps, "", *self._in_order])
        numbers = tuple(self.stamps.values())
        return digest(names, hash(numbers), self.rules.texts, self.rules.subfolder) if all(numbers) else None

    def files(self, paths: Iterable[str] | None = None) -> Iterator[tuple[str, File]]:
        for path in sorted(self.stamps if paths is None else paths):
            try:
                file = read_file(self._prefix + path)
            except OSError as error:
                raise EngineError(
                    f"Cannot read {self.root / path}: {error.strerror}. Make it readable, or ignore it in "
                    ".gitignore."
                ) from error
            if file and (not is_secret(path, file.data) or (path in self._tracked and is_fixture(path))):
                yield path, file

    def _read_repository(self, repository: Repository) -> None:
        subfolder = "/".join(self.root.relative_to(repository.top).parts)
        above = ["", *parents(subfolder)] if subfolder else []
        texts = {folder: read_patterns(repository.top / folder / ".gitignore") for folder in above}
        texts[""] = repository.excludes() + texts.get("", "")
        self._track(repository.tracked(subfolder))
        if subfolder and not self._tracked and IgnoreRules(texts).covers(subfolder, folder=True):
            self.repository = None  # The folder merely lies in a repository that ignores it.
        else:
            self.rules = IgnoreRules({folder: text for folder, text in texts.items() if text}, subfolder)

    def _track(self, paths: Collection[str]) -> None:
        self._tracked.update(paths)
        self._in_order = sorted([*self._in_order, *paths])

    def _tracks_within(self, folder: str) -> bool:
        at = bisect(self._in_order, f"{folder}/")
        return at < len(self._in_order) and self._in_order[at].startswith(f"{folder}/")

    def _walk(self, folder: str, *, ignored: Callable[[], bool]) -> None:
        """Stamps the files in a folder and below it.

        Ignore rules do not apply to the files that git tracks.
        """
        for path in self._stamp_files(folder, ignored):

            def is_ignored(path: str = path) -> bool:
                return ignored() or self.rules.matches(path, folder=True)

            if path in self._tracked:  # A submodule.
                self._walk(path, ignored=lambda: False)
            elif self._tracks_within(path):
                self._walk(path, ignored=is_ignored)
            elif not (is_ignored() or is_generated(self.root / path)):
                self._walk(path, ignored=lambda: False)

    def _stamp_files(self, folder: str, ignored: Callable[[], bool]) -> list[str]:
        """Stamps the files in one folder, and returns its subfolders.

        A repeated snapshot spends its time here.
        """
        inside, folders = f"{folder}/" if folder else "", []
        tracked, stamps, settled = self._tracked, self.stamps, self._settled
        with listing(self._prefix + folder) as entries:
            if ".gitignore" in entries:
                owner = self.rules.from_top(folder)
                patterns = read_patterns(self.root / folder / ".gitignore")
                self.rules.texts[owner] = self.rules.texts.get(owner, "") + patterns
            if folder and ".git" in entries and is_top(self.root / folder):
                self._track([inside + path for path in Repository(self.root / folder).tracked()])
            for name, entry in entries.items():
                path = inside + name
                if name in _PASSED_OVER:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders += [path] * (self._prefix + path != self._home)
                elif path in tracked or not (self.rules.matches(path, folder=False) or ignored()):
                    try:
                        got = entry.stat(follow_symlinks=False)
                        facts = (got.st_ino, got.st_size, got.st_mtime_ns, changed := got.st_ctime_ns)
                        stamps[path] = hash(facts) if changed < settled else 0
                    except OSError:  # The error is reported when the file is read.
                        stamps[path] = 0
        return folders


@contextmanager
def listing(folder: str) -> Iterator[dict[str, os.DirEntry[str]]]:
    """Like `scan`, but quicker, because each `stat` starts from the open folder and not from the root."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        yield {}
        return
    try:
        yield {entry.name: entry for entry in os.scandir(descriptor)}
    finally:
        os.close(descriptor)


@dataclass
class Extras:
    """What the user's folder holds now, apart from the base."""

    lent: list[str] = field(default_factory=list)
    """Ignored paths, which commands may read: installed packages and build products."""
    secrets: list[str] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)
    """Caches, and work that the user began after the base was taken."""
    git: list[str] = field(default_factory=list)


def find_extras(root: Path, names: dict[str, set[str]], rules: IgnoreRules, home: Path) -> Extras:
    """Sorts out what the user's folder holds beside the base. `names` lists each folder of the base."""
    extras = Extras()

    def sort(path: str, *, ignored: bool = False) -> None:
        if is_cache(path.rpartition("/")[2]):
            extras.hidden.append(path)
            return
        place = root / path
        is_folder = not place.is_symlink() and place.is_dir()
        if is_git_folder(place.name):
            extras.git.append(path)
        elif place == home:
            extras.hidden.append(path)
        elif place.name in SECRET_FOLDERS or (not is_folder and is_secret(path, sniff(place))):
            extras.secrets.append(path)
        elif ignored or rules.covers(path, folder=is_folder) or (is_folder and is_generated(place)):
            if is_folder and home.is_relative_to(place):
                for entry in scan(place):
                    sort(join(path, entry.name), ignored=True)
                return
            extras.lent.append(path)
            if is_folder:
                extras.secrets.extend(secrets_in(root, path))
        elif is_folder:
            lent, hidden = len(extras.lent), len(extras.hidden)
            for entry in scan(place):
                sort(join(path, entry.name))
            if len(extras.lent) == lent and len(extras.hidden) > hidden:
                extras.hidden[hidden:] = [path]
        else:
            extras.hidden.append(path)

    for folder, known in names.items():
        try:
            present = os.listdir(f"{root}/{folder}")  # noqa: PTH208 (several times as fast as iterdir)
        except OSError:
            continue
        for name in sorted(set(present) - known):
            sort(join(folder, name))
    return extras
