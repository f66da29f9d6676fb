"""Starting a process of ours. It is named by its role, and the launcher knows which module plays that."""

import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

LOG_BYTES = 1 << 20

_LAUNCHER = Path(__file__).resolve().parents[2] / "probe_engine_launcher.py"


def command(role: str, *arguments: object) -> list[str]:
    return [sys.executable, "-P", str(_LAUNCHER), role, *map(str, arguments)]


def detach(command: Sequence[str], log: Path, *, keep: Sequence[int], env: Mapping[str, str]) -> int:
    """Start a process that outlives this one and its terminal. Returns where its part of the log begins."""
    if log.exists() and log.stat().st_size > LOG_BYTES:
        log.replace(log.with_suffix(".old"))
    with log.open("ab") as output:
        start = output.tell()
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=log.parent,
            env=env,
            pass_fds=keep,
            start_new_session=True,
        )
    threading.Thread(target=process.wait, daemon=True).start()  # A long-lived caller collects no zombies.
    return start
