"""Builds the cases of `projects/` from local clones, and checks each one's label by its hidden test.

    python -m benchmarks.evaluation.cases CLONES RECIPES FOLDER [PROJECT ...]

A case is a repository with two commits: `main`, and the change on the branch `change`. It holds nothing of
the project's later history, nor the change's own tests. The projects' commands run here, in no sandbox.
"""

import os
import re
import shlex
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

from benchmarks.parity.truth import shell
from engine.core.frozen import Frozen, digest
from engine.errors import EngineError, InputError

PROJECTS = Path(__file__).with_name("projects")
HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
PROCESSOR_SECONDS = 60
"""Ends an endless loop. A limit on the clock would also fail a sound test on a busy machine."""
AUTHOR = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@localhost", "-c", "commit.gpgsign=false")


class Change(Frozen):
    commit: str
    label: Literal["regression", "incomplete", "partial", "sound"]
    """An `incomplete` commit adds something that the project later had to fix. It broke nothing."""
    check: str
    """Runs the hidden test, which shows the label."""
    shown_by: str | None = None
    """The later commit that holds that test, if the change does not."""
    without: dict[str, tuple[int, ...]] = Field(default_factory=dict)
    """The hunks that are left out, as `git diff -U0` counts them."""
    fault: str = ""
    verify: str | None = None
    run: bool = False


class Recipe(Frozen):
    """How an application is installed, built and served. These commands are not part of the manifest."""

    install: str
    """Runs once, in an empty folder, with the clone's path in $CLONE. Every case gets what it leaves."""
    build: str | None = None
    serve: str | None = None
    """Starts the project's `services` when a label is checked. In a review, the engine starts them."""


class Project(Frozen):
    repository: str
    language: str
    well_known: bool
    part: Literal["tuning", "held-out"]
    tests: tuple[str, ...]
    is_application: bool = False
    setup: str = "true"
    """Installs the tools that a library's tests need. An application has a recipe instead."""
    services: tuple[str, ...] = ()
    env: dict[str, str] = Field(default_factory=dict)
    verify: str
    cases: tuple[Change, ...]


def git(folder: Path, *arguments: str, given: bytes | None = None, env: Mapping[str, str] = {}) -> bytes:
    command = ["git", "-C", str(folder), *AUTHOR, *arguments]
    done = subprocess.run(command, input=given, capture_output=True, env={**os.environ, **env}, check=False)
    if done.returncode:
        raise InputError(f"git {arguments[0]} failed in {folder}: {done.stderr.decode().strip()}")
    return done.stdout


