"""The connection to the embedded server. It has the server started when it finds none."""

import socket
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any

from redis import ConnectionPool, Redis, UnixDomainSocketConnection

from engine.processes import server, server_files
from engine.processes.folders import private_folder
from engine.store.link import Link, Unavailable, client_options

if TYPE_CHECKING:
    from engine.settings import Settings

may_start = ContextVar("may_start", default=True)
"""False for a read that nobody asked for just now, which must not undo `engine stop`."""


class _Connection(UnixDomainSocketConnection):
    def __init__(self, *, start_server: Callable[[], None], **options: Any) -> None:
        super().__init__(**options)  # type: ignore[no-untyped-call]
        self._start_server = start_server

    def _connect(self) -> socket.socket:
        folder = Path(self.path).parent
        try:
            connected = server_files.dial(folder)
        except (FileNotFoundError, ConnectionRefusedError):
            if not may_start.get():
                raise Unavailable("The engine is stopped.") from None
            self._start_server()
            connected = server_files.dial(folder)
        connected.settimeout(self.socket_timeout)
        return connected


def connect(settings: "Settings") -> Link:
    folder = private_folder(settings.home, server_files.FOLDER)

    def start_server() -> None:
        try:
            server.ensure_running(settings, folder)
        except server.NotStarted as error:
            raise Unavailable(str(error)) from error

    pool = ConnectionPool(
        _Connection, path=str(folder / server_files.SOCKET), start_server=start_server, **client_options()
    )
    return Link(Redis.from_pool(pool), diagnose=lambda: server.full_disk(folder))
