"""Starting and stopping workers. A pool is a supervisor and the workers that it keeps on one queue."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from engine.errors import EngineError, InputError
from engine.processes import launch, locks, server_files
from engine.processes.folders import private_folder, unwritable
from engine.settings import authorities

if TYPE_CHECKING:
    from engine.settings import Settings

STOP_SECONDS = 30
LAST_LINES = 12

_LOGS, _LOG = "logs", "workers.log"


def start(settings: "Settings", queue: str, count: int, env: Mapping[str, str] | None = None) -> int:
    """Give one submission its own workers, and return at once with the place in the log where they begin.

    They wait for the first run as long as this process lives, and leave when no run on `queue` is live.
    """
    try:
        lock = locks.create(settings.home, queue)
        try:
            log = private_folder(settings.home, _LOGS) / _LOG
            command = _supervisor(queue, count, lock, allow_unsandboxed=True)
            return launch.detach(command, log, keep=[lock], env=_environment(settings, env))
        finally:
            os.close(lock)
    except OSError as error:
        raise unwritable(settings.home, error) from error


def last_words(settings: "Settings", since: int | None) -> str:
    """For an error about workers that are gone. `since` is what `start` returned, if it was called here."""
    log, lines = settings.home / _LOGS / _LOG, []
    if since is not None:
        with suppress(OSError):
            lines = log.read_bytes()[since:].decode(errors="replace").splitlines()[-LAST_LINES:]
    return "\n  ".join([f"Their log, {log}, ends:", *lines]) if lines else f"Their log is {log}."


def dismiss(settings: "Settings", queue: str) -> None:
    """Send away a submission's own workers, when it turns out to have no run for them."""
    for path in locks.files(settings.home, queue):
        path.unlink(missing_ok=True)


def serve(settings: "Settings", queue: str, count: int, *, allow_unsandboxed: bool = False) -> int:
    """Keep `count` workers on `queue` until SIGTERM or SIGINT. Returns the exit code."""
    with ExitStack() as undo:
        # The workers of an outside Redis belong to whoever started them, and `stop` leaves them alone.
        lock = -1 if settings.redis_url else locks.create(settings.home, queue)
        keep = [lock] if lock >= 0 else []
        for descriptor in keep:
            undo.callback(os.close, descriptor)
        supervisor = subprocess.Popen(
            _supervisor(queue, count, lock, allow_unsandboxed=allow_unsandboxed),
            stdin=subprocess.DEVNULL,
            env=_environment(settings, None),
            pass_fds=keep,
            # Ctrl-C must not reach the runs' commands, where it would look like their own failure.
            start_new_session=True,
        )
        undo.callback(supervisor.terminate)
        for number in (
            (signal.SIGTERM, signal.SIGINT) if threading.current_thread() is threading.main_thread() else ()
        ):
            undo.callback(signal.signal, number, signal.signal(number, lambda *_: supervisor.terminate()))
        return 0 if supervisor.wait() in (0, -signal.SIGTERM) else 1


def stop(settings: "Settings") -> None:
    """Stop this home's workers, which hand their runs back, and then its server."""
    with ExitStack() as files:
        held = []
        for path in locks.files(settings.home):
            with suppress(FileNotFoundError):
                held.append(files.enter_context(path.open("rb")).fileno())
                path.unlink()
        _wait(lambda: all(map(locks.is_free, held)), f"Some workers of {settings.home}")
    folder = settings.home.absolute() / server_files.FOLDER
    with suppress(FileNotFoundError), (folder / server_files.LOCK).open("rb") as lock:

        def has_stopped() -> bool:
            with suppress(OSError), server_files.dial(folder) as server:
                server.settimeout(STOP_SECONDS)
                server.sendall(b"SHUTDOWN\r\n")
                if not server.recv(1):  # It hangs up as it exits. A client may then start it again.
                    time.sleep(0.01)
                    return locks.is_free(lock.fileno()) or server_files.answers(folder)
            return locks.is_free(lock.fileno())

        _wait(has_stopped, f"The embedded server in {folder}")


def _supervisor(queue: str, count: int, lock: int, *, allow_unsandboxed: bool) -> list[str]:
    if count < 1:
        raise InputError(f"The number of workers must be 1 or more, not {count}.")
    return launch.command("supervisor", queue, count, lock, os.getpid(), int(allow_unsandboxed))


def _environment(settings: "Settings", env: Mapping[str, str] | None) -> dict[str, str]:
    """The workers read their settings from this, and must find the same store as the caller did."""
    result = {**(os.environ if env is None else env), "ENGINE_HOME": str(settings.home.absolute())}
    if settings.redis_url:
        result["ENGINE_REDIS_URL"] = settings.redis_url
    return result | authorities(result)


def _wait(is_done: Callable[[], bool], who: str) -> None:
    deadline = time.monotonic() + STOP_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            raise EngineError(f"{who} did not stop within {STOP_SECONDS} s, and may be suspended. Try again.")
        time.sleep(0.01)
