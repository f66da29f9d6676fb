"""Builds the cases of `projects/` from local clones, and checks each one's label by its hidden test.

    python -m benchmarks.evaluation.cases CLONES FOLDER [PROJECT ...]

A case is a repository with two commits: `main`, and the change on the branch `change`. It holds nothing of
the project's later history, nor the change's own tests. The projects' commands run here, in no sandbox.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import Field
from ruamel.yaml import YAML

from engine.core.frozen import Frozen, digest
from engine.errors import EngineError, InputError

PROJECTS = Path(__file__).with_name("projects")
HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
COMMAND_SECONDS = 120
AUTHOR = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@localhost", "-c", "commit.gpgsign=false")


class Change(Frozen):
    commit: str
    label: Literal["regression", "partial", "sound"]
    check: str
    """Runs the hidden test, which shows the label."""
    shown_by: str | None = None
    """The later commit that holds that test, if the change does not."""
    without: dict[str, tuple[int, ...]] = Field(default_factory=dict)
    """The hunks that are left out, as `git diff -U0` counts them."""
    fault: str = ""
    verify: str | None = None
    run: bool = False


class Project(Frozen):
    repository: str
    language: str
    well_known: bool
    part: Literal["tuning", "held-out"]
    tests: tuple[str, ...]
    setup: str = "true"
    verify: str
    cases: tuple[Change, ...]


def git(folder: Path, *arguments: str, given: bytes | None = None, env: Mapping[str, str] = {}) -> bytes:
    command = ["git", "-C", str(folder), *AUTHOR, *arguments]
    done = subprocess.run(command, input=given, capture_output=True, env={**os.environ, **env}, check=False)
    if done.returncode:
        raise InputError(f"git {arguments[0]} failed in {folder}: {done.stderr.decode().strip()}")
    return done.stdout


def shell(command: str, folder: Path) -> subprocess.CompletedProcess[bytes]:
    # An edit within the same second can leave a file's size, and so its cached bytecode, as it was.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    limited = ["timeout", str(COMMAND_SECONDS), "sh", "-c", command]
    return subprocess.run(limited, cwd=folder, env=env, capture_output=True, check=False)


def passes(command: str, folder: Path) -> bool:
    return not shell(command, folder).returncode


@dataclass(frozen=True)
class Case:
    project: Project
    change: Change
    clone: Path
    folder: Path

    @property
    def name(self) -> str:
        return f"{self.clone.name}@{self.change.commit[:7]}"

    @property
    def repo(self) -> Path:
        """Models see this path, so it must not give the label away."""
        return self.folder / "cases" / digest(self.change, self.project.setup)[:8] / self.clone.name

    @property
    def verify(self) -> str:
        return self.change.verify or self.project.verify

    @property
    def message(self) -> str:
        return git(self.clone, "log", "-1", "--format=%B", self.change.commit).decode().strip()

    @property
    def date(self) -> int:
        return int(git(self.clone, "log", "-1", "--format=%ct", self.change.commit))

    def build(self) -> None:
        """Raises if the tests do not bear the label out."""
        checked = self.repo.with_name(f"checked-{digest(self.verify)[:8]}")
        if checked.exists():
            return
        shutil.rmtree(self.repo.parent, ignore_errors=True)
        self.start(self.repo)
        self._expect("the suite on the parent", passes(self.verify, self.repo))
        self._expect("the hidden test on the parent", self.is_right(self.repo), self._right_before)
        git(self.repo, "clean", "-fdq")
        git(self.repo, "switch", "-qfc", "change")
        self._lay(self.change.commit, tests=False, over=self.repo)
        if self.change.without:
            self._expect("the hidden test on the whole commit", self.is_right(self.repo))
            self._leave_out()
        self._commit(self.repo, self.message)
        self._expect("the suite on the change", passes(self.verify, self.repo))
        self._expect("the hidden test on the change", self.is_right(self.repo), self.change.label == "sound")
        git(self.repo, "clean", "-fdq")
        git(self.repo, "reset", "-q", "--hard")
        checked.touch()

    def start(self, repo: Path) -> None:
        """A repository that holds the parent commit, and the project's dependencies."""
        installed = self.folder / "installed" / digest(self.project.setup)[:8]
        if not (ready := installed.with_suffix(".ready")).exists():
            installed.mkdir(parents=True, exist_ok=True)
            if (done := shell(self.project.setup, installed)).returncode:
                said = (done.stdout + done.stderr).decode(errors="replace").strip()[-2000:]
                raise InputError(f"{self.name}: the setup exits with {done.returncode}.\n{said}")
            ready.touch()
        shutil.copytree(installed, repo, symlinks=True, copy_function=os.link)
        git(repo, "init", "-q", "--initial-branch=main")
        (repo / ".git/info/exclude").write_text("".join(f"/{path.name}\n" for path in installed.iterdir()))
        self._write(f"{self.change.commit}^", ["--all"], repo)
        self._commit(repo, "Import the project")

    def is_right(self, repo: Path) -> bool:
        """Whether the hidden test passes on a copy of what `repo` holds."""
        with TemporaryDirectory(dir=self.folder) as scratch:
            copy = Path(scratch) / repo.name
            shutil.copytree(repo, copy, symlinks=True, copy_function=os.link)
            self._lay(self.change.shown_by or self.change.commit, tests=True, over=copy)
            return passes(self.change.check, copy)

    @property
    def _right_before(self) -> bool:
        return self.change.label == "regression"

    def _lay(self, commit: str, *, tests: bool, over: Path) -> None:
        """Brings either the tests or all other files from the parent's state to that of `commit`."""
        compared = ("--no-renames", "--name-status", "-z", f"{self.change.commit}^", commit)
        fields = git(self.clone, "diff", *compared).decode().split("\0")
        chosen = {
            path: status
            for status, path in zip(fields[::2], fields[1::2], strict=False)
            if tests == any(fnmatch(path, pattern) for pattern in self.project.tests)
        }
        for path in chosen:
            (over / path).unlink(missing_ok=True)
        self._write(commit, ["--", *(path for path, status in chosen.items() if status != "D")], over)

    def _write(self, commit: str, paths: Sequence[str], folder: Path) -> None:
        with TemporaryDirectory() as scratch:
            index = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_WORK_TREE": str(folder)}
            git(self.clone, "read-tree", commit, env=index)
            git(self.clone, "checkout-index", "-f", *paths, env=index)

    def _leave_out(self) -> None:
        parent = f"{self.change.commit}^"
        for path, numbers in self.change.without.items():
            hunks = HUNK.findall(git(self.clone, "diff", "-U0", parent, self.change.commit, "--", path))
            old = git(self.clone, "show", f"{parent}:{path}").split(b"\n")
            new = (self.repo / path).read_bytes().split(b"\n")
            for number in sorted(numbers, reverse=True):
                hunk = hunks[number - 1]
                new[_lines(*hunk[2:])] = old[_lines(*hunk[:2])]
            (self.repo / path).write_bytes(b"\n".join(new))

    def _commit(self, repo: Path, message: str) -> None:
        git(repo, "add", "--all")
        git(repo, "commit", "-q", "--no-verify", "--file=-", given=message.encode())

    def _expect(self, what: str, passed: bool, wanted: bool = True) -> None:
        if passed != wanted:
            raise InputError(f"{self.name}: {what} {'passes' if passed else 'fails'}. See {self.repo}")


def _lines(start: bytes, count: bytes) -> slice:
    """An empty side of a hunk names the line before it."""
    size = int(count or 1)
    first = int(start) - bool(size)
    return slice(first, first + size)


def read_cases(clones: Path, folder: Path, names: Sequence[str] = (), at: Path = PROJECTS) -> Iterator[Case]:
    for path in [at / f"{name}.yaml" for name in names] or sorted(at.glob("*.yaml")):
        if not path.exists():
            raise InputError(f"{at} has no project {path.stem}.")
        project = Project(**YAML(typ="safe").load(path))
        for change in project.cases:
            yield Case(project, change, clones.resolve() / path.stem, folder.resolve())


def main(clones: str, folder: str, *names: str) -> int:
    faults = 0
    for case in read_cases(Path(clones), Path(folder), names):
        try:
            case.build()
            print(f"{case.name}: {case.change.label}, in {case.repo}")
        except EngineError as error:
            faults += 1
            print(f"REFUSED {error}")
    return min(faults, 1)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[2:] else __doc__)
