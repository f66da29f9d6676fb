"""The app, and the socket that it is served on."""

import logging
import os
import secrets
import socket

from flask import Flask, g, request
from werkzeug.serving import make_server

from engine.api import Client
from engine.errors import InputError
from engine.store import embedded
from engine.web import guard, queues, runs

HOST = "127.0.0.1"
USUAL_PORT = 9181


def create_app(client: Client, token: str) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 1 << 20
    guard.install(app, token)
    _leave_a_stopped_server_alone(app)
    runs.install(app, client)
    queues.install(app, client)
    return app


def _leave_a_stopped_server_alone(app: Flask) -> None:
    """Opening a page or sending a form starts the server, as any command does. A tab's polling does not."""

    @app.before_request
    def restrict() -> None:
        if request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "empty":
            g.restricted = embedded.may_start.set(False)

    @app.teardown_request
    def restore(_: BaseException | None) -> None:
        if "restricted" in g:
            embedded.may_start.reset(g.pop("restricted"))


class Dashboard:
    def __init__(self, client: Client, port: int | None = None) -> None:
        token = secrets.token_urlsafe(24)
        app = create_app(client, token)
        logging.getLogger("werkzeug").setLevel(logging.WARNING)  # Its request log would hold the token.
        with _listen(port) as listener:
            port = listener.getsockname()[1]
            self._server = make_server(HOST, port, app, threaded=True, fd=listener.fileno())
        self.address = f"http://{HOST}:{port}/?token={token}"

    def serve(self) -> None:
        """Until Ctrl-C, or `stop` from another thread."""
        self._server.serve_forever(poll_interval=0.1)

    def stop(self) -> None:
        self._server.shutdown()


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        cause = os.strerror(error.errno or 0)
        raise InputError(f"Cannot listen on port {port}: {cause}. Choose another with --port.") from error
