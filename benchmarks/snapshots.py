"""What snapshots cost on large repositories.

python -m benchmarks.snapshots [FILES ...] [--rounds 21]

Each repository has committed 1 KB files, 20 to a folder beside an ignored `__pycache__`, and one uncommitted
change. Each size is measured in a fresh process. The later steps take turns with `git status`, and their
medians are compared. "command" is a whole call: laying the snapshot out, a one-line write in the sandbox,
and the snapshot after it. "its snapshot" is that less the life of the sandboxed process.
"""

import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.speed.harness import parser
from engine.core.memory_log import MemoryBlobs
from engine.core.snapshot import BASE, Write
from engine.core.task import Task
from engine.workspace import Workspace, capture, sandbox_problem


def git(repo: Path, *arguments: str) -> None:
    settings = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0"]
    subprocess.run(["git", *settings, *arguments], cwd=repo, check=True, capture_output=True)


def make_repository(repo: Path, files: int) -> None:
    for number in range(files):
        path = repo / f"package{number // 1000}/part{number // 20}/module{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number:07}\n" * 64)
    (repo / ".gitignore").write_text("__pycache__/\nbuild/\n*.log\n")
    for folder in list(repo.glob("*/part*")):
        (folder / "__pycache__").mkdir()
        (folder / "__pycache__/module.pyc").touch()
    # Git reads again any file as young as its index, which would flatter the comparison.
    time.sleep(1)
    git(repo, "init")
    git(repo, "add", "--all")
    git(repo, "commit", "--message=Start")
    (repo / "package0/part0/module0.py").write_text("value = None\n")
    os.sync()


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(repo: Path, home: Path, count: int) -> dict[str, float]:
    blobs = MemoryBlobs()
    memory, cpu = peak_megabytes(), time.process_time()
    figures = {"first snapshot, s": timed(lambda: capture(str(repo), home, blobs))}
    figures["first snapshot, s of CPU"] = time.process_time() - cpu
    figures["first snapshot, MB added"] = peak_megabytes() - memory
    figures["the same tree again, s"] = timed(lambda: capture(str(repo), home, blobs))
    base = capture(str(repo), home, blobs)
    workspace = Workspace(base, home=home, blobs=blobs, run_id="1", task=Task(goal=""), sandbox="bubblewrap")
    snapshots = [BASE]
    in_sandbox: list[float] = []

    def edit() -> None:
        change = Write(tool="write", path="package0/part0/module1.py", content=f"{len(snapshots)}\n")
        snapshots.append(workspace.edit(snapshots[-1], [change]))

    def command() -> None:
        (result,) = workspace.run(snapshots[-1], ["echo 1 >> package0/part1/module20.py"], seconds=600)
        assert result.passed and result.after != snapshots[-1], result
        snapshots.append(result.after)
        in_sandbox.append(result.seconds)

    figures["first command, s"] = timed(command)
    steps = {"git status": lambda: git(repo, "status", "--porcelain"), "edit": edit, "command": command}
    rounds = [{name: timed(step) for name, step in steps.items()} for _ in range(count)]
    for times, seconds in zip(rounds, in_sandbox[1:], strict=True):
        times["its snapshot"] = times["command"] - seconds
    medians = {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}
    figures |= {f"{name}, ms": 1000 * seconds for name, seconds in medians.items()}
    status = medians.pop("git status")
    figures |= {f"{name} / git status": seconds / status for name, seconds in medians.items()}
    return figures


def main() -> None:
    options = parser(__doc__)
    options.add_argument("files", type=int, nargs="*", default=[5_000, 50_000])
    options.add_argument("--rounds", type=int, default=21)
    given = options.parse_args()
    columns = []
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        if problem := sandbox_problem(home):
            sys.exit(problem)
        for files in given.files:
            repo = Path(folder, str(files))
            make_repository(repo, files)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                columns.append(pool.apply(measure, (repo, home, given.rounds)))
    print(f"{'files':28}", *(f"{files:>10,}" for files in given.files))
    for name in columns[0]:
        print(f"{name:28}", *(f"{column[name]:10.2f}" for column in columns))


if __name__ == "__main__":
    main()
