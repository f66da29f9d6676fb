"""Runs the embedded server, and ends it when nobody has used it for a while.

It stays as long as the server does, so it imports as little as it can.
"""

import fcntl
import os
import re
import select
import signal
import subprocess
import sys
import time
from collections import deque
from contextlib import suppress
from io import BufferedRWPair
from pathlib import Path

from engine.processes import aof, server_files
from workers.prctl import die_with_parent, name_process

_CONFIG = {
    "port": "0",
    "unixsocket": server_files.SOCKET,
    "unixsocketperm": "600",
    "save": "",
    "appendonly": "yes",
    "appendfsync": "always",
    "aof-use-rdb-preamble": "no",  # With it, Redis and Valkey refuse each other's files.
    "maxmemory-policy": "noeviction",
    "proto-max-bulk-len": "2gb",
    "client-query-buffer-limit": "4gb",
    "set-proc-title": "no",
}
_HERE = Path()
_RESERVE_BYTES = 1 << 20


def main(arguments: list[str]) -> None:
    """Starts in the server's folder. Tells the client on the pipe `report` that it is ready, or why not."""
    program, idle_seconds, report = arguments[0], float(arguments[1]), int(arguments[2])
    name_process("engine-monitor")
    os.umask(0o077)
    # The server inherits the lock, so no second one opens its files while it lives.
    lock = os.open(server_files.LOCK, os.O_CREAT | os.O_RDWR)
    fcntl.flock(lock, fcntl.LOCK_EX)
    if not aof.reaches_mark(_HERE):
        with suppress(BrokenPipeError):
            os.write(report, b"Its log is not as it was left.")
        return
    server = subprocess.Popen(
        [program, *(word for name, value in _CONFIG.items() for word in (f"--{name}", value))],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
        pass_fds=[lock],
        preexec_fn=(lambda: die_with_parent(signal.SIGTERM)) if sys.platform == "linux" else None,
    )
    signal.signal(signal.SIGTERM, lambda *_: server.terminate())
    assert server.stdout
    output = server.stdout.fileno()
    last_words = _await_ready(output)
    if last_words is not None and server.wait() == -signal.SIGKILL:
        last_words = b""
    with suppress(BrokenPipeError), os.fdopen(report, "wb") as client:
        client.write(server_files.READY if last_words is None else last_words)
    if last_words is None:
        _reserve_room()
        with suppress(OSError):
            _await_idle(output, idle_seconds)
        # The server refuses to stop while it is still writing its first file, so it is asked again.
        while server.poll() is None:
            server.terminate()
            while select.select([output], [], [], 1)[0] and _relay(output):
                pass
            with suppress(subprocess.TimeoutExpired):
                server.wait(1)
        aof.keep_mark(_HERE, with_runs=True)


def _reserve_room() -> None:
    """For `gc` to give up, since on a full disk the server could not even record a deletion."""
    with suppress(OSError):
        disk, reserve = os.statvfs(_HERE), Path(server_files.RESERVE)
        if not reserve.exists() and disk.f_bavail * disk.f_frsize > 2 * _RESERVE_BYTES:
            reserve.write_bytes(os.urandom(_RESERVE_BYTES))  # A disk that compresses would keep no zeros.


def _relay(output: int) -> bytes:
    """Copy what the server says to the log. A full disk must not stop the monitor."""
    said = os.read(output, 1 << 16)
    with suppress(OSError):
        os.write(sys.stdout.fileno(), said)
    return said


def _await_ready(output: int) -> bytes | None:
    """None when the server is ready, or else the last lines that it wrote before it exited."""
    heard = b""
    while said := _relay(output):
        heard += said
        if b"ready to accept connections" in heard.lower():  # Redis 7.0 says so in mid-sentence.
            return None
    return b"\n".join(deque(heard.splitlines(), 3)) or b"It exited without a word."


def _await_idle(output: int, idle_seconds: float) -> None:
    """Returns when the server is idle, has exited, or has lost its socket, as when the home is deleted."""
    with server_files.dial(_HERE) as socket, socket.makefile("rwb") as connection:
        used, earlier = time.monotonic(), None
        while time.monotonic() - used <= idle_seconds and Path(server_files.SOCKET).exists():
            if select.select([output], [], [], min(1, max(0.05, idle_seconds / 4)))[0] and not _relay(output):
                return
            aof.keep_mark(_HERE)
            counts = _count_clients(connection)
            if counts is None or counts[0] > 1 or counts != earlier:
                used, earlier = time.monotonic(), counts


def _count_clients(connection: BufferedRWPair) -> tuple[int, int] | None:
    """How many are connected, the monitor included, and how many ever were. None if it is too busy to say."""
    connection.write(b"INFO clients stats\r\n")
    connection.flush()
    if not (header := connection.readline()).startswith(b"$"):
        return None
    facts = dict(re.findall(rb"(\w+):(\d+)\r", connection.read(int(header[1:]) + 2)))
    return int(facts[b"connected_clients"]), int(facts[b"total_connections_received"])
