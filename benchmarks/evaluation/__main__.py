"""Measures the verdicts on real changes, with the models in your settings.

    python -m benchmarks.evaluation CLONES FOLDER --recipes FILE [--part held-out] [--jobs 4]

CLONES holds a clone of each repository in `projects/`, under its name. FOLDER keeps the cases and the
results: run the same command again to resume. FILE says how to install each application.
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from benchmarks.evaluation import arms, grading, scores
from benchmarks.evaluation.cases import PROJECTS, Case, read_cases
from benchmarks.evaluation.lab import Lab, Row
from engine.errors import EngineError, Halt
from engine.llm.replies import UnusableReply

STAGES: dict[str, tuple[str | None, Callable[[Lab, Case], Iterator[Row]]]] = {
    "one-call": (arms.ONE_CALL, arms.one_call),
    "no-model": (arms.NO_MODEL, arms.no_model),
    "review": (arms.REVIEW, arms.review),
    "grade": (None, grading.grade),
    "confirm": (None, grading.confirm),
    "run": (arms.WHOLE_RUN, arms.whole_run),
}
"""In order, and each with the arm whose row shows that it is over."""


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clones", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--recipes", type=Path, help="how to install, build and serve each application")
    parser.add_argument("--part", choices=("tuning", "held-out"), default="tuning")
    parser.add_argument("--projects", nargs="+", default=(), metavar="NAME", help="default: all of the part")
    parser.add_argument("--cases", nargs="+", default=(), metavar="NAME@COMMIT", help="default: all")
    parser.add_argument("--manifests", type=Path, default=PROJECTS, help="a folder of your own projects")
    parser.add_argument("--only", nargs="*", choices=STAGES, default=STAGES, help="none: just the table")
    parser.add_argument("--jobs", type=int, default=1, help="how many cases to try at once")
    parser.add_argument("--reader", metavar="URL", help="a server for the one call, in place of the critic's")
    parser.add_argument("--grader", metavar="URL", help="a server for grading, in place of the verifier's")
    parser.add_argument("--config", type=Path, help="an engine.yaml for every review")
    options = parser.parse_args(arguments)

    every = read_cases(options.clones, options.recipes, options.folder, options.projects, options.manifests)
    chosen = (case for case in every if not options.cases or case.name in options.cases)
    # Oldest first, so that a model with a memory has not yet seen a project's later code.
    cases = sorted((case for case in chosen if case.project.part == options.part), key=lambda case: case.date)
    lab = Lab(options.folder, {"reader": options.reader, "grader": options.grader}, options.config)
    for case in cases:
        case.build()
    faults = _run(lab, cases, [name for name in STAGES if name in options.only], max(1, options.jobs))
    print("\n".join(scores.report(cases, lab.rows("results"))))
    if faults:
        print(f"{faults} cases are unfinished. Run the same command again to go on.", file=sys.stderr)
    return min(faults, 1)


def _run(lab: Lab, cases: Sequence[Case], stages: Sequence[str], jobs: int) -> int:
    over = {(row["case"], row["arm"]) for row in lab.rows("results") if row["arm"]}

    def finish(case: Case) -> None:
        for arm, stage in (STAGES[name] for name in stages):
            for row in () if (case.name, arm) in over else stage(lab, case):
                lab.add("results", {"case": case.name, **row})

    faults = 0
    with ThreadPoolExecutor(jobs) as pool:
        names = {pool.submit(finish, case): case.name for case in cases}
        try:
            for number, future in enumerate(as_completed(names), 1):
                try:
                    future.result()
                    print(f"{number}/{len(cases)} {names[future]}", file=sys.stderr)
                except (EngineError, Halt, UnusableReply) as error:
                    faults += 1
                    print(f"{number}/{len(cases)} {names[future]}: {error}", file=sys.stderr)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            lab.stop.set()
    return faults


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except EngineError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
