"""Recording the working tree as a git tree.

The records have an index and a folder of objects of their own, under ENGINE_HOME. So the user's index, refs
and `git status` stay as they were, and a file that git already has is not copied.
"""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple, Self

from engine.errors import EngineError
from engine.files.entries import parents
from engine.files.leftovers import CACHES, INSTALLED, LITTER, MARKERS
from engine.files.secrets import is_fixture, is_secret_file
from engine.hook.judge import CARDS

LARGEST_UNTRACKED_BYTES = 20_000_000
"""A larger file that git does not track is taken to be data, and would take too long to record."""

_NEVER_RECORDED = (*CACHES, *LITTER, *INSTALLED, "*.pyc", "*.egg-info", CARDS)
# These keep git from running the repository's programs, and from writing beside the user's index.
_SETTINGS = ("core.fsmonitor=", "core.hooksPath=/dev/null", "core.splitIndex=false", "core.safecrlf=false")
_COMMITTER = ("user.name=Probe Engine", "user.email=probe-engine@localhost")


class FileVersion(NamedTuple):
    """A file in a tree. Git gives a file that is not there a mode of zeros."""

    mode: str
    oid: str

    @property
    def exists(self) -> bool:
        return self.mode != "000000"


class Difference(NamedTuple):
    old: FileVersion
    new: FileVersion


class Moment(NamedTuple):
    """A checkout at one time."""

    tree: str
    commit: str | None
    """None before the first commit."""
    branch: str | None
    """The full name of its ref, or None if HEAD is detached."""
    time: int


class WorkingCopy(NamedTuple):
    top: Path
    own_git_folder: Path
    shared_git_folder: Path

    @property
    def is_linked_worktree(self) -> bool:
        return self.own_git_folder != self.shared_git_folder

    @classmethod
    def around(cls, folder: Path) -> Self | None:
        asked = ("rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir")
        if not folder.is_dir() or (done := _git(asked, folder, {})).returncode:
            return None
        return cls(*((folder / line).resolve() for line in os.fsdecode(done.stdout).splitlines()))


