"""The sandbox of a task with an `image`: a container for each command, through podman or docker."""

import csv
import io
import os
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from engine.causes import Cause
from engine.core.frozen import digest
from engine.core.task import Access, Budget
from engine.errors import EngineError, Halt
from engine.sandbox.environment import environment
from engine.sandbox.mounts import Mount, as_binds, clear_mount_points, make_mount_points, read_only
from engine.sandbox.nested_files import without_nested_files
from engine.sandbox.process import NOT_STARTED, Outcome, execute
from engine.sandbox.protocol import Call
from engine.sandbox.runtimes import Image, RuntimeFailure, ask, find_image
from engine.sandbox.visible import home_folder, visible

_ISOLATION = (
    *("--rm", "--pull=never", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges"),
    # SELinux would refuse the mounts, unless the user's own files were labelled anew.
    *("--security-opt=label=disable", "--log-driver=none", "--no-healthcheck", "--entrypoint=bash"),
)
# Podman and docker copy these variables into the container, with any password in them, unless we set them.
_PROXIES = [f"{kind}_proxy" for kind in ("http", "https", "ftp", "all", "no")]
_PROXY_NAMES = (*_PROXIES, *map(str.upper, _PROXIES))
_CARRIER = "PROBE_ENGINE_VARIABLE_"
"""The start of the names under which a command's variables pass through the runtime's client."""
_RUNTIME_FAILED, _KILLED, _TERMINATED = 125, 137, 143
_STARTED = "[the container has started]"
# A container is not a child process of its worker, so it would outlive it. But its standard input closes
# whenever the worker ends, and this script then kills every process in the container.
_INIT = f"""exec 2>&1 3<&0 </dev/null
for name in "${{!{_CARRIER}@}}"; do export "${{!name}}" 2>/dev/null; unset "$name"; done
for name in {" ".join(_PROXY_NAMES)}; do [ -n "${{!name}}" ] || unset "$name"; done
{{ read -r _ <&3; while :; do kill -9 -1; done; }} >/dev/null 2>&1 &
printf '{_STARTED}'; "$BASH" -c "$1" bash 3<&-; exit $?"""

_ACCOUNTS = '[ ! -r /etc/passwd ] || echo "$(</etc/passwd)"'


class Container:
    isolates = True
    shares_programs = False

    def __init__(self, image: str, budget: Budget) -> None:
        self._name, self._budget = image, budget

    @cached_property
    def _image(self) -> Image:
        return find_image(self._name)

    def problem(self, engine_home: Path) -> str | None:
        try:
            self.installed(("bash",), {})
        except EngineError as error:
            return str(error)
        return None

    def can_overlay(self, engine_home: Path, lower: Path, folder: Path) -> bool:
        return False

    def environment(self, access: Access) -> dict[str, str]:
        return environment(access, self._image.env)

    def installed(self, programs: Collection[str], env: Mapping[str, str]) -> Collection[str]:
        try:
            return _answer(*self._command_line(network=False), self._image.id, *_listing(programs)).split()
        except RuntimeFailure as error:
            raise EngineError(
                f"A container of {self._name} does not start ({error}). The image must have bash."
            ) from error

    def run(self, call: Call, commands: Sequence[str], seconds: float) -> Generator[Outcome, None, None]:
        home = home_folder(call, avoid="/root")  # Many images have their toolchain installed there.
        shown = [*visible(call, home, own_programs=False), *self._account(call.scratch, home)]
        mounts = as_binds(shown, call.scratch / "empty")
        if self._image.on_docker_desktop:
            mounts = without_nested_files(mounts, call.scratch)
        # Values cannot go on the command line, which anyone on the machine can read. Nor can they go under
        # their own names, since the client would itself obey an `LD_LIBRARY_PATH` or a `DOCKER_CONFIG`.
        variables = enumerate({**call.env, "HOME": str(home)}.items())
        env = {f"{_CARRIER}{number}": f"{name}={value}" for number, (name, value) in variables}
        name = f"probe-engine-{digest(call.scratch)[:16]}"
        argv = [*self._command_line(network=call.access.network), "--interactive", f"--name={name}"]
        argv += [f"--env={each}" for each in (*env, *(f"{proxy}=" for proxy in _PROXY_NAMES))]
        argv += [*map(_option, mounts), f"--workdir={call.target}", self._image.id, "-c", _INIT, "bash"]
        self._remove(name)  # The last worker to have this scratch folder may have been killed.
        for command in commands:
            clear_mount_points(mounts, call.scratch)
            make_mount_points(mounts, call.scratch)
            outcome = None
            try:
                outcome = execute(
                    [*argv, command],
                    cwd=Path("/"),
                    env={**os.environ, **env},
                    seconds=seconds,
                    stop=call.stop,
                    open_input=True,
                )
            finally:
                if not outcome or outcome.timed_out or outcome.exit_code >= _RUNTIME_FAILED:
                    self._remove(name)
            yield self._command_outcome(outcome)

    def _account(self, scratch: Path, home: Path) -> Iterator[Mount]:
        """Adds the user to /etc/passwd if the image lacks them, since many programs fail without an entry."""
        try:
            accounts = _answer(
                *self._command_line(network=False), self._image.id, "-c", _ACCOUNTS
            ).splitlines()
        except RuntimeFailure as error:
            raise Halt(Cause.SANDBOX_FAILED, output=error) from error
        user = self._image.user.partition(":")[0]
        if not any(account.split(":")[2:3] == [user] for account in accounts):
            accounts.append(f"sandbox:x:{self._image.user}::{home}:/bin/bash")
            (scratch / "passwd").write_text("\n".join(accounts) + "\n", encoding="utf-8")
            yield read_only(scratch / "passwd", Path("/etc/passwd"))

    def _command_line(self, *, network: bool) -> Iterator[str]:
        yield from (self._image.runtime, "run", *_ISOLATION, f"--user={self._image.user}")
        yield f"--network={'host' if network else 'none'}"
        yield from (f"--{limit}={self._budget.memory_megabytes}m" for limit in ("memory", "memory-swap"))
        yield f"--pids-limit={self._budget.processes}"

    def _remove(self, name: str) -> None:
        # Podman's `rm` alone would wait ten seconds for a container to leave by itself.
        with suppress(RuntimeFailure):
            ask(self._image.runtime, "kill", name)
        with suppress(RuntimeFailure):
            ask(self._image.runtime, "rm", "--force", "--volumes", name)

    def _command_outcome(self, outcome: Outcome) -> Outcome:
        """Removes the runtime's own output, and raises if the runtime failed and not the command."""
        before, started, output = outcome.output.partition(_STARTED)
        if before.startswith(NOT_STARTED):
            return outcome
        if outcome.exit_code in (_RUNTIME_FAILED, _KILLED, _TERMINATED) and not outcome.timed_out:
            find_image(self._name)  # Raises with the remedy, if the daemon or the image has gone.
        if not (started or outcome.timed_out):
            raise Halt(Cause.SANDBOX_FAILED, output=before.strip())
        if outcome.exit_code == _KILLED and not outcome.timed_out:
            output += f"\n[Killed. `budget.memory_megabytes` allows {self._budget.memory_megabytes:,} MB.]"
        return outcome._replace(output=output)


def _listing(programs: Collection[str]) -> list[str]:
    return [
        "-c",
        'for name; do if type -P "$name" >/dev/null; then echo "$name"; fi; done',
        "bash",
        *programs,
    ]


@lru_cache(maxsize=16)
def _answer(*command_line: str) -> str:
    """Runs a container to learn something about its image. An image never changes, so this is cached."""
    return ask(*command_line)


def _option(mount: Mount) -> str:
    """The `--mount` option. Podman and docker read it as a row of CSV, so a path may hold any character."""
    fields = ["type=bind", f"source={mount.reads[0]}", f"target={mount.target}"]
    csv.writer(row := io.StringIO()).writerow(fields if mount.writes_to else [*fields, "readonly"])
    return f"--mount={row.getvalue().rstrip()}"
