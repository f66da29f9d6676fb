"""One real server for all tests of this process. It runs the store's Lua far faster than fakeredis does."""

import subprocess
from contextlib import ExitStack
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from redis import Redis

from engine.processes.server import find_server
from engine.store.link import client_options

DATABASES = 4096

_numbers = count()
_running = ExitStack()
stop = _running.close


def empty_database():
    return Redis(unix_socket_path=_socket(), db=next(_numbers), **client_options())


@cache
def _socket():
    folder = Path(_running.enter_context(TemporaryDirectory()))
    options = ["--port", "0", "--unixsocket", "socket", "--save", "", "--databases", str(DATABASES)]
    server = subprocess.Popen([find_server(folder), *options], cwd=folder, stdout=subprocess.PIPE)
    _running.enter_context(server)
    _running.callback(server.kill)
    assert any(b"ready to accept" in line.lower() for line in server.stdout), "the server did not start"
    return str(folder / "socket")
