"""Compares the verdict of `engine review --no-model` with a plain run of each project's own tests.

    python -m benchmarks.parity CLONES RECIPES FOLDER [--part held-out] [--projects NAME ...]

CLONES holds a clone of each repository in projects.yaml, under its name. RECIPES is a YAML file with each
project's own `install`, `build`, `serve` and `test` commands. FOLDER keeps the checkouts and the results: run
the same command again to resume. The truth is kept for every label, and the reviews for each label apart.
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.parity import scores
from benchmarks.parity.cases import (
    PROJECTS,
    Case,
    Project,
    Recipe,
    cases_of,
    git,
    read_projects,
    read_recipes,
)
from benchmarks.parity.records import Record, Records
from benchmarks.parity.reviews import Developer
from benchmarks.parity.truth import plain_run
from engine.errors import EngineError


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("clones", "recipes", "folder"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--part", choices=("tuning", "held-out"), default="tuning")
    parser.add_argument("--projects", nargs="+", default=(), metavar="NAME", help="default: all of the part")
    parser.add_argument("--manifest", type=Path, default=PROJECTS, help="a file of your own projects")
    parser.add_argument("--label", default="latest", help="a new one reviews everything again")
    parser.add_argument("--truth-only", action="store_true", help="check the cases, and review none")
    options = parser.parse_args(arguments)

    recipes = read_recipes(options.recipes)
    projects = [each for each in read_projects(options.manifest) if each.part == options.part]
    projects = [each for each in projects if each.name in options.projects or not options.projects]
    results, unfinished = [], 0
    for project in projects:
        try:
            if project.name not in recipes:
                raise EngineError(f"{options.recipes} has no commands for it.")
            subject = _Subject(project, recipes[project.name], options.folder)
            cases = subject.checked_cases(options.clones / project.name)
            if not options.truth_only:
                results.append((project, list(subject.results(cases, options.label))))
        except EngineError as error:
            unfinished += 1
            print(f"{project.name} is unfinished. {error}", file=sys.stderr)
    print("\n".join(scores.report(results)))
    return min(unfinished, 1)


@dataclass(frozen=True)
class _Subject:
    project: Project
    recipe: Recipe
    folder: Path

    @property
    def _checkout(self) -> Path:
        return self.folder / "checkouts" / self.project.name / self.project.name

    def checked_cases(self, clone: Path) -> list[Case]:
        """A plain run must pass on every base and every real commit, and fail on every break."""
        if not (self._checkout / ".git").exists():
            git(clone, "clone", "--quiet", "--shared", ".", str(self._checkout))
        cases = list(cases_of(self.project, self._checkout))
        for case in cases:
            for commit, must_fail in ((case.base, False), (case.change, case.is_break)):
                truth = self._truth(commit)
                if bool(truth["exit_code"]) != must_fail:
                    how = "passes" if must_fail else "fails"
                    raise EngineError(f"In {case.name}, a plain run {how} on {commit}:\n{truth['output']}")
        return cases

    def _truth(self, commit: str) -> Record:
        fresh = self._checkout.with_name("fresh")
        return Records(self.folder / "truth" / self.project.name).once(
            (commit, self.recipe),
            lambda: {"commit": commit} | plain_run(self._checkout, commit, self.recipe, fresh),
        )

    def results(self, cases: Sequence[Case], label: str) -> Iterator[scores.Result]:
        # Each label has its own home, so that no review reuses the test results of another version.
        developer = Developer(self._checkout, self.recipe, self.folder / "homes" / label)
        records = Records(self.folder / "reviews" / label / self.project.name)
        for case in cases:
            result = self._result(case, developer, records)
            print(f"{self.project.name} {case.name}: {result.exit_codes}", file=sys.stderr, flush=True)
            yield result

    def _result(self, case: Case, developer: Developer, records: Records) -> scores.Result:
        result = scores.Result(case)

        def review(arm: str, settings: str = "", flags: Sequence[str] = ()) -> Record:
            about: Record = {"case": case.name, "arm": arm, "flags": flags}
            record = records.once((case.change, arm), lambda: about | developer.review(case, settings, flags))
            result.exit_codes[arm] = record["exit_code"]
            return record

        causes = (review("first")["json"].get("review") or {}).get("causes", ())
        result.first_causes = tuple(each["kind"] for each in causes)
        if not result.is_right_in_the_end:
            last = self.project.commits[-1]
            configured = records.once((last, "configure"), lambda: developer.configure(last))
            paths = (configured["json"].get("trial") or {}).get("paths", ())
            review("configured", configured["file"], [word for path in paths for word in ("--path", path)])
        if not result.is_right_in_the_end and (flags := [word for each in causes for word in each["flags"]]):
            review("remedy", flags=flags)
        return result


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
