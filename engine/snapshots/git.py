"""Asking git, without letting a repository run anything."""

import io
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from engine.errors import EngineError
from engine.files.entries import Entry, File
from engine.snapshots.ignore import read_patterns

FETCH_SECONDS = 900
SUBMODULE = "160000"

_URL = re.compile(r"(https?|ssh|git|file)://|\w[\w.-]*@\w[\w.-]*:")
_INERT = ("core.fsmonitor=", "core.hooksPath=/dev/null", "core.autocrlf=false", "gc.auto=0")
# Git sets these when it starts the engine from a hook. They would point our git at another repository.
_LOCATORS = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE|PREFIX)")


def is_url(repo: str) -> bool:
    return bool(_URL.match(repo))


def without_credentials(url: str) -> str:
    if url.startswith(("http://", "https://")):
        parts = urlsplit(url)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    return url


def git(
    *arguments: str | Path, cwd: Path, online: bool = False, given: bytes = b"", index: Path | None = None
) -> subprocess.CompletedProcess[bytes]:
    env = {name: value for name, value in os.environ.items() if not _LOCATORS.fullmatch(name)}
    env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_NO_LAZY_FETCH": "1"}
    env["PATH"] = os.pathsep.join(folder for folder in os.get_exec_path() if folder.startswith("/"))
    if index:
        env["GIT_INDEX_FILE"] = str(index)
    if not online:
        # A partial clone fetches what it lacks, through whatever program its config names.
        env["GIT_ALLOW_PROTOCOL"] = "none"
    options = [word for setting in _INERT for word in ("-c", setting)]
    try:
        return subprocess.run(
            ["git", *options, *arguments],
            cwd=cwd,
            env=env,
            input=given,
            capture_output=True,
            timeout=FETCH_SECONDS,
        )
    except FileNotFoundError as error:
        raise EngineError("git is not on PATH. Install it with your system's package manager.") from error
    except subprocess.TimeoutExpired as error:
        raise EngineError(f"git did not finish within {FETCH_SECONDS} seconds.") from error


def clone(url: str, commit: str | None, target: Path, *, submodules: bool) -> None:
    """Checks out `commit`, or else the default branch, in the empty folder `target`."""

    def step(*arguments: str) -> None:
        done = git(*arguments, cwd=target, online=True)
        if done.returncode:
            raise EngineError(f"Could not fetch {url}: {done.stderr.decode(errors='replace').strip()}")

    step("init", "--quiet", "--template=")
    step("config", "remote.origin.url", url)
    try:
        step("fetch", "--quiet", "--depth=1", "origin", commit or "HEAD")
    except EngineError:
        if not commit:
            raise
        # Not every server hands out a commit by its hash.
        step("fetch", "--quiet", "origin", "+refs/heads/*:refs/remotes/origin/*")
    # Check out the committed bytes, whatever this host's settings for line ends and encodings are.
    (target / ".git/info").mkdir(exist_ok=True)
    (target / ".git/info/attributes").write_text("* -text -ident -working-tree-encoding\n")
    step("checkout", "--quiet", "--detach", commit or "FETCH_HEAD")
    if submodules and (target / ".gitmodules").exists():
        step("submodule", "--quiet", "update", "--init", "--recursive")


@dataclass(frozen=True)
class Repository:
    top: Path

    @staticmethod
    def around(folder: Path) -> "Repository | None":
        return next((Repository(top) for top in (folder, *folder.parents) if is_top(top)), None)

    def tracked(self, subfolder: str = "") -> list[str]:
        """What the index holds under `subfolder`, by its path from there."""
        return self._names("ls-files", "-z", cwd=self.top / subfolder)

    def untracked(self) -> list[str]:
        """The untracked files, including ignored ones. A folder that is ignored as a whole is one name."""
        others = ("ls-files", "-z", "--others", "--exclude-standard")
        return self._names(*others) + self._names(*others, "--ignored", "--directory")

    def committed(self, commit: str, subfolder: str, *, submodules: bool = False) -> dict[str, Entry]:
        entries = {}
        for line in self._names("ls-tree", "-r", "-z", commit, cwd=self.top / subfolder):
            facts, _, path = line.partition("\t")
            mode, kind, oid = facts.split()
            if kind == "blob" or submodules:
                entries[path] = Entry(sys.intern(mode), oid)
        return entries

    def unchanged(self, subfolder: str) -> dict[str, Entry]:
        """The index's entries whose files the user has not changed since, or has left out of the checkout."""
        # To compare a file, git would run whichever of the user's filters the tree's attributes name.
        settings = self._names("config", "-z", "--name-only", "--get-regexp", r"^filter\.")
        inert = [word for name in settings for word in ("-c", f"{name}=")]
        changed = set(self._names(*inert, "ls-files", "-z", "--modified", cwd=self.top / subfolder))
        folder, entries = self.top / subfolder, {}
        for row in self._names("ls-files", "-z", "-s", "-v", cwd=folder):
            facts, _, path = row.partition("\t")
            tag, mode, oid, _ = facts.split()
            # Git does not look at a file that is marked skip-worktree or assume-unchanged.
            if path not in changed and (tag == "H" or not (folder / path).exists()):
                entries[path] = Entry(mode, oid)
        return entries

    def files(self, entries: Mapping[str, Entry]) -> dict[str, File]:
        """Reads the files as they were committed, without running any of git's filters."""
        asked = "".join(f"{entry.oid}\n" for entry in entries.values()).encode()
        answers, files = io.BytesIO(self.ask("cat-file", "--batch", given=asked) if asked else b""), {}
        for path, entry in entries.items():
            header = answers.readline().split()
            if len(header) != 3:
                raise EngineError(
                    f"This clone lacks the content of {path} ({entry.oid[:10]}). If it is a partial clone, "
                    "run `git fetch --refetch --no-filter`."
                )
            files[path] = File(entry.mode, answers.read(int(header[2]) + 1)[:-1])
        return files

    def commit(self, name: str) -> str | None:
        return self.line("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")

    def shared_commit(self) -> str | None:
        """The latest commit that the remote is known to have, or else HEAD."""
        return self.line("merge-base", "HEAD", "@{upstream}") or self.line("rev-parse", "--verify", "HEAD")

    def origin(self) -> str | None:
        url = self.line("config", "remote.origin.url")
        return without_credentials(url) if url and (is_url(url) or url.startswith("/")) else None

    def excludes(self) -> str:
        """The user's ignore patterns, then those that the repository keeps outside its tree."""
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        own = self.line("config", "--path", "core.excludesFile") or config / "git/ignore"
        local = self.line("rev-parse", "--git-path", "info/exclude") or ".git/info/exclude"
        lines = "\n".join(read_patterns(self.top / path) for path in (own, local)).splitlines()
        return "".join(f"{line}\n" for line in lines if line and not line.startswith("#"))

    def ask(self, *arguments: str, cwd: Path | None = None, given: bytes = b"") -> bytes:
        """What git prints, or nothing if it fails."""
        where = (f"--git-dir={self.top / '.git'}", f"--work-tree={self.top}")
        done = git(*where, *arguments, cwd=cwd or self.top, given=given)
        return b"" if done.returncode else done.stdout

    def line(self, *arguments: str) -> str | None:
        return os.fsdecode(self.ask(*arguments)).strip() or None

    def _names(self, *arguments: str, cwd: Path | None = None) -> list[str]:
        return os.fsdecode(self.ask(*arguments, cwd=cwd)).split("\0")[:-1]


def is_top(folder: Path) -> bool:
    try:
        return (folder / ".git").is_file() or (folder / ".git/HEAD").is_file()
    except OSError:
        return False
