"""The embedded server's folder, and how to reach the socket in it. Cheap to import."""

import os
import socket
from pathlib import Path

FOLDER = "server"
SOCKET = "socket"
LOCK = "server.lock"
LOG = "server.log"
RESERVE = "reserve"
READY = b"ready"

_LONGEST_ADDRESS = 100


def dial(folder: Path) -> socket.socket:
    connected = socket.socket(socket.AF_UNIX)
    try:
        if len(os.fsencode(folder / SOCKET)) <= _LONGEST_ADDRESS:
            connected.connect(str(folder / SOCKET))
        else:
            import tempfile

            # An address holds about a hundred bytes, so a long path is reached through a short link.
            with tempfile.TemporaryDirectory(dir="/tmp") as short:
                Path(short, "to").symlink_to(folder)
                connected.connect(f"{short}/to/{SOCKET}")
    except BaseException:
        connected.close()
        raise
    return connected


def answers(folder: Path) -> bool:
    try:
        dial(folder).close()
    except OSError:
        return False
    return True
