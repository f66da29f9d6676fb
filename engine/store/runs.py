"""The store, as its clients see it."""

import re
import secrets
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from redis import Redis, ResponseError

from engine.core.advance import Outcome, advance
from engine.core.events import Submitted
from engine.core.fold import fold, start
from engine.core.machine import State
from engine.core.ports import Blobs
from engine.core.run import Run, RunStatus
from engine.core.task import KindName
from engine.core.title import title_of
from engine.errors import EngineError, InputError
from engine.processes import locks
from engine.store import embedded, keys, log
from engine.store.blobs import RunBlobs
from engine.store.link import KEPT, READ_SECONDS, Link, Unavailable, connect, stamp
from engine.store.log import LogEntry

if TYPE_CHECKING:
    from engine.settings import Settings

RUN_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_LETTERS = "bcdfghjkmnpqrstvwxz"  # No vowels, so no words; no `l`, so no id begins like `last`.
_LISTED = 5


class Summary(NamedTuple):
    run_id: str
    status: RunStatus
    state: State
    kind: KindName
    goal: str
    submitted_at: float
    updated_at: float
    tokens: int

    @property
    def title(self) -> str:
        return title_of(self.goal)


def open_store(settings: "Settings") -> "Store":
    """The store that the settings name. The embedded server is started if it is not running."""
    link = connect(settings.redis_url) if settings.redis_url else embedded.connect(settings)
    patient = link.try_again
    if settings.redis_url:
        link.try_again = lambda *_: False  # A server that is not there at all is most likely a wrong URL.
    link.command("open")
    link.try_again = patient
    return Store(link, home=settings.home, outside=bool(settings.redis_url))


