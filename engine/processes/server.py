"""The private server under ENGINE_HOME. Whoever finds it absent starts it."""

import fcntl
import os
import re
import select
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import EngineError
from engine.processes import aof, launch, server_files
from engine.processes.folders import unwritable
from engine.programs import find_program

if TYPE_CHECKING:
    from engine.settings import Settings

START_SECONDS = 120
OLDEST_VERSION = 7
"""Redis 6 does not see the files of later servers, and would start empty on them without a word."""

_NEARLY_FULL_BYTES = 1 << 16


class NotStarted(EngineError):
    """Another attempt may succeed, once the cause is mended."""


def find_server(home: Path) -> Path:
    return find_program(("valkey-server", "redis-server"), "valkey-server", home, accept=_is_recent)


def ensure_running(settings: "Settings", folder: Path) -> None:
    try:
        with (folder / "start.lock").open("ab") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            if not server_files.answers(folder):
                _start(settings, folder)
    except OSError as error:
        raise NotStarted(str(unwritable(settings.home, error))) from error


def _start(settings: "Settings", folder: Path) -> None:
    program = find_server(settings.home)
    ours, theirs = os.pipe()
    with os.fdopen(ours, "rb") as report:
        try:
            # The server outlives this shell, and has no use for its keys.
            env = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
            command = launch.command("server", program, settings.idle_seconds, theirs)
            launch.detach(command, folder / server_files.LOG, keep=[theirs], env=env)
        finally:
            os.close(theirs)
        waiter = select.poll()
        waiter.register(report, select.POLLIN)
        said = report.read() if waiter.poll(1000 * START_SECONDS) else b"It took too long."
    # With no word at all it was killed, and the caller's next attempt starts another.
    if said and said != server_files.READY:
        raise NotStarted(
            full_disk(folder)
            or _damaged(folder)
            or f"The embedded server did not start. See {folder / server_files.LOG}, which ends:\n"
            + said.decode(errors="replace")
        )


def _damaged(folder: Path) -> str | None:
    if not (damage := aof.find_damage(folder)):
        return None
    return (
        f"The store's log in {folder / aof.FOLDER} is damaged or cut short. {losses(damage)}\n"
        "Put a backup in its place, or run `engine repair`. That keeps a copy, and cuts the damage off."
    )


def losses(damage: aof.Damage) -> str:
    lines = [f"{damage.lost_bytes:,} bytes of it are lost, with any change to a research memory in them."]
    for run, had in damage.had.items():
        if (kept := damage.kept.get(run, 0)) < had:
            fate = f"keeps {kept} of its {had} events" if kept else "is lost"
            lines.append(f"Run {run} {fate}.")
    if damage.in_base:
        lines.append("Any run or memory may have had a part there.")
    return "\n".join(lines)


def _is_recent(program: Path) -> bool:
    with suppress(OSError, subprocess.SubprocessError):
        said = subprocess.run([program, "--version"], capture_output=True, timeout=10, check=True).stdout
        if version := re.search(rb"v=(\d+)\.", said):
            return int(version[1]) >= OLDEST_VERSION
    return False


def full_disk(folder: Path) -> str | None:
    with suppress(OSError):
        usage = shutil.disk_usage(folder)
        # Root may write to the blocks that are held back from others.
        if (usage.total - usage.used if os.geteuid() == 0 else usage.free) < _NEARLY_FULL_BYTES:
            return f"The disk that holds {folder} is full. Free some space there."
    return None
