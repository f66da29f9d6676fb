"""Runs under random kills and pauses, each compared with its undisturbed twin.

python -m benchmarks.chaos [--runs 200] [--kills 500] [--pauses 20] [--seed 1] [--embedded]

The seed fixes the order of the blows, and the share of the work after which each falls.
"""

import argparse
import json
import operator
import os
import random
import re
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks import workload
from benchmarks.deployments import Deployment, Embedded, Shared
from engine import Client
from engine.core.events import ModelReplied
from engine.files.entries import remove
from engine.research.memory import Memory
from engine.store import keys
from engine.store.blobs import name_of
from engine.store.log import LEASE_SECONDS, LogEntry
from tests.store.support import pids, processes, until
from tests.support.model_server import ModelServer
from workers.job import DEATHS

BATCH = 4
MODEL_SECONDS = 0.1
WAKING_SECONDS = 0.5
STALL_SECONDS = 120

Prompt = tuple[str, ...]


@dataclass
class Outcome:
    logs: list[list[LogEntry]]
    asked: list[tuple[Prompt, float]]
    results: list[object]
    restarts: int
    on_both_hosts: int
    left_behind: dict[int, str]
    seconds: float


@dataclass
class Storm:
    """Deals its blows evenly over the first nine tenths of the replies that the twins recorded."""

    home: Path
    blows: list[str]
    replies: int
    chance: random.Random
    dealt: Counter[str] = field(default_factory=Counter)
    killed: int = 0
    paused: list[threading.Timer] = field(default_factory=list)
    asleep: set[int] = field(default_factory=set)
    woken_at: list[float] = field(default_factory=list)

    def strike(self, engine: Deployment, live: Sequence[str], progress: int) -> None:
        client = engine.client
        due = len(self.blows) * progress / (0.9 * self.replies)
        while self.dealt.total() < min(due, len(self.blows)):
            time.sleep(self.chance.uniform(0, MODEL_SECONDS))
            # A few more deaths in a row, and the engine would rightly block that run.
            deaths = (int(client.store.redis.hget(keys.run(run), "deaths") or 0) for run in live)
            blow = self.blows[self.dealt.total()]
            if client.store.link.call(lambda: max(deaths, default=0)) >= DEATHS - 2:  # noqa: B023
                return
            if not (self._pause(client, live) if blow == "pause" else self._kill(engine, blow)):
                return
            self.dealt[blow] += 1
            engine.restart()

    def _kill(self, engine: Deployment, victim: str) -> bool:
        place = self.chance.choice(engine.hosts) if victim.startswith("host") else self.home
        if victim.startswith(("host", "everything")):
            # Again and again, since one of them may have started another in the meantime.
            found = set[int]()
            until(lambda: found.update(now := _kill_all(processes(place))) or not now)
        else:
            found = _kill_all(self.chance.sample(some, 1) if (some := pids(place, victim)) else ())
            until(lambda: found.isdisjoint(processes(place)))
        if victim == "host and disk":
            remove(place)
        self.killed += len(found)
        # Every embedded pool may be without its supervisor already.
        return bool(found) or (victim == "pool" and not engine.hosts)

    def _pause(self, client: Client, live: Sequence[str]) -> bool:
        def holders() -> list[Any]:
            leases = filter(None, (client.store.redis.hget(keys.run(run), "lease") for run in live))
            return [client.store.redis.hget(b"rq:worker:" + lease.split(b"/")[0], "pid") for lease in leases]

        busy = sorted(
            {int(pid) for pid in client.store.link.call(holders) if pid} & set(pids(self.home, "worker"))
        )
        busy = [pid for pid in busy if pid not in self.asleep]
        if not busy or not _signal(pid := self.chance.choice(busy), signal.SIGSTOP):
            return False

        def wake() -> None:
            if pid in pids(self.home, "worker"):
                self.woken_at.append(time.time())
                _signal(pid, signal.SIGCONT)
            self.asleep.discard(pid)

        self.asleep.add(pid)
        self.paused.append(threading.Timer(LEASE_SECONDS + self.chance.uniform(1.5, 3), wake))
        self.paused[-1].start()
        return True


def _signal(pid: int, number: int) -> bool:
    with suppress(ProcessLookupError):
        os.kill(pid, number)
        return True
    return False


def _kill_all(some: Iterable[int]) -> set[int]:
    return {pid for pid in some if _signal(pid, signal.SIGKILL)}