@dataclass(frozen=True)
class Case:
    project: Project
    change: Change
    recipe: Recipe
    clone: Path
    folder: Path

    @property
    def name(self) -> str:
        return f"{self.clone.name}@{self.change.commit[:7]}"

    @property
    def repo(self) -> Path:
        """Models see this path, so it must not give the label away."""
        return self.folder / "cases" / digest(self.change.commit, self.change.without)[:8] / self.clone.name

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
        if self._checked.exists():
            return
        shutil.rmtree(self.repo.parent, ignore_errors=True)
        self.start(self.repo)
        self._expect("the suite on the parent", self._passes(self.verify, self.repo))
        self._expect("the hidden test on the parent", self.is_right(self.repo), self._right_before)
        if self.change.label == "incomplete":
            self._expect("the hidden test on the later fix", self._later_fix_is_right())
        git(self.repo, "clean", "-fdq")
        git(self.repo, "switch", "-qfc", "change")
        self._lay(self.change.commit, tests=False, over=self.repo)
        if self.change.without:
            self._expect("the hidden test on the whole commit", self.is_right(self.repo))
            self._leave_out()
        self._commit(self.repo, self.message)
        self._expect("the suite on the change", self._passes(self.verify, self.repo))
        self._expect("the hidden test on the change", self.is_right(self.repo), self.change.label == "sound")
        git(self.repo, "clean", "-fdq")
        git(self.repo, "reset", "-q", "--hard")
        self._checked.touch()

    def start(self, repo: Path, commit: str | None = None) -> None:
        """A repository that holds the project's dependencies and one commit, by default the parent."""
        installed = self.folder / "installed" / digest(self.recipe.install)[:8]
        if not (ready := installed.with_suffix(".ready")).exists():
            installed.mkdir(parents=True, exist_ok=True)
            done = shell(f"export CLONE={shlex.quote(str(self.clone))}\n{self.recipe.install}", installed)
            if done["exit_code"]:
                raise InputError(f"{self.name}: the setup exits with {done['exit_code']}.\n{done['output']}")
            ready.touch()
        shutil.copytree(installed, repo, symlinks=True, copy_function=os.link)
        git(repo, "init", "-q", "--initial-branch=main")
        (repo / ".git/info/exclude").write_text("".join(f"/{path.name}\n" for path in installed.iterdir()))
        self._write(commit or f"{self.change.commit}^", ["--all"], repo)
        self._commit(repo, "Import the project")

    def is_right(self, repo: Path) -> bool:
        """Whether the hidden test passes on a copy of what `repo` holds."""
        with TemporaryDirectory(dir=self.folder) as scratch:
            copy = Path(scratch) / repo.name
            shutil.copytree(repo, copy, symlinks=True, copy_function=os.link)
            self._lay(self.change.shown_by or self.change.commit, tests=True, over=copy)
            return self._passes(self.change.check, copy)

    def _later_fix_is_right(self) -> bool:
        with TemporaryDirectory(dir=self.folder) as scratch:
            fixed = Path(scratch) / self.repo.name
            self.start(fixed, self.change.shown_by)
            return self._passes(self.change.check, fixed)

    def _passes(self, command: str, folder: Path) -> bool:
        # An edit within the same second can leave a file's size, and so its cached bytecode, as it was.
        env = {"PYTHONDONTWRITEBYTECODE": "1", **self.project.env}
        steps = [f"export {name}={shlex.quote(value)}" for name, value in env.items()]
        steps += filter(None, (self.recipe.build, self.recipe.serve))
        steps += [f"ulimit -t {PROCESSOR_SECONDS}", command]
        return not shell("\n".join(steps), folder, offline=bool(self.recipe.serve))["exit_code"]

    @property
    def _checked(self) -> Path:
        """A file that exists once the label has been checked with today's commands."""
        commands = (self.change.check, self.change.shown_by, self.verify, self.recipe.install)
        return self.repo.with_name(f"checked-{digest(self.change.label, *commands)[:8]}")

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


def read_cases(
    clones: Path, recipes: Path | None, folder: Path, names: Sequence[str] = (), at: Path = PROJECTS
) -> Iterator[Case]:
    given = YAML(typ="safe").load(recipes) if recipes else {}
    for path in [at / f"{name}.yaml" for name in names] or sorted(at.glob("*.yaml")):
        if not path.exists():
            raise InputError(f"{at} has no project {path.stem}.")
        project = Project(**YAML(typ="safe").load(path))
        if project.is_application and path.stem not in given:
            raise InputError(
                f"{path.stem} is an application, so the recipes file must say how to install it."
            )
        recipe = Recipe(**given.get(path.stem, {"install": project.setup}))
        for change in project.cases:
            yield Case(project, change, recipe, clones.resolve() / path.stem, folder.resolve())


def main(clones: str, recipes: str, folder: str, *names: str) -> int:
    faults = 0
    for case in read_cases(Path(clones), Path(recipes), Path(folder), names):
        try:
            case.build()
            print(f"{case.name}: {case.change.label}, in {case.repo}", flush=True)
        except EngineError as error:
            faults += 1
            print(f"REFUSED {error}", flush=True)
    return min(faults, 1)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[3:] else __doc__)
