"""The engine's side: reviews in a checkout that is kept as a developer keeps theirs."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.parity.cases import Case, Recipe, git
from benchmarks.parity.records import Record
from benchmarks.parity.truth import COMMAND_SECONDS, shell
from engine.core.code.dependencies import is_dependency_file
from engine.core.frozen import digest
from engine.core.task import DEFAULTS_FILE
from engine.errors import EngineError

# Mutants say how strong the tests are. Unless --fail-on asks for it, they cannot change a verdict.
_NO_MUTANTS = "budget: {mutant_seconds: 0}\n"


@dataclass(frozen=True)
class Developer:
    checkout: Path
    recipe: Recipe
    home: Path

    def review(self, case: Case, settings: str = "", flags: Sequence[str] = ()) -> Record:
        """The branch is checked out, but what is installed and built is still the base's."""
        self._work_on(case.base)
        git(self.checkout, "checkout", "--quiet", "--force", "--detach", case.change)
        config = self.checkout.with_name("settings.yaml")
        config.write_text(settings + _NO_MUTANTS, encoding="utf-8")
        return self._engine("review", "--no-model", "--base", case.base, "--config", str(config), *flags)

    def configure(self, commit: str) -> Record:
        self._work_on(commit)
        file = self.checkout / DEFAULTS_FILE
        try:
            record = self._engine("configure", "--yes")
            return record | {"file": file.read_text(encoding="utf-8") if file.exists() else ""}
        finally:
            file.unlink(missing_ok=True)

    def _work_on(self, commit: str) -> None:
        git(self.checkout, "checkout", "--quiet", "--force", "--detach", commit)
        files = git(self.checkout, "ls-tree", "-r", commit).decode(errors="replace").splitlines()
        dependencies = [line for line in files if is_dependency_file(line.partition("\t")[2])]
        # Packages that an earlier case has installed must not be there for this one.
        install = f"git clean -qffdx; rm -f .git/last-build\n{self.recipe.install}"
        self._unless_done("install", digest(install, dependencies), install)
        self._unless_done("build", digest(self.recipe.build, commit), self.recipe.build)
        git(self.checkout, "checkout", "--quiet", "--force", "--detach", commit)

    def _unless_done(self, step: str, state: str, script: str) -> None:
        note = self.checkout / f".git/last-{step}"
        if note.exists() and note.read_text(encoding="ascii") == state:
            return
        note.unlink(missing_ok=True)
        done = shell(script, self.checkout, offline=step != "install")
        if done["exit_code"]:
            raise EngineError(f"The {step} failed in {self.checkout}:\n{done['output']}")
        note.write_text(state, encoding="ascii")

    def _engine(self, *arguments: str) -> Record:
        done = subprocess.run(
            [Path(sys.executable).with_name("engine"), *arguments, "--json"],
            cwd=self.checkout,
            env=os.environ | {"ENGINE_HOME": str(self.home)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=COMMAND_SECONDS,
            check=False,
        )
        return {"exit_code": done.returncode, "json": json.loads(done.stdout or "{}"), "said": done.stderr}