class Store:
    def __init__(self, redis: Redis | Link, *, home: Path | None = None, outside: bool = True) -> None:
        self.link = redis if isinstance(redis, Link) else Link(redis)
        self.redis = self.link.redis
        self._home = home
        self._outside = outside

    def close(self) -> None:
        """Drop the connections, so that an idle embedded server may exit. Any later call makes new ones."""
        self.redis.connection_pool.disconnect()

    def warnings(self) -> list[str]:
        """How an outside Redis could lose runs."""
        if not self._outside:
            return []
        # Hosted services hide CONFIG, but most of them answer INFO.
        known = self._ask(self.redis.info) | self._ask(lambda: self.redis.config_get("appendfsync"))
        found = []
        if known.get("aof_enabled") == 0:
            found.append("Redis keeps no append-only file, so a crash can lose runs. Set appendonly yes.")
        elif known.get("appendfsync", "always") != "always":
            found.append("Redis can lose its latest commits in a crash. Set appendfsync always.")
        if known.get("maxmemory") and known.get("maxmemory_policy", "").startswith("allkeys"):
            found.append("Redis may evict runs when its memory is full. Set maxmemory-policy noeviction.")
        return found

    def new_run_id(self) -> str:
        return secrets.choice(_LETTERS) + "".join(secrets.choice(_LETTERS + "23456789") for _ in range(9))

    def blobs(self, run_id: str) -> Blobs:
        """Reads any blob. What is put becomes the run's when this is handed to `submit` or `steer`."""
        return RunBlobs(self.link)

    def submit(self, event: Submitted, blobs: Blobs, queue: str) -> None:
        run = start(event)
        if log.commit(self.link, create_command(run, queue), run, [event], _ours(blobs)) == b"stale":
            raise InputError(f"There is already a run {run.id}.")

    def load(self, run_id: str) -> Run:
        return log.load(self.link, run_id)

    def entries(self, run_id: str, after: int = 0, wait: float = 0) -> list[LogEntry]:
        """The events that follow number `after`, waiting up to `wait` seconds for the first of them."""
        deadline = time.monotonic() + wait
        found = log.read(self.link, run_id, after)
        while not found and wait > 0:
            block = max(1, round(1000 * min(wait, READ_SECONDS / 2)))
            if self.link.call(
                partial(self.redis.xread, {keys.log(run_id): f"{after}-0"}, count=1, block=block)
            ):
                found = log.read(self.link, run_id, after)
            else:
                self._check_writable()
            wait = deadline - time.monotonic()
        return found

    def resolve(self, name: str) -> str:
        """The id of the run that `name` means: an id, a prefix of only one, or `last`."""
        if name == "last":
            if newest := self._newest(1):
                return newest[0]
            raise InputError("There are no runs yet. Start one with `engine review` or `engine run`.")
        matches: list[str] = []
        if RUN_ID.fullmatch(name):
            if self.link.call(lambda: self.redis.exists(keys.run(name))):
                return name
            rows = self.link.call(lambda: dict(self.redis.zscan_iter(keys.RUNS, f"{name}*", count=5000)))
            matches = sorted(run_id.decode() for run_id in rows)
        if not matches:
            raise InputError(f"There is no run {name!r}. `engine list` shows them all.")
        if len(matches) > 1:
            listed = ", ".join(matches[:_LISTED]) + (", …" if len(matches) > _LISTED else "")
            raise InputError(f"{name!r} begins {len(matches)} run ids: {listed}. Type more of it.")
        return matches[0]

    def summaries(self, limit: int | None = None) -> list[Summary]:
        """The newest runs first. No log is read."""
        run_ids = self._newest(limit)
        fields = self.link.for_each(
            run_ids, lambda pipe, name: pipe.hmget(keys.run(name), Summary._fields[1:])
        )
        rows = zip(run_ids, fields, strict=True)
        return [_summary(run_id, [value.decode() for value in row]) for run_id, row in rows if row[0]]

    def steer(
        self,
        run_id: str,
        act: Callable[[Run], Outcome],
        *,
        queue: str | None = None,
        blobs: Blobs | None = None,
    ) -> Run:
        """Commit the user's move, and take the run from its worker. `act` is asked again if the run moved."""
        ours, run = _ours(blobs or self.blobs(run_id)), self.load(run_id)
        while events := advance(run, act(run)):
            command = ("steer", run_id, queue or "", stamp(), self.link.channel(""))
            steered = fold(run, events)
            if log.commit(self.link, command, steered, events, ours) == b"stored":
                return steered
            newer = log.load(self.link, run_id, run)
            run = newer if newer.seq > run.seq else self.load(run_id)  # It was removed meanwhile.
        return run

    def adopt(self, run_id: str, queue: str) -> None:
        """Move a live run to another queue. Any other run is left as it is."""
        self.link.command("adopt", run_id, queue, stamp(), self.link.channel(""))

    def served(self, run_id: str) -> bool:
        """Whether any worker serves the run's queue, or is starting up to."""
        stored = self.link.call(lambda: self.redis.hget(keys.run(run_id), "queue"))
        if not stored:
            return False
        queue = cast("bytes", stored).decode()
        if self._home and locks.has_pool(self._home, queue):
            return True
        listeners: Any = self.link.call(lambda: self.redis.pubsub_numsub(self.link.channel(queue)))
        return bool(listeners[0][1])

    def remove(self, run_ids: Iterable[str]) -> int:
        """Delete runs for good, with the blobs that only they used. One that is on a queue is kept."""
        return sum(self.link.command("remove", run_id) == 1 for run_id in run_ids)

    def compact(self) -> int:
        """Have the embedded server drop from its file what was removed. Returns the bytes freed."""
        if self._outside:  # It has its own schedule.
            return 0
        before = self._settled_size()
        self._ask(lambda: {"started": self.redis.bgrewriteaof()})
        return max(before - self._settled_size(), 0)

    def _settled_size(self) -> int:
        while (facts := self._ask(lambda: self.redis.info("persistence"))).get("aof_rewrite_in_progress"):
            time.sleep(0.02)
        return int(facts.get("aof_current_size", 0))

    def _newest(self, limit: int | None) -> list[str]:
        if limit is not None and limit <= 0:
            return []
        rows: Any = self.link.call(lambda: self.redis.zrevrange(keys.RUNS, 0, (limit or 0) - 1))
        return [run_id.decode() for run_id in rows]

    def _check_writable(self) -> None:
        """Workers wait in silence for a Redis that refuses writes, so whoever waits for them is told."""
        if fault := self.link.diagnose():
            raise Unavailable(f"{fault} {KEPT}")
        self.link.command("try_write")

    def _ask(self, question: Callable[[], Any]) -> dict[str, Any]:
        def ask() -> dict[str, Any]:
            try:
                return dict(question())
            except ResponseError:
                return {}

        return self.link.call(ask)


def create_command(run: Run, queue: str) -> tuple[str | bytes, ...]:
    if not RUN_ID.fullmatch(run.id):
        raise InputError(f"{run.id!r} is not a run id: it may hold only letters, digits, - and _.")
    return ("create", run.id, run.task.kind, run.task.goal.encode(errors="replace"), queue, stamp())


def _ours(blobs: Blobs) -> RunBlobs:
    if not isinstance(blobs, RunBlobs):
        raise TypeError("a commit carries only blobs that come from Store.blobs()")
    return blobs


def _summary(run_id: str, row: list[Any]) -> Summary:
    status, state, kind, goal, submitted_at, updated_at, tokens = row
    if state not in State.__members__:
        raise EngineError(f"Run {run_id} is in a state that only a newer Probe Engine knows. Upgrade it.")
    return Summary(
        run_id, status, State(state), kind, goal, float(submitted_at), float(updated_at), int(tokens)
    )
