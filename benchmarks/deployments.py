"""The two ways to run the engine, each with what can be killed in it and what its operator would restart."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import ClassVar

from benchmarks import workload
from engine import Client
from engine.programs import find_program
from tests.store.support import free_port, outside_server, pids, until

WORKERS = 2
_DURABLE = ("--appendonly", "yes", "--appendfsync", "always")


class Embedded(ExitStack):
    VICTIMS: ClassVar = {"worker": 76, "server": 12, "pool": 6, "monitor": 3, "everything": 3}

    def __init__(self, folder: Path, model_url: str) -> None:
        super().__init__()
        self.hosts: list[Path] = []
        self.restarts = 0
        self.client = self.enter_context(Client(workload.environment(folder, model_url)))
        self.callback(self.client.stop)

    def restart(self, live: Sequence[str] = ()) -> None:
        for run_id in live:
            if not self.client.store.served(run_id):
                self.restarts += self.client.resume(run_id).status in ("queued", "running")


class Shared(ExitStack):
    """An outside Redis, and two hosts. Of the benchmark's folder, each sees only a part of its own."""

    VICTIMS: ClassVar = {
        "worker": 70,
        "server": 10,
        "pool": 6,
        "host": 6,
        "host and disk": 5,
        "everything": 3,
    }

    def __init__(self, folder: Path, model_url: str) -> None:
        super().__init__()
        self.folder, self._model_url, self._port = folder, model_url, free_port()
        self.hosts = [folder / "host-1", folder / "host-2"]
        self.restarts = -1 - len(self.hosts)
        self._redis = {"ENGINE_REDIS_URL": f"redis://127.0.0.1:{self._port}"}
        self._server = self.enter_context(ExitStack())
        self._services: dict[Path, subprocess.Popen[bytes]] = {}
        self.callback(self._stop_services)
        (folder / "redis").mkdir(parents=True)
        self.restart()
        self.client = self.enter_context(
            Client(workload.environment(folder / "user", model_url) | self._redis)
        )

    def restart(self, live: Sequence[str] = ()) -> None:
        """As a service manager does. Nobody resumes a run."""
        if not pids(self.folder, "server"):
            self._server.close()
            self._server.enter_context(outside_server(self.folder / "redis", *_DURABLE, port=self._port))
            self.restarts += 1
        for host in self.hosts:
            if host not in self._services or self._services[host].poll() is not None:
                self._services[host] = self._serve(host)
                self.restarts += 1

    def _serve(self, host: Path) -> subprocess.Popen[bytes]:
        (host / "tmp").mkdir(parents=True, exist_ok=True)
        env = os.environ | workload.environment(host / "home", self._model_url) | self._redis
        # The key tells the model which host is asking.
        env |= {"HOME": str(host), "TMPDIR": str(host / "tmp"), "OPENAI_API_KEY": f"made-up-for-{host.name}"}
        tools = Path(env["ENGINE_TOOLS"]).parent
        apart = [find_program(["bwrap"], "bubblewrap", tools), "--dev-bind", "/", "/"]
        apart += ["--tmpfs", self.folder.parent, "--bind", host, host]
        worker = [Path(sys.executable).with_name("engine"), "worker", "-n", str(WORKERS)]
        with (self.folder / f"{host.name}.log").open("ab") as log:
            return subprocess.Popen([*apart, *worker], env=env, cwd=host, stdout=log, stderr=log)

    def _stop_services(self) -> None:
        """Through their supervisors, as bwrap hands no signal on. One may still be starting."""

        def have_stopped() -> bool:
            for pid in pids(self.folder, "pool"):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGTERM)
            return all(service.poll() is not None for service in self._services.values())

        until(have_stopped, 120)


Deployment = Embedded | Shared
