"""What a review and a code run cost on a real commit, as wall time over one plain run of the tests.

python -m benchmarks.speed.review CHECKOUT --verify COMMAND [--rounds 1] [--mutant-seconds 3600]

CHECKOUT is a clean scratch clone with its packages installed. Its HEAD is a sound commit that changes code
and adds a test. For the code run, the benchmark checks out the commit's parent, and then goes back.
Every time is that of the whole `engine` command, with the start of its server and workers.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import workload
from benchmarks.speed.harness import ENGINE, parser, print_machine, print_table
from tests.support import replies

PLAIN = "One plain run"
GOAL = "Make the change."
EVERY_MUTANT = 3600


class Project:
    def __init__(self, checkout: Path, verify: str, scratch: Path) -> None:
        self._checkout, self._verify, self._scratch = checkout, verify, scratch
        self._env = dict(os.environ) | workload.environment(scratch / "home", "http://127.0.0.1:9/v1")
        self.commit = self._git("rev-parse", "--short", "HEAD").strip()

    def plainly(self) -> float:
        started = time.monotonic()
        done = subprocess.run(
            self._verify, shell=True, cwd=self._checkout, env=self._env | {"CI": "true"}, capture_output=True
        )
        if done.returncode:
            sys.exit(f"`{self._verify}` fails:\n{(done.stdout + done.stderr).decode()[-2000:]}")
        return time.monotonic() - started

    def review(self, *flags: str, mutant_seconds: int) -> tuple[float, Any]:
        config = self._write(
            "engine.yaml", {"verify": self._verify, "budget": {"mutant_seconds": mutant_seconds}}
        )
        return self._engine("review", "HEAD^!", "--no-model", f"--config={config}", *flags)

    def code_run(self) -> tuple[float, Any]:
        """A scripted executor makes the commit's edits in one unit."""
        names = self._git("diff", "--name-status", "--no-renames", "-z", "HEAD^", "HEAD").split("\0")
        edits = [
            replies.delete(path) if how == "D" else replies.write(path, self._git("show", f"HEAD:{path}"))
            for how, path in zip(names[:-1:2], names[1::2], strict=True)
        ]
        roles = {
            "planner": [replies.plan(GOAL, replies.unit(GOAL, names[1::2], self._verify))],
            "executor": [replies.finish(*edits)],
            "critic": [replies.ledger()] * 20,
            "verifier": [replies.verdict("yes")] * 5,
        }
        script = self._scratch / "replies.jsonl"
        script.write_text(
            "".join(json.dumps({"role": r, "reply": each}) + "\n" for r in roles for each in roles[r])
        )
        task = {
            "goal": GOAL,
            "repo": str(self._checkout),
            "verify": self._verify,
            "budget": {"mutant_seconds": 0},
        }
        with self._on_the_parent():
            return self._engine(
                "submit", str(self._write("task.yaml", task)), f"--replay={script}", "--fresh"
            )

    def stop(self) -> None:
        subprocess.run([ENGINE, "stop"], env=self._env, check=True, capture_output=True)

    def _engine(self, *words: str) -> tuple[float, Any]:
        started = time.monotonic()
        done = subprocess.run(
            [ENGINE, *words, "--json"], cwd=self._checkout, env=self._env, capture_output=True, text=True
        )
        if done.returncode:
            printed = done.stderr[-2000:] + done.stdout[:3000]
            sys.exit(f"`engine {words[0]}` exits with {done.returncode}:\n{printed}")
        return time.monotonic() - started, json.loads(done.stdout)

    @contextmanager
    def _on_the_parent(self) -> Iterator[None]:
        self._git("checkout", "--quiet", "--detach", "HEAD^")
        try:
            yield
        finally:
            self._git("checkout", "--quiet", "-")

    def _write(self, name: str, content: object) -> Path:
        (self._scratch / name).write_text(json.dumps(content))
        return self._scratch / name

    def _git(self, *words: str) -> str:
        return subprocess.check_output(["git", *words], cwd=self._checkout).decode()


def one_round(project: Project, mutant_seconds: int) -> tuple[dict[str, float], Any]:
    seconds = {PLAIN: project.plainly()}
    seconds["A review with no mutants"], _ = project.review("--fresh", mutant_seconds=0)
    seconds["A review with every mutant"], view = project.review("--fresh", mutant_seconds=mutant_seconds)
    seconds["The same tree again"], _ = project.review(mutant_seconds=mutant_seconds)
    try:
        seconds["A code run of one unit"], _ = project.code_run()
    except SystemExit as failure:  # The scripted replies do not suit every commit.
        print(failure, file=sys.stderr)
    seconds[PLAIN] = (seconds[PLAIN] + project.plainly()) / 2  # A machine's speed drifts.
    return seconds, view["proof"]


def print_rounds(rounds: Sequence[dict[str, float]]) -> None:
    def row(name: str) -> list[str]:
        measured = [each for each in rounds if name in each]
        ratio = median(each[name] / each[PLAIN] for each in measured)
        return [name, f"{median(each[name] for each in measured):.1f}", f"{ratio:.2f}"]

    print_table(["", "seconds", "over a plain run"], map(row, rounds[0]))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("checkout", type=Path)
    options.add_argument("--verify", required=True)
    options.add_argument("--rounds", type=int, default=1)
    options.add_argument("--mutant-seconds", type=int, default=EVERY_MUTANT, help="less may leave some out")
    given = options.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory(prefix="review-") as scratch:
        project = Project(given.checkout.resolve(), given.verify, Path(scratch))
        try:
            rounds = [one_round(project, given.mutant_seconds) for _ in range(given.rounds)]
        finally:
            project.stop()
    print_rounds([seconds for seconds, _ in rounds])
    proof = rounds[-1][1]
    lines = sum(len(proof[key]) for key in ("reached", "unreached", "reach_unknown"))
    print_table(
        ["Commit", "changed lines of code", "mutants tried", "left out"],
        [[project.commit, lines, proof["mutants_run"], proof["mutants_left_out"]]],
    )


if __name__ == "__main__":
    main()