class Trees:
    """Git, with the checkout's history to read from and a private folder to write to."""

    def __init__(self, checkout: WorkingCopy, folder: Path) -> None:
        self.checkout, self.top = checkout, checkout.top
        self.folder, self.objects = folder, folder / "objects"

    def now(self, also: Iterable[str] = ()) -> Moment:
        """Records the working tree. The files in `also` are recorded even if git ignores them."""
        started = int(time.time())
        with self._scratch_index() as index:
            # The copy keeps its date, by which git knows which files it has to read again.
            with suppress(FileNotFoundError):
                shutil.copy2(self.checkout.own_git_folder / "index", index)
            paths = {*self._unstaged(index), *filter(self._is_there, also)}
            paths = {path for path in paths if is_fixture(path) or not is_secret_file(self.top, path)}
            present = set(filter(self._is_there, paths))
            self._update(index, ("--force-remove", "--stdin"), paths - present)
            self._update(index, ("--add", "--remove", "--replace", "--stdin"), present)
            tree = self.line("write-tree", "--missing-ok", index=index)
        return Moment(
            tree, self.resolve("HEAD"), self.ask("symbolic-ref", "--quiet", "HEAD") or None, started
        )

    def differences(self, old: str | None, new: str | None) -> dict[str, Difference]:
        """Compares two trees or commits, path by path. None stands for an empty tree."""
        if old == new:
            return {}
        fields = self._fields("diff-tree", "-r", "-z", old or self._empty_tree, new or self._empty_tree)
        found = {}
        for facts, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_oid, new_oid, _ = facts.removeprefix(":").split()
            found[path] = Difference(FileVersion(old_mode, old_oid), FileVersion(new_mode, new_oid))
        return found

    def edited(self, tree: str, files: Mapping[str, FileVersion]) -> str:
        """A new tree, which has these versions of these files."""
        if not files:
            return tree
        with self._scratch_index() as index:
            self.run("read-tree", "--no-sparse-checkout", tree, index=index)
            rows = [f"{version.mode} {version.oid}\t{path}" for path, version in files.items()]
            self._update(index, ("--index-info",), rows)
            return self.line("write-tree", "--missing-ok", index=index)

    def as_range(self, base: str, head: str, message: str) -> str:
        """Commits both trees, on no branch, and names them as `engine review` takes them."""
        first = self.line("commit-tree", "--no-gpg-sign", "-m", "Before the agent's work", base)
        return f"{first}..{self.line('commit-tree', '--no-gpg-sign', '-m', message, '-p', first, head)}"

    @contextmanager
    def visible_to_git(self) -> Iterator[None]:
        """Lets every git that this process starts read the records, as if they were in the repository."""
        name = "GIT_ALTERNATE_OBJECT_DIRECTORIES"
        earlier = os.environ.get(name)
        os.environ[name] = os.pathsep.join(filter(None, (_quoted(self.objects), earlier)))
        try:
            yield
        finally:
            del os.environ[name]
            if earlier:
                os.environ[name] = earlier

    def resolve(self, name: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", name) or None

    def ask(self, *arguments: str) -> str:
        """What git prints, or nothing if it fails."""
        try:
            return self.line(*arguments)
        except EngineError:
            return ""

    def line(self, *arguments: str, given: bytes = b"", index: Path | None = None) -> str:
        return os.fsdecode(self.run(*arguments, given=given, index=index)).strip()

    def run(self, *arguments: str, given: bytes = b"", index: Path | None = None) -> bytes:
        self.objects.mkdir(exist_ok=True)
        variables = {
            "GIT_OBJECT_DIRECTORY": str(self.objects),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": _quoted(self.checkout.shared_git_folder / "objects"),
            "GIT_INDEX_FILE": str(index or self.folder / "no-index"),
        }
        done = _git([*self._options, *arguments], self.top, variables, given)
        if done.returncode:
            raise EngineError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    @cached_property
    def _options(self) -> list[str]:
        filters = _git(["config", "-z", "--name-only", "--get-regexp", r"^filter\."], self.top, {}).stdout
        switched_off = [f"{name}=" for name in os.fsdecode(filters).split("\0")[:-1]]
        return [word for setting in (*_SETTINGS, *_COMMITTER, *switched_off) for word in ("-c", setting)]

    @cached_property
    def _empty_tree(self) -> str:
        return self.line("mktree")

    @contextmanager
    def _scratch_index(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            yield Path(scratch, "index")

    def _fields(self, *arguments: str, index: Path | None = None) -> list[str]:
        return os.fsdecode(self.run(*arguments, index=index)).split("\0")[:-1]

    def _update(self, index: Path, options: tuple[str, ...], rows: Iterable[str]) -> None:
        if given := b"".join(os.fsencode(row) + b"\0" for row in sorted(rows)):
            self.run("update-index", "-z", *options, given=given, index=index)

    def _unstaged(self, index: Path) -> Iterator[str]:
        """The tracked files that differ from the index, and the new files that belong to the project."""

        @cache
        def made_by_a_tool(folder: str) -> bool:
            return any(os.path.lexists(self.top / folder / marker) for marker in MARKERS)

        wanted = ["--modified", "--others", "--exclude-standard"]
        wanted += [f"--exclude={pattern}" for pattern in _NEVER_RECORDED]
        wanted.append("--exclude=!engine.yaml")  # The user's settings count even if git ignores them.
        for row in self._fields("ls-files", "-z", "-t", *wanted, index=index):
            tag, _, path = row.partition(" ")
            if tag != "?":
                yield path
            # A path that ends in a slash is another repository, such as an agent's worktree.
            elif not path.endswith("/") and not any(map(made_by_a_tool, parents(path))):
                with suppress(FileNotFoundError):
                    if (self.top / path).lstat().st_size <= LARGEST_UNTRACKED_BYTES:
                        yield path

    def _is_there(self, path: str) -> bool:
        """To git, a file is gone when a link has taken the place of its folder."""
        behind_a_link = any((self.top / folder).is_symlink() for folder in parents(path))
        return os.path.lexists(self.top / path) and not behind_a_link


def _git(
    arguments: Iterable[str], folder: Path, variables: Mapping[str, str], given: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    # Most of git's own variables would point it at another repository.
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith("GIT_CONFIG")
    }
    offline = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
    env = {**inherited, **offline, **variables}
    return subprocess.run(["git", *arguments], cwd=folder, env=env, input=given, capture_output=True)


def _quoted(folder: Path) -> str:
    """For one of git's lists of folders, in which a bare colon would end the name."""
    return json.dumps(str(folder), ensure_ascii=False)
