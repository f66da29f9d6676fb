"""A run's log: reading it, and adding to it under a lease."""

import math
import secrets
import threading
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from engine.core.events import Event, Submitted
from engine.core.fold import fold, start
from engine.core.run import Run
from engine.errors import InputError, Interrupted
from engine.store import codec, keys
from engine.store.blobs import RunBlobs
from engine.store.link import Argument, Link, stamp

LEASE_SECONDS = 6.0
_VERDICT_SECONDS = 0.25


class LogEntry(NamedTuple):
    seq: int
    at: float
    event: Event


def read_stored(link: Link, run_id: str, after: int = 0) -> list[tuple[float, bytes]]:
    """The time and the JSON of each event that follows number `after`."""
    rows: Any = link.call(lambda: link.redis.xrange(keys.log(run_id), f"{after + 1}-0"))
    return [(float(fields[b"at"]), fields[b"event"]) for _, fields in rows]


def read(link: Link, run_id: str, after: int = 0) -> list[LogEntry]:
    stored = read_stored(link, run_id, after)
    events = codec.decode(run_id, [text for _, text in stored], RunBlobs(link))
    return [LogEntry(after + index + 1, stored[index][0], event) for index, event in enumerate(events)]


def load(link: Link, run_id: str, known: Run | None = None) -> Run:
    """The run as it stands. Given an earlier fold of it, only the newer events are read."""
    events = [entry.event for entry in read(link, run_id, known.seq if known else 0)]
    if known:
        return fold(known, events)
    if not events or not isinstance(events[0], Submitted):
        raise InputError(f"There is no run {run_id}. `engine list` shows them all.")
    return fold(start(events[0]), events[1:])


def commit(
    link: Link, command: Sequence[Argument], run: Run, events: Sequence[Event], blobs: RunBlobs
) -> Any:
    """Send `command` the events that led up to `run`, with the blobs that are pending."""
    at = time.time()
    return send(link, command, run, [(at, codec.encode(event, blobs)) for event in events], blobs)


def send(
    link: Link, command: Sequence[Argument], run: Run, stored: Sequence[tuple[float, bytes]], blobs: RunBlobs
) -> Any:
    pending = blobs.pending()
    tokens = sum(usage.tokens for usage in run.usage.values())
    batch: list[Argument] = [run.seq - len(stored), int(run.live), run.status, run.state.value, tokens]
    batch += [len(stored), *(part for at, text in stored for part in (f"{at:.6f}", text))]
    batch += [len(pending), *(part for blob in pending.items() for part in blob)]
    answer = link.command(str(command[0]), *command[1:], *batch)
    if answer not in (b"stale", -1):
        blobs.mark_committed(list(pending))
    return answer


class _Stop(threading.Event):
    """While the lease is in doubt, as after a pause, whoever asks waits a moment for the heartbeat's word."""

    lease_ends = math.inf
    """By the wall clock, which runs on while a laptop sleeps."""

    @property
    def in_doubt(self) -> bool:
        return time.time() > self.lease_ends

    def is_set(self) -> bool:
        return self.wait(_VERDICT_SECONDS) if self.in_doubt else super().is_set()


class LeasedLog:
    """The `RunLog` of the worker that holds a run's lease."""

    def __init__(self, link: Link, run: Run, *, holder: str = "", slice_seconds: float = math.inf) -> None:
        self.run = run
        self.blobs = RunBlobs(link)
        self.lease = f"{holder}/{secrets.token_hex(6)}"
        self.stop = _Stop()
        """Set to end the command or model call under way."""
        self.deaths = 0
        """Workers that died holding this run, since its last commit."""
        self._link = link
        self._slice_ends = time.monotonic() + slice_seconds
        self._others_wait = False
        self._lease_seconds = 0.0

    def acquire(self, seconds: float, *, queue: str = "", job_id: str = "") -> bool:
        """False if the run needs no worker, has one, or is on another queue."""
        self._lease_seconds, self.stop.lease_ends = seconds, time.time() + seconds
        granted = self._link.command("acquire", self.run.id, self.lease, int(seconds * 1000), queue, job_id)
        if not granted:
            return False
        length, self.deaths = granted
        if length != self.run.seq:
            self.run = load(self._link, self.run.id, self.run if length > self.run.seq else None)
        return True

    def renew(self, link: Link) -> None:
        """Extend the lease, or set `stop` if it is lost. A heartbeat brings a link that does not wait."""
        ends = time.time() + self._lease_seconds
        if link.command("renew", self.run.id, self.lease, int(self._lease_seconds * 1000)):
            self.stop.lease_ends = ends
        else:
            self.stop.set()

    def release(self) -> None:
        """Give the run back to its queue. One that is no longer live left it with its last commit."""
        if self.run.live:
            self._link.command("release", self.run.id, self.lease, stamp())

    def append(self, events: Sequence[Event]) -> None:
        # `stop` is not consulted: a reply that has been paid for is worth keeping during a shutdown.
        if not events:
            return
        run = fold(self.run, events)
        waiting = commit(self._link, ("append", run.id, self.lease), run, events, self.blobs)
        if waiting < 0:
            self.stop.set()
            raise Interrupted(f"run {run.id} is no longer this worker's")
        self.run, self._others_wait = run, waiting > 0

    def checkpoint(self) -> None:
        if self.stop.in_doubt:
            self.renew(self._link)  # After a pause, the next reply may have been paid for by another worker.
        if self.stop.is_set():
            raise Interrupted(f"the worker was told to let go of run {self.run.id}")
        # Only a commit reports waiting jobs, so every slice makes progress, however short it is.
        if self._others_wait and time.monotonic() > self._slice_ends:
            raise Interrupted(f"the time slice of run {self.run.id} is over")
