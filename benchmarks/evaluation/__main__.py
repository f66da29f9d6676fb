"""Compares no probe, naive reflection and the gated probe, on the model in your settings.

    python -m benchmarks.evaluation FOLDER humanevalpack.jsonl quixbugs.jsonl [--programs 20]
    python -m benchmarks.evaluation FOLDER --plans

FOLDER keeps each reply and result. Run the same command again to resume.
"""

import argparse
import random
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path
from typing import get_args

from benchmarks.evaluation import scores
from benchmarks.evaluation.arms import ARMS, try_program
from benchmarks.evaluation.lab import Lab
from benchmarks.evaluation.plans import CASES, try_plan
from benchmarks.evaluation.programs import read_programs
from engine.core.chat import Role
from engine.core.events import Options
from engine.errors import EngineError, Halt, InputError
from engine.llm import require_model
from engine.settings import load_settings

VERSIONS = ("buggy", "correct")

Case = dict[tuple[str, str, str], Callable[[], scores.Row]]
"""The trials of one version of one program or plan, by name, version and arm."""


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--plans", action="store_true", help="run the plan-stage cases instead")
    parser.add_argument("--programs", type=int, help="how many, in a seeded order (default: all)")
    parser.add_argument("--skip", type=int, default=0, help="pass over this many, to reach unused cases")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--one-version", action="store_true", help="alternate buggy and correct programs")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="start no case after this long")
    parser.add_argument("--jobs", type=int, default=1, help="how many cases to try at once")
    options = parser.parse_args(arguments)
    if options.jobs < 1 or options.skip < 0 or (options.programs is not None and options.programs < 1):
        parser.error("--jobs and --programs must be at least 1, and --skip at least 0")
    if options.plans == bool(options.files):
        parser.error("give either data files or --plans")

    settings = load_settings()
    require_model(settings, Options())
    lab = Lab(options.folder, settings)
    _require_same_models(lab)
    cases = _plans(lab) if options.plans else _programs(lab, options)
    rows = _run(lab, cases, options.jobs, time.monotonic() + options.minutes * 60)
    print(scores.table(rows, scores.PLANS if options.plans else scores.PROGRAMS))


def _require_same_models(lab: Lab) -> None:
    profiles = {role: lab.model.profile(role) for role in get_args(Role)}
    models = {role: profile and profile.model for role, profile in profiles.items()}
    if not (earlier := lab.rows("models")):
        lab.add("models", models)
    elif not earlier[0].items() <= models.items():
        raise InputError(f"{lab.folder} holds the results of {earlier[0]}. Use another folder.")


def _plans(lab: Lab) -> list[Case]:
    return [{(name, v, "plan gate"): partial(try_plan, lab, name, v)} for v in VERSIONS for name in CASES]


def _programs(lab: Lab, options: argparse.Namespace) -> list[Case]:
    programs = [program for path in options.files for program in read_programs(path)]
    if len(programs) <= options.skip:
        raise InputError(f"No program is left: the files hold {len(programs)}, and --skip is {options.skip}.")
    random.Random(options.seed).shuffle(programs)
    return [
        {(program.name, version, arm): partial(try_program, lab, program, version, arm) for arm in ARMS}
        for index, program in list(enumerate(programs))[options.skip :][: options.programs]
        for version in ([VERSIONS[index % 2]] if options.one_version else VERSIONS)
    ]


def _run(lab: Lab, cases: Sequence[Case], jobs: int, deadline: float) -> list[scores.Row]:
    """Only cases that every arm has finished count, so that the arms are compared on the same ones."""
    known = {(row["case"], row["version"], row["arm"]): row for row in lab.rows("results")}

    def finish(number: int, case: Case) -> None:
        for key, attempt in case.items() if time.monotonic() < deadline else ():
            if key not in known:
                lab.add("results", row := attempt())
                known[key] = row
                marks = [name for name in ("accused", "done", "right") if row.get(name)]
                sys.stderr.write(f"{number}/{len(cases)} {', '.join(key)}: {' '.join(marks) or '-'}\n")

    with ThreadPoolExecutor(jobs) as pool:
        try:
            for future in as_completed([pool.submit(finish, *each) for each in enumerate(cases, 1)]):
                future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            lab.stop.set()
    return [known[key] for case in cases if case.keys() <= known.keys() for key in case]


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (EngineError, Halt) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
