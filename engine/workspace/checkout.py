"""Reading the user's folder, which is never written here."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from engine.errors import EngineError
from engine.files import secrets
from engine.files.entries import File, folders_of, is_git_folder, join, parents, read_file, scan
from engine.files.secrets import SECRET_FOLDERS, is_fixture, is_secret, sniff
from engine.workspace.git import Repository, is_top
from engine.workspace.ignore import IgnoreRules, is_cache, is_generated, read_patterns

SECRET_SEARCH_ENTRIES = 500
"""How far an ignored folder is searched for secrets. Hand-made ones are small, and builds are not."""

SETTLED_SECONDS = 2
"""A file this young could change again within one tick of its file system's clock."""


class Checkout:
    """The files that make up the base: tracked ones, and untracked ones that nothing ignores."""

    def __init__(self, root: Path, home: Path) -> None:
        self.root = root
        self.repository = Repository.around(root)
        self.rules = IgnoreRules({})
        self._home = str(home)
        self._tracked: set[str] = set()
        if self.repository:
            self._consult(self.repository)
        self._tracked_folders = folders_of(self._tracked)
        self._paths = sorted(self._walk("", ignored=False))

    @cached_property
    def stamps(self) -> dict[str, int]:
        """For each path, a number that changes whenever its file does. 0 where that is not certain."""
        settled, stamps = time.time() - SETTLED_SECONDS, dict.fromkeys(self._paths, 0)
        version = os.lstat(secrets.__file__).st_mtime_ns  # An upgrade may know more files for secrets.
        for path in self._paths:
            with suppress(OSError):
                got = os.lstat(f"{self.root}/{path}")
                if got.st_ctime < settled:
                    stamps[path] = hash((version, got.st_ino, got.st_size, got.st_mtime_ns, got.st_ctime_ns))
        return stamps

    def files(self, paths: Iterable[str] | None = None) -> Iterator[tuple[str, File]]:
        for path in self._paths if paths is None else paths:
            try:
                file = read_file(self.root / path)
            except OSError as error:
                raise EngineError(
                    f"Cannot read {self.root / path}: {error.strerror}. Make it readable, or ignore it in "
                    ".gitignore."
                ) from error
            if file and (not is_secret(path, file.data) or (path in self._tracked and is_fixture(path))):
                yield path, file

    def _consult(self, repository: Repository) -> None:
        subfolder = "/".join(self.root.relative_to(repository.top).parts)
        above = ["", *parents(subfolder)] if subfolder else []
        texts = {folder: read_patterns(repository.top / folder / ".gitignore") for folder in above}
        texts[""] = repository.excludes() + texts.get("", "")
        self._tracked = repository.tracked(subfolder)
        if subfolder and not self._tracked and IgnoreRules(texts).covers(subfolder, folder=True):
            self.repository = None  # The folder merely lies in a repository that ignores it.
        else:
            self.rules = IgnoreRules({folder: text for folder, text in texts.items() if text}, subfolder)

    def _walk(self, folder: str, *, ignored: bool) -> Iterator[str]:
        entries = scan(self.root / folder)
        names = {entry.name for entry in entries}
        if ".gitignore" in names:
            owner = self.rules.from_top(folder)
            patterns = read_patterns(self.root / folder / ".gitignore")
            self.rules.texts[owner] = self.rules.texts.get(owner, "") + patterns
        if folder and ".git" in names and is_top(self.root / folder):
            inner = {join(folder, path) for path in Repository(self.root / folder).tracked()}
            self._tracked |= inner
            self._tracked_folders |= folders_of(inner)
        for entry in entries:
            path = join(folder, entry.name)
            if is_git_folder(entry.name) or entry.name == "__pycache__" or entry.path == self._home:
                continue
            if not entry.is_dir(follow_symlinks=False):
                if path in self._tracked or not (ignored or self.rules.matches(path, folder=False)):
                    yield path
            elif path in self._tracked:  # A submodule.
                yield from self._walk(path, ignored=False)
            elif path in self._tracked_folders:
                yield from self._walk(path, ignored=ignored or self.rules.matches(path, folder=True))
            elif not (ignored or self.rules.matches(path, folder=True) or is_generated(Path(entry))):
                yield from self._walk(path, ignored=False)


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
    """`names` has the entries of each folder of the base."""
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
                extras.secrets.extend(_secrets_in(root, path))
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


def _secrets_in(root: Path, top: str) -> Iterator[str]:
    queue, seen = [top], 0
    for folder in queue:
        if seen > SECRET_SEARCH_ENTRIES:
            return
        if folder.endswith("node_modules") or is_generated(root / folder):
            continue
        for entry in scan(root / folder)[:SECRET_SEARCH_ENTRIES]:
            seen += 1
            path = join(folder, entry.name)
            if entry.is_dir(follow_symlinks=False):
                queue.append(path)
            elif is_secret(path, sniff(root / path)):
                yield path
