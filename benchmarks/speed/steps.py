"""Time and bytes per durable step of 1 KB, beside a bare MULTI/EXEC and the durable workflow engines.

python -m benchmarks.speed.steps [--peers FOLDER] [--rounds 5] [--steps 1000]

Our side is a real worker process, timed from the submission until a client has seen the last event. Only
the state's own work is replaced: a step makes up a command's output, and takes a transition.
"""

import json
import multiprocessing
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from unittest.mock import patch

from benchmarks import workload
from benchmarks.speed.harness import parser, print_machine, print_table
from engine.core import steering
from engine.core.advance import Outcome, advance
from engine.core.events import CommandsRan, Moved, Submitted
from engine.core.machine import State, Trigger
from engine.core.ports import RunLog
from engine.core.snapshot import BASE, CommandResult
from engine.core.task import Task
from engine.processes import pools
from engine.settings import Settings, load_settings
from engine.store import keys
from engine.store.runs import Store, open_store
from workers.pool import Pool
from workers.worker import Worker

OURS, BARE = "Probe Engine", "One bare MULTI/EXEC a step"

Contender = Callable[[int], tuple[float, int]]
"""Takes so many steps, and returns the seconds and the bytes that they cost."""


def _take_step(log: RunLog, _services: object) -> None:
    run = log.run
    result = CommandResult(command="step", exit_code=0, output=os.urandom(512).hex())
    events = (CommandsRan(key="step", purpose="step", snapshot=BASE, results=(result,)),)
    if run.seq + 1 >= 2 * int(run.task.goal):
        ending = steering.cancel(run)
        log.append(advance(run, Outcome((*events, *ending.events), ending.imposed)))
    elif run.state is State.PLAN_DRAFT:  # Straight to the two states that can take turns for ever.
        log.append([*events, Moved(source=run.state, trigger=Trigger.UNIT_DUE, target=State.EXECUTE)])
    else:
        log.append(advance(run, Outcome(events)))


def _work(settings: Settings) -> None:
    with patch("states.take_step", _take_step):
        Worker(Pool(keys.SHARED_QUEUE, None, os.getppid(), False, time.monotonic()), settings, "steps").work()


def _on_disk(store: Store) -> int:
    return int(store.redis.info("persistence")["aof_current_size"])


def _ours(store: Store, steps: int) -> tuple[float, int]:
    run_id, before, began = store.new_run_id(), _on_disk(store), time.perf_counter()
    event = Submitted(run_id=run_id, task=Task(goal=str(steps)), base=None)
    store.submit(event, store.blobs(run_id), keys.SHARED_QUEUE)
    # Asking for the last event alone, since no peer has a reader that decodes every step meanwhile.
    assert store.entries(run_id, after=2 * steps + 1, wait=600)[-1].seq == 2 * steps + 2
    seconds = time.perf_counter() - began
    time.sleep(0.05)  # RQ's records of the job count too.
    return seconds, _on_disk(store) - before


def _bare(store: Store, steps: int) -> tuple[float, int]:
    before, began = _on_disk(store), time.perf_counter()
    for step in range(steps):
        store.redis.pipeline().xadd("bare:log", {"event": os.urandom(512).hex()}).set("bare", step).execute()
    return time.perf_counter() - began, _on_disk(store) - before


@contextmanager
def _peers(environments: Path, folder: Path) -> Iterator[dict[str, Contender]]:
    command = [
        environments.absolute() / "workflows/bin/python",
        "-I",
        Path(__file__).with_name("peer_steps.py"),
    ]
    pipe, env = subprocess.PIPE, {"HOME": str(folder), "BURR_TELEMETRY_ENABLED": "false"}
    with subprocess.Popen(command, cwd=folder, env=env, stdin=pipe, stdout=pipe, text=True) as peer:

        def contender(name: str) -> Contender:
            def take(steps: int) -> tuple[float, int]:
                print(json.dumps([name, steps]), file=peer.stdin, flush=True)
                return tuple(json.loads(peer.stdout.readline()))

            return take

        yield {name: contender(name) for name in json.loads(peer.stdout.readline())}


def _compare(contenders: dict[str, Contender], sizes: tuple[int, int], rounds: int) -> None:
    taken = defaultdict(list)
    for steps in sizes:
        for _ in range(rounds if steps == sizes[-1] else 5 * rounds):
            for name, take in contenders.items():
                taken[name, steps].append(take(steps))

    def row(name: str) -> Iterator[str]:
        yield name
        for steps in sizes:
            pairs = list(zip(taken[name, steps], taken[BARE, steps], strict=True))
            yield f"{median(own[0] for own, _ in pairs) / steps * 1000:.2f}"
            yield f"{median(own[0] / bare[0] for own, bare in pairs):.1f}x"
        yield f"{median(size for _, size in taken[name, sizes[-1]]) / sizes[-1]:,.0f}"

    timings = (title for steps in sizes for title in (f"ms a step, {steps:,} steps", "over bare"))
    print_table(["", *timings, "bytes a step"], (list(row(name)) for name in contenders))


def _growth(store: Store, middle: int) -> None:
    rows = []
    for steps in (max(middle // 10, 2), middle, middle * 10):
        memory = store.redis.info("memory")["used_memory"]
        seconds, size = _ours(store, steps)
        memory = store.redis.info("memory")["used_memory"] - memory
        rows.append(
            [f"{steps:,}", f"{seconds / steps * 1000:.2f}", f"{size // steps:,}", f"{memory // steps:,}"]
        )
    print_table(["Steps in the run", "ms a step", "bytes a step on disk", "in Redis's memory"], rows)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--peers", type=Path, help="the folder that holds the environment `workflows`")
    options.add_argument("--rounds", type=int, default=5)
    options.add_argument("--steps", type=int, default=1000, help="in the long runs")
    given = options.parse_args()
    print_machine()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="steps-")))
        env = workload.environment(folder / "home", "http://127.0.0.1/never-called")
        os.environ["ENGINE_TOOLS"] = env["ENGINE_TOOLS"]
        settings = load_settings(env)
        store = open_store(settings)
        stack.callback(pools.stop, settings)
        store.redis.config_set("auto-aof-rewrite-percentage", 0)  # A rewrite would hide what was written.
        worker = multiprocessing.get_context("spawn").Process(target=_work, args=(settings,))
        worker.start()
        stack.callback(worker.join)
        stack.callback(worker.terminate)
        _ours(store, 10)
        contenders = {BARE: lambda steps: _bare(store, steps), OURS: lambda steps: _ours(store, steps)}
        _compare(
            contenders | (stack.enter_context(_peers(given.peers, folder)) if given.peers else {}),
            (10, given.steps),
            given.rounds,
        )
        _growth(store, given.steps)


if __name__ == "__main__":
    main()