def play(
    deployment: type[Deployment], home: Path, tasks: Sequence[Path], storm: Storm | None = None
) -> Outcome:
    """Take every task to rest as a user would: submit in batches, and restart what has died."""
    asked: list[tuple[Prompt, float]] = []

    def answer(body: dict[str, Any]) -> object:
        asked.append((tuple(name_of(m["content"].encode()) for m in body["messages"]), time.time()))
        time.sleep(MODEL_SECONDS)
        return workload.answer(body)

    began, run_ids = time.monotonic(), list[str]()
    with ModelServer(answer) as model, deployment(home, model.url) as engine:
        client, progress, progressed_at = engine.client, 0, began
        while (live := _live(client)) or len(run_ids) < len(tasks):
            if len(live) <= BATCH and (batch := tasks[len(run_ids) :][: BATCH if storm else None]):
                run_ids += client.submit(*batch)
            engine.restart(live)
            if (now := len({prompt for prompt, _ in asked})) > progress:
                progress, progressed_at = now, time.monotonic()
            elif time.monotonic() - progressed_at > STALL_SECONDS:
                raise TimeoutError(f"no progress on {live}")
            if storm:
                storm.strike(engine, live, progress)
            time.sleep(0.1)
        for timer in storm.paused if storm else ():
            timer.join()
        logs = [client.store.entries(run_id) for run_id in run_ids]
        results = [_result(client, run_id) for run_id in run_ids]
    seconds, deadline = time.monotonic() - began, time.monotonic() + 5
    while (left_behind := _strays(home)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return Outcome(logs, asked, results, engine.restarts, _on_both_hosts(model), left_behind, seconds)


def _result(client: Client, run_id: str) -> object:
    """What a run leaves outside its log: the files of its diff, or conclusions in a memory."""
    if (task := client.load(run_id).task).kind != "research":
        return client.diff(run_id)
    return [(each.claim, len(each.changes)) for each in Memory(client.store.redis, task.memory)]


def _on_both_hosts(model: ModelServer) -> int:
    """How many cases were asked about under two keys."""
    calls = zip(model.requests, model.headers, strict=True)
    pairs = {(re.findall(r"\(case \d+", str(body))[0], headers["authorization"]) for body, headers in calls}
    return len(pairs) - len(dict(pairs))


def _live(client: Client) -> list[str]:
    return [run.run_id for run in client.runs() if run.status in ("queued", "running")]


def _strays(folder: Path) -> dict[int, str]:
    """The engine's processes, and sandboxes, which work in / but name the folder."""
    found = processes(folder)
    for entry in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if os.fsencode(folder) in (command := entry.read_bytes()):
                found[int(entry.parent.name)] = os.fsdecode(command.partition(b"\0")[0])
    return found


def _story(log: Sequence[LogEntry]) -> list[object]:
    """Every event, without what must differ between twins: the run's id, and durations."""

    def timeless(fields: dict[str, object]) -> dict[str, object]:
        return {name: value for name, value in fields.items() if name not in ("run_id", "seconds")}

    return [json.loads(entry.event.model_dump_json(), object_hook=timeless) for entry in log]


def _asked_again(outcome: Outcome) -> list[float]:
    """When each request arrived whose reply was in the log already."""
    recorded = {
        tuple(name for _, name in entry.event.prompt): entry.at
        for log in outcome.logs
        for entry in log
        if isinstance(entry.event, ModelReplied)
    }
    return [at for prompt, at in outcome.asked if at > recorded.get(prompt, at)]


def chaos(
    deployment: type[Deployment], folder: Path, runs: int, blows: list[str], seed: int
) -> tuple[dict[str, object], dict[str, int]]:
    """What was done, and the faults, which must all be 0."""
    with workload.mixed_tasks(folder, runs) as tasks:
        calm = play(deployment, folder / "calm", tasks)
        storm = Storm(folder / "storm", blows, len({prompt for prompt, _ in calm.asked}), random.Random(seed))
        stormy = play(deployment, storm.home, tasks, storm)
    endings = Counter(f"{log[0].event.task.kind} {log[-1].event.target}" for log in stormy.logs)  # type: ignore[union-attr]
    # A worker that is paused as it sends a request completes that when it wakes. No lease can prevent it.
    again = _asked_again(stormy)
    on_waking = sum(any(0 <= at - woken < WAKING_SECONDS for woken in storm.woken_at) for at in again)
    facts = {
        "runs": ", ".join(f"{count} {state}" for state, count in endings.most_common()),
        "events": sum(map(len, stormy.logs)),
        "blows": ", ".join(f"{count} {name}" for name, count in storm.dealt.most_common()),
        "processes killed": storm.killed,
        "restarts of a service, or `engine resume` if embedded": stormy.restarts,
        "runs that called the model from both hosts": stormy.on_both_hosts,
        "model calls, calm / under blows": f"{len(calm.asked)} / {len(stormy.asked)}",
        "recorded replies asked for again as a paused worker woke": on_waking,
        "seconds under blows": f"{stormy.seconds:.0f}",
    }
    hopeless = sum("hopeless" in task.read_text() for task in tasks)
    faults = {
        "runs not done, apart from the hopeless": sum(n for end, n in endings.items() if "DONE" not in end)
        - hopeless,
        "runs whose events differ from their twin's": sum(
            _story(one) != _story(other) for one, other in zip(calm.logs, stormy.logs, strict=True)
        ),
        "diffs or memories that differ": sum(map(operator.ne, calm.results, stormy.results)),
        "recorded replies asked for again at any other time": len(again) - on_waking,
        "tracebacks in logs": sum(
            log.read_bytes().count(b"Traceback (most") for log in folder.glob("*/**/*.log")
        ),
        "processes left behind": len(calm.left_behind | stormy.left_behind),
    }
    return facts, faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in (("runs", 200), ("kills", 500), ("pauses", 20), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--embedded", action="store_true", help="one home, not a Redis and two hosts")
    given = parser.parse_args()
    deployment = Embedded if given.embedded else Shared
    victims = deployment.VICTIMS
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each new pool would compile the product again.
    chance = random.Random(given.seed)
    blows = chance.choices(list(victims), list(victims.values()), k=given.kills) + ["pause"] * given.pauses
    chance.shuffle(blows)
    with tempfile.TemporaryDirectory(prefix="chaos-") as folder:
        facts, faults = chaos(deployment, Path(folder).resolve(), given.runs, blows, given.seed)
    print(
        "| | |\n|---|---|", *(f"| {name} | {value} |" for name, value in (facts | faults).items()), sep="\n"
    )
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
