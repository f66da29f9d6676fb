"""Wraps each command of a call in a script that starts the services and sets the task's variables.

The variables are set inside the sandbox. A repository chooses them, and outside, one such as LD_PRELOAD or
JAVA_HOME would steer the program that makes the sandbox, or choose what it shows.
"""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from engine.core.service import Service
from engine.core.snapshot import FailedConnections, Lacked
from engine.environment.servers import server_for
from engine.environment.services import LAUNCH_FUNCTIONS, Prepared, prepare, shares_network, showing
from engine.files.entries import read_file, remove
from engine.sandbox import Call, Sandbox
from engine.sandbox.mounts import writable

MOUNT_POINT = Path("/run/probe-engine/environment")
READY_SECONDS = 120


class Launcher:
    def __init__(
        self,
        call: Call,
        sandbox: Sandbox,
        variables: Mapping[str, str],
        services: Sequence[Service],
        image: str | None,
    ) -> None:
        self._sandbox, self._services = sandbox, services
        self._folder = call.scratch / "environment"
        self._seen_at = MOUNT_POINT if sandbox.isolates else self._folder
        self._counts_connections = not shares_network(call, sandbox)
        self._folder.mkdir()
        prepared = [
            prepare(service, call, sandbox, image, self._folder / str(number), self._seen_at / str(number))
            for number, service in enumerate(services)
        ]
        for program in filter(None, (each.program for each in prepared)):
            call = showing(call, program)
        if not sandbox.isolates:  # There is no inside, and this sandbox makes its own PYTHONPATH from ours.
            call, variables = replace(call, env={**call.env, **variables}), {}
        self.call = replace(call, mounts=[*call.mounts, writable(self._folder, MOUNT_POINT)])
        """The call to run the wrapped commands in."""
        shutil.copyfile(LAUNCH_FUNCTIONS, self._folder / LAUNCH_FUNCTIONS.name)
        script = "".join(f"{line}\n" for line in self._script(prepared, variables))
        (self._folder / "run.sh").write_bytes(os.fsencode(script))

    def commands(self, given: Sequence[str]) -> list[str]:
        script = shlex.quote(str(self._seen_at / "run.sh"))
        wrapped = []
        for position, command in enumerate(given, 1):
            # A sandbox takes the servers with it, and after the last command nobody needs their data.
            ending = "leave" if self._sandbox.isolates and position == len(given) else "stop"
            wrapped.append(f'exec "$0" {script} "$0" {shlex.quote(command)} {ending}')
        return wrapped

    def failed_service(self) -> Service | None:
        """The one that did not start, if that kept the last command from running."""
        number = self._take("failed")
        return next((each for at, each in enumerate(self._services) if str(at) == number), None)

    def failed_connections(self) -> FailedConnections | None:
        """Those of the last command. None if it had none, or shared this machine's network."""
        counters = _counters(self._take("counters"))
        before = _counters(self._take("counters-before"))

        def risen(*names: str) -> bool:
            return any(counters.get(name, 0) > before.get(name, 0) for name in names)

        # A name is looked up by UDP, which finds either no route or nobody at the resolver's port.
        failed = FailedConnections(
            refused=risen("TcpAttemptFails"),
            unreachable=risen("IpOutNoRoutes", "Ip6OutNoRoutes", "UdpNoPorts"),
        )
        return failed if failed.refused or failed.unreachable else None

    def lacked(self) -> Lacked | None:
        """What the last command asked the known servers for in vain."""
        known = ((number, each) for number, each in enumerate(self._services) if not each.run)
        found = [server_for(service).lacked(self._take(f"{number}.log")) for number, service in known]
        return next(filter(None, found), None)

    def _take(self, name: str) -> str:
        file = read_file(self._folder / name)
        remove(self._folder / name)
        return file.data.decode(errors="replace") if file else ""

    def _script(self, prepared: Sequence[Prepared], variables: Mapping[str, str]) -> Iterator[str]:
        yield f"probe_engine_folder={shlex.quote(str(self._seen_at))}"
        yield f'. "$probe_engine_folder/{LAUNCH_FUNCTIONS.name}"'
        if prepared and not self._sandbox.isolates:
            yield f"probe_engine_end_with {os.getpid()}"
        known = {number: each for number, each in enumerate(prepared) if each.program}
        # The known servers start together, and without the task's variables, which are meant for clients.
        yield from (_start(number, each) for number, each in known.items())
        yield from (_await(number, each) for number, each in known.items())
        of_the_call = (pair for each in prepared for pair in each.variables)
        for name, value in (*of_the_call, *variables.items()):
            yield f"export {name}={shlex.quote(value)}"
        for program in filter(None, (each.program for each in prepared)):
            yield f'PATH="$PATH":{shlex.quote(str(program.path.parent))}'  # For clients such as psql.
        for number, each in enumerate(prepared):
            if number not in known:
                yield from (_start(number, each), _await(number, each))
        if self._counts_connections and prepared:  # Waiting for a server is no failure of the command.
            yield "probe_engine_keep_counters counters-before"
        yield '"$1" -c "$2"'
        yield "probe_engine_status=$?"
        if self._counts_connections:
            yield "probe_engine_keep_counters counters"
        for number, each in reversed(list(enumerate(prepared))):
            yield f'[ "$3" = leave ] || probe_engine_stop {number} {each.stop_signal} 2>/dev/null'
        yield 'exit "$probe_engine_status"'


def _start(number: int, service: Prepared) -> str:
    return f"probe_engine_start {number} {shlex.quote(service.run)}"


def _await(number: int, service: Prepared) -> str:
    return f"probe_engine_await {number} {shlex.quote(service.ready)} {READY_SECONDS}"


def _counters(text: str) -> dict[str, int]:
    """IPv4's come as a row of names and a row of numbers, and IPv6's one to a line."""
    pairs = re.findall(r"^(\w+)\s+(\d+)$", text, re.MULTILINE)
    for protocol, names, numbers in re.findall(r"^(\w+): (.*)\n\1: (.*)$", text, re.MULTILINE):
        pairs += zip((protocol + name for name in names.split()), numbers.split(), strict=False)
    return {name: int(number) for name, number in pairs if re.fullmatch("[0-9]{1,20}", number)}
