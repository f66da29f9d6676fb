"""Getting one call's services ready to start: their programs, fresh data and ports."""

import errno
import fcntl
import os
import shlex
import shutil
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from engine.causes import Cause
from engine.core.frozen import digest
from engine.core.service import Service
from engine.environment.apart import call_apart, run_apart
from engine.environment.server_programs import Program, find_server, installed_versions
from engine.environment.servers import HOST, MySql, Place, server_for
from engine.errors import EngineError, Halt, Interrupted
from engine.files.entries import publish
from engine.sandbox import Call, Sandbox
from engine.sandbox.mounts import read_only

LAUNCH_FUNCTIONS = Path(__file__).with_name("launch.sh")


class Prepared(NamedTuple):
    """Shell commands for inside the sandbox."""

    run: str
    ready: str
    stop_signal: str = "TERM"
    program: Program | None = None
    """None for a service with commands of its own."""
    variables: tuple[tuple[str, str], ...] = ()
    """Those that hold only within this call."""


def usual_variables(services: Sequence[Service]) -> dict[str, str]:
    """Where two services would set the same variable, the first one does."""
    known = (server_for(service) for service in reversed(services) if not service.run)
    return {name: value for server in known for name, value in server.variables().items()}


def as_installed(service: Service) -> Service | None:
    """The service in a version that this machine has: its own, or else the next newer one.

    An older server may lack what a change begins to use, and the change would be blamed for that.
    """
    found = installed_versions(server_for(service).wanted, os.environ.get("PATH", ""))
    if not service.version:
        return service if next(found, None) else None
    asked = tuple(map(int, service.version.split(".")))
    versions = (tuple(map(int, version.split(".")))[: len(asked)] for _, version in found)
    nearest = min((version for version in versions if version >= asked), default=None)
    return service.but(version=".".join(map(str, nearest))) if nearest else None


def prepare(
    service: Service, call: Call, sandbox: Sandbox, image: str | None, data: Path, seen_at: Path
) -> Prepared:
    """Makes the folder `data`, which commands see at `seen_at`. The log has that name too, with `.log`."""
    if service.run:
        ready = service.ready or f": </dev/tcp/{HOST}/{service.port}"
        return Prepared(f'exec "${{BASH:-sh}}" -c {shlex.quote(service.run)}', ready)
    server = server_for(service)
    try:
        program = find_server(
            server.wanted, service.version, call.engine_home, for_container=not sandbox.shares_programs
        )
    except EngineError as error:
        raise Halt(Cause.SERVICE_FAILED, name=service.name, output=str(error)) from error
    if script := server.initialize(program):
        shutil.copytree(_template(service, program, script, call, sandbox, image), data)
    else:
        data.mkdir()
    assert service.wanted_port
    place = Place(seen_at, service.wanted_port, shares_network(call, sandbox))
    for name, text in server.files(place).items():
        (data / name).write_text(text, encoding="utf-8")
    ready = shlex.join(["probe_engine_logged", f"{seen_at}.log", server.ready_words])
    variables: tuple[tuple[str, str], ...] = ()
    if isinstance(server, MySql):
        ready += f" && {{ {server.first_login(program)} || true; }}"
        # Its clients take `localhost` to mean a socket, which by default is that of the user's own server.
        variables = (("MYSQL_UNIX_PORT", str(seen_at / "mysql.sock")),)
    return Prepared(server.start(program, place), ready, server.stop_signal, program, variables)


def showing(call: Call, program: Program) -> Call:
    """The call in whose sandbox this program can run."""
    if program.prefix:
        return replace(call, mounts=[*call.mounts, read_only(program.prefix)])
    return replace(call, interpreters=[*call.interpreters, program.path])


def shares_network(call: Call, sandbox: Sandbox) -> bool:
    return call.access.network or not sandbox.isolates


def _template(
    service: Service, program: Program, script: str, call: Call, sandbox: Sandbox, image: str | None
) -> Path:
    """A database takes seconds to initialize and a moment to copy. No project sees the original."""
    key = digest(script, program.path.stat().st_mtime_ns, image)
    template = call.engine_home / "workspace/services" / f"{service.name}-{key}"
    if template.exists():
        return template
    apart = call_apart(call, sandbox, call.scratch / f"template-{key}")
    shutil.copyfile(LAUNCH_FUNCTIONS, apart.root / LAUNCH_FUNCTIONS.name)
    outcome = run_apart(showing(apart, program), sandbox, f". ./{LAUNCH_FUNCTIONS.name}; {script}")
    if outcome.exit_code or outcome.timed_out:
        raise Halt(Cause.SERVICE_FAILED, name=service.name, output=outcome.output[-4000:].strip())
    template.parent.mkdir(parents=True, exist_ok=True)
    publish(apart.root / "data", template)
    return template


@contextmanager
def holding_ports(services: Sequence[Service], call: Call) -> Iterator[None]:
    """For a call on this machine's own network. Our calls take turns, and any other server blocks the run.

    Moving to a free port unasked would not do: tests that have the usual one written into them would reach
    the user's own database.
    """
    by_port = {service.wanted_port: service for service in services if service.wanted_port}
    with ExitStack() as held:
        for port, service in sorted(by_port.items()):
            lock = call.engine_home / "workspace/services" / f"port-{port}.lock"
            lock.parent.mkdir(parents=True, exist_ok=True)
            wait_for_lock(held.enter_context(lock.open("w")).fileno(), call)
            if _is_taken(port):
                raise Halt(
                    Cause.PORT_TAKEN, port=port, name=service.name, or_else=_another_port(service, port)
                )
        yield


def wait_for_lock(lock: int, call: Call) -> None:
    while True:
        try:
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if call.stop and call.stop.is_set():
                raise Interrupted from None
            time.sleep(0.05)


def _is_taken(port: int) -> bool:
    """Asks the kernel, and so never connects to the server that may be there."""
    addresses = ((socket.AF_INET, HOST), (socket.AF_INET, ""), (socket.AF_INET6, "::1"))
    for family, address in addresses:
        try:
            with socket.socket(family) as trial:
                trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                trial.bind((address, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return True
    return False


def _another_port(service: Service, taken: int) -> str:
    free = next((port for port in range(taken + 1, 65536) if not _is_taken(port)), None)
    if service.run or not free:
        return ""
    variable = next(iter(server_for(service).variables()))
    return f" If the tests take the address from {variable}, resume with `--service {service.name}@{free}`."
