"""Many whole runs on shared workers, with a model that takes a second: on an empty store, and on a full one.

python -m benchmarks.speed.throughput [--runs 1000] [--workers 32] [--stored 10000] [--model-seconds 1]

The ideal is that every worker waits for the model all of the time. Each run also makes a real workspace,
and runs its check in the sandbox twice.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks import workload
from benchmarks.speed.harness import ENGINE, cpu_seconds, parser, print_machine, print_table
from engine import Client
from engine.core.events import Submitted
from engine.core.fold import fold, start
from engine.store import keys, log
from engine.store.blobs import RunBlobs
from engine.store.runs import Store, create_command
from tests.store.support import pids, until
from tests.support.model_server import ModelServer


def _store_copies(store: Store, run_id: str, count: int) -> None:
    first, *rest = (entry.event for entry in store.entries(run_id))
    assert isinstance(first, Submitted)
    finished = fold(start(first), rest)
    for _ in range(count):
        run = finished.but(id=store.new_run_id())
        log.commit(
            store.link, create_command(run, ""), run, [first.but(run_id=run.id), *rest], RunBlobs(store.link)
        )


def _cpu(home: Path) -> list[float]:
    """Seconds so far: workers, their commands, the server, this process with the model, the whole machine."""
    workers = [cpu_seconds(pid) for pid in pids(home, "worker")]
    user, nice, system, _, _, *interrupts_and_steal = map(int, Path("/proc/stat").read_text().split()[1:9])
    machine = (user + nice + system + sum(interrupts_and_steal)) / os.sysconf("SC_CLK_TCK")
    server = cpu_seconds(pids(home, "server")[0])[0]
    return [*map(sum, zip(*workers, strict=True)), server, time.process_time(), machine]


def _drain(
    client: Client, tasks: list[Path], workers: int, model: ModelServer, model_seconds: float
) -> list[str]:
    store, home = client.store, client.settings.home
    stored = len(store.summaries())
    run_ids = client.submit(*tasks)
    model.requests.clear()
    env = os.environ | workload.environment(home, model.url) | {"ENGINE_REDIS_URL": client.settings.redis_url}
    with subprocess.Popen(
        [ENGINE, "worker", "-n", str(workers)], env=env, cwd=home, stderr=subprocess.DEVNULL
    ) as fleet:
        try:
            until(lambda: store.served(run_ids[0]))
            began, own = time.time(), _cpu(home)
            while store.redis.exists(f"engine:queue:{keys.SHARED_QUEUE}:live"):
                time.sleep(0.1)
            *parts, machine = (after - before for before, after in zip(own, _cpu(home), strict=True))
        finally:
            fleet.terminate()
    finished = store.summaries(len(tasks))
    assert {summary.status for summary in finished} == {"done"}
    seconds = max(summary.updated_at for summary in finished) - began
    ideal = len(model.requests) * model_seconds / workers
    return [
        f"{stored:,}",
        f"{seconds:.1f}",
        f"{ideal / seconds:.0%}",
        " / ".join(f"{1000 * part / len(tasks):.0f}" for part in parts),
        f"{machine / seconds / (os.cpu_count() or 1):.0%}",
    ]


def main() -> None:
    options = parser(__doc__)
    for name, default in (("runs", 1000), ("workers", 32), ("stored", 10_000), ("model-seconds", 1.0)):
        options.add_argument(f"--{name}", type=type(default), default=default)
    given = options.parse_args()
    print_machine()

    def answer(body: dict[str, Any]) -> object:
        due = time.monotonic() + given.model_seconds
        reply = workload.answer(body)
        time.sleep(max(0, due - time.monotonic()))
        return reply

    with tempfile.TemporaryDirectory(prefix="throughput-") as scratch, ModelServer(answer) as model:
        folder = Path(scratch).resolve()
        env = workload.environment(folder / "home", model.url)
        os.environ["ENGINE_TOOLS"] = env["ENGINE_TOOLS"]
        tasks = [workload.write_task(folder, number) for number in range(given.runs)]
        # The embedded server plays the outside one, for as long as `host` holds it.
        host = Client(env)
        try:
            host.store.redis.ping()
            client = Client(env | {"ENGINE_REDIS_URL": f"unix://{folder}/home/server/socket"})
            rows = [_drain(client, tasks, given.workers, model, given.model_seconds)]
            _store_copies(client.store, client.store.resolve("last"), given.stored - given.runs)
            rows += [_drain(client, tasks, given.workers, model, given.model_seconds)]
        finally:
            host.stop()
    cpu = "CPU ms a run: workers / commands / server / scripted model"
    print_table(["Finished runs stored", "seconds", "of the ideal throughput", cpu, "machine busy"], rows)


if __name__ == "__main__":
    main()
