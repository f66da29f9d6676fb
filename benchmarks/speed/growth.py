"""How a review's time and memory grow with the suite.

python -m benchmarks.speed.growth [--tests 2000 20000]

The suite is generated, and every test runs the changed line. The engine runs in this process's child, with no
server, so that its peak memory is its own.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks import workload
from benchmarks.speed.harness import parser, print_machine, print_table
from engine.core.events import Options, Submitted
from engine.core.fold import start
from engine.core.memory_log import MemoryBlobs, MemoryLog
from engine.core.snapshot import BASE, Write
from engine.core.task import Task
from engine.settings import load_settings
from engine.workspace import capture
from tests.support.bench import write_files
from workers.in_process import services_for, take_steps

VERIFY = f"{sys.executable} -m unittest"
_HEAD = "import unittest\n\nfrom sums import size\n\n\nclass Sizes(unittest.TestCase):\n"
_CASE = "    def test_{0}(self):\n        self.assertEqual(size({1}), {2})\n"
_CHANGE = {
    "sums.py": "def size(n):\n    return abs(n)\n",
    "tests/test_negative.py": _HEAD + _CASE.format("negative", -1, 1),
}


def _suite(tests: int) -> dict[str, str]:
    files = {"sums.py": "def size(n):\n    return n\n", "tests/__init__.py": ""}
    for first in range(0, tests, 100):
        cases = (_CASE.format(n, n, n) for n in range(first, min(first + 100, tests)))
        files[f"tests/test_{first}.py"] = _HEAD + "".join(cases)
    return files


def _measure(folder: Path, tests: int) -> tuple[float, float, float]:
    """The seconds of a plain run and of a review, and the engine's peak MB."""
    write_files(folder, _suite(tests))
    started = time.monotonic()
    subprocess.run([sys.executable, "-B", "-m", "unittest"], cwd=folder, check=True, capture_output=True)
    plain, started = time.monotonic() - started, time.monotonic()

    settings, blobs = load_settings(), MemoryBlobs()
    task = Task(kind="review", goal="Sizes are never negative.", verify=(VERIFY,), repo=str(folder))
    base = capture(task.repo, settings.home, blobs)
    given = Submitted(run_id=f"growth-{tests}", task=task, base=base, options=Options(no_model=True))
    services = services_for(MemoryLog(start(given), blobs), settings)
    assert services.workspace
    edits = [Write(tool="write", path=path, content=text) for path, text in _CHANGE.items()]
    run = take_steps(MemoryLog(start(given.but(head=services.workspace.edit(BASE, edits))), blobs), services)
    if run.issues or not (run.proof and run.proof.witnesses):
        sys.exit(f"The review went wrong: {run.reason}")
    peak = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]
    return plain, time.monotonic() - started, int(peak) * 1024 / 1e6


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--tests", type=int, nargs="+", default=[2000, 20_000], help="the suites' sizes")
    sizes = options.parse_args().tests
    print_machine()
    with tempfile.TemporaryDirectory(prefix="growth-") as scratch:
        os.environ.update(workload.environment(Path(scratch, "home"), "http://127.0.0.1:9/v1"))
        os.environ["PATH"] += os.pathsep + str(Path(sys.executable).parent)  # So that the sandbox shows it.
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
            seen = list(fresh.map(_measure, [Path(scratch, str(size)) for size in sizes], sizes))
    heading = [
        "a plain run, seconds",
        "growth",
        "a review, seconds",
        "growth",
        "the engine's peak MB",
        "growth",
    ]
    print_table(
        ["Tests", *heading],
        (
            [
                f"{size:,}",
                *(text for now, first in zip(row, seen[0], strict=True) for text in _cells(now, first)),
            ]
            for size, row in zip(sizes, seen, strict=True)
        ),
    )


def _cells(figure: float, first: float) -> tuple[str, str]:
    return f"{figure:.1f}", f"{figure / first:.1f}"


if __name__ == "__main__":
    main()
