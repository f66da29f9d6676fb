"""A one-file fix with an instant HTTP model: the whole command, beside mini-swe-agent and aider.

python -m benchmarks.speed.fix [--peers FOLDER] [--rounds 5]

Everything runs in a network namespace that has only loopback, in a scratch project, with an empty HOME and
a cleared environment. The check is one `grep`, so no time is taken off for it. Memory is sampled in rounds
of its own, over every process that the command starts, detached ones included.
"""

import ctypes
import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmarks import workload
from benchmarks.speed.harness import ENGINE, children_cpu_seconds, parser, print_machine, print_table
from engine.processes import pools
from engine.processes.server import find_server
from engine.settings import load_settings
from engine.workspace import sandbox_problem
from tests.support.model_server import ModelServer, Raw, completion

GOAL = "Spell the greeting right."
OURS = "Probe Engine"
_SET_CHILD_SUBREAPER, _SET_INTERFACE_FLAGS, _INTERFACE_UP = 36, 0x8914, 1


class Trial(NamedTuple):
    seconds: float
    cpu_seconds: float
    calls: int
    proportional_mb: float
    resident_mb: float


def _answer(body: dict[str, Any]) -> object:
    if "response_format" in body:
        return workload.answer(body)
    if "tools" not in body:
        return "greeting.txt\n```\nhello\n```\n"
    turn = sum(message["role"] == "assistant" for message in body["messages"])
    commands = (
        f"sed -i s/helo/hello/ greeting.txt && {workload.CHECK}",
        "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT",
    )
    call = {"name": "bash", "arguments": json.dumps({"command": commands[turn]})}
    calls = [{"id": f"call-{turn}", "type": "function", "function": call}]
    return Raw(200, completion("", finish_reason="tool_calls", tool_calls=calls))


def _commands(peers: Path | None) -> dict[str, list[str]]:
    ours = {OURS: [ENGINE, "submit", "../task-0.yaml"]}
    if not peers:
        return ours
    quiet = "--no-stream --no-pretty --no-analytics --no-check-update --no-show-model-warnings --no-gitignore"
    aider = [f"{peers}/aider/bin/aider", "--model", "openai/scripted", "--yes-always", *quiet.split()]
    return ours | {
        "mini-swe-agent": [
            f"{peers}/mini/bin/mini",
            "-m",
            "openai/scripted",
            "-y",
            "--exit-immediately",
            "-t",
            GOAL,
        ],
        "aider": [*aider, "--auto-test", "--test-cmd", workload.CHECK, "--message", GOAL, "greeting.txt"],
    }


def _environment(folder: Path, url: str) -> dict[str, str]:
    peers = {"OPENAI_API_BASE": url, "LITELLM_LOCAL_MODEL_COST_MAP": "True", "MSWEA_CONFIGURED": "1"}
    peers |= {"MSWEA_COST_TRACKING": "ignore_errors"}
    identity = {
        f"GIT_{who}_{what}": "nobody" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    basics = {"HOME": str(folder / "empty"), "PATH": os.defpath, "LANG": "C.UTF-8"}
    return basics | identity | peers | workload.environment(folder / "home", url)


def _descendants(pid: int) -> Iterator[int]:
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (thread / "children").read_text().split()):
                yield child
                yield from _descendants(child)


def _memory_mb() -> tuple[float, float]:
    """Proportional and resident sizes. The second counts a shared page once for each process that maps it."""
    sizes: dict[str, float] = defaultdict(float)
    for pid in _descendants(os.getpid()):
        with suppress(OSError):
            for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()[1:3]:
                sizes[line.split()[0]] += int(line.split()[1]) * 1024 / 1e6
    return sizes["Pss:"], sizes["Rss:"]


def _trial(name: str, command: list[str], *, weigh: bool) -> Trial:
    with tempfile.TemporaryDirectory(prefix="fix-") as scratch, ModelServer(_answer) as model:
        folder, peaks = Path(scratch), [(0.0, 0.0)]
        env, project = _environment(folder, model.url), folder / "project"
        (folder / "empty").mkdir()
        workload.write_task(folder, 0)
        subprocess.run(
            "git init -q && git add . && git commit -qm base", shell=True, cwd=project, env=env, check=True
        )
        with (folder / "output").open("w+") as output:
            cpu, began = children_cpu_seconds(), time.perf_counter()
            agent = subprocess.Popen(
                command, cwd=project, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            while weigh and agent.poll() is None:
                peaks.append(_memory_mb())
                time.sleep(0.01)
            code, seconds = agent.wait(), time.perf_counter() - began
        pools.stop(load_settings(env))
        with suppress(ChildProcessError):
            while os.wait():
                pass
        cpu = children_cpu_seconds() - cpu
        # Our exit code says that the check passed on the diff, which is not applied until the user asks.
        if code or (name != OURS and (project / "greeting.txt").read_text() != "hello\n"):
            sys.exit(f"{name} did not make the fix:\n{(folder / 'output').read_text()}")
        return Trial(seconds, cpu, len(model.requests), *map(max, zip(*peaks, strict=True)))


def _measure(peers: Path | None, rounds: int) -> None:
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _INTERFACE_UP))
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1)  # Detached processes stay ours to count.
    commands, timed, weighed = _commands(peers), defaultdict(list), defaultdict(list)
    for into, count in ((weighed, min(rounds, 2)), (timed, rounds)):  # The first rounds also warm the caches.
        for _ in range(count):
            for name, command in commands.items():
                into[name].append(_trial(name, command, weigh=into is weighed))
    seconds = {name: median(trial.seconds for trial in timed[name]) for name in commands}
    fastest = min((value for name, value in seconds.items() if name != OURS), default=seconds[OURS])
    print_table(
        [
            "",
            "seconds",
            "over the faster peer",
            "CPU seconds",
            "model calls",
            "peak PSS, MB",
            "peak summed RSS, MB",
        ],
        (
            [
                name,
                f"{seconds[name]:.2f}",
                f"{seconds[name] / fastest:.2f}",
                f"{median(trial.cpu_seconds for trial in timed[name]):.2f}",
                timed[name][-1].calls,
                f"{weighed[name][-1].proportional_mb:.0f}",
                f"{weighed[name][-1].resident_mb:.0f}",
            ]
            for name in commands
        ),
    )


def main() -> None:
    options = parser(__doc__)
    options.add_argument(
        "--peers", type=Path, help="the folder that holds the environments `mini` and `aider`"
    )
    options.add_argument("--rounds", type=int, default=5)
    given = options.parse_args()
    if os.environ.pop("FIX_IS_ISOLATED", ""):
        print_machine()
        _measure(given.peers and given.peers.absolute(), given.rounds)
        return
    # Whatever is missing is installed now, while there is a network.
    tools = Path(os.environ.setdefault("ENGINE_TOOLS", workload.environment(Path(), "")["ENGINE_TOOLS"]))
    with tempfile.TemporaryDirectory() as home:
        path, os.environ["PATH"] = os.environ["PATH"], os.defpath
        find_server(tools)
        if problem := sandbox_problem(Path(home)):
            sys.exit(problem)
    env = os.environ | {"PATH": path, "FIX_IS_ISOLATED": "1"}
    os.execvpe("unshare", ["unshare", "-rn", sys.executable, "-m", __spec__.name, *sys.argv[1:]], env)


if __name__ == "__main__":
    main()
