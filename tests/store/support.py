"""Runs and servers for the tests of the store and the workers."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from engine.causes import Cause
from engine.core.advance import advance, halt
from engine.core.chat import Reply, Usage
from engine.core.events import ModelReplied, Submitted
from engine.core.task import Task
from engine.errors import Halt
from engine.processes.server import find_server
from engine.store.link import stamp
from tests.support.leases import open_log

QUEUE = "engine-test"


def submit(store, goal="Mend it.", *, queue=QUEUE, run_id=None, blobs=None, **fields):
    run_id = run_id or store.new_run_id()
    event = Submitted(run_id=run_id, task=Task(goal=goal, verify=("true",)), base=None, **fields)
    store.submit(event, blobs or store.blobs(run_id), queue)
    return run_id


def replied(text="Yes.", key="k"):
    reply = Reply(text=text, model="m", usage=Usage(calls=1, prompt_tokens=7, completion_tokens=3))
    return ModelReplied(key=key, role="planner", prompt=(), reply=reply, seconds=0.5)


def block(store, run_id):
    with open_log(store, run_id) as log:
        log.append(advance(log.run, halt(log.run, Halt(Cause.WORKER_ERROR, error="Stuck."))))


def waiting(store, queue=QUEUE):
    """The runs that have a job on the queue, in order."""
    return [job.decode().rpartition("-")[0] for job in store.redis.lrange(f"rq:queue:{queue}", 0, -1)]


def reconcile(store, queue=QUEUE, dead=""):
    store.redis.delete(f"engine:queue:{queue}:swept")
    return store.link.command("reconcile", queue, stamp(), dead)


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def outside_server(folder, *options, port=None):
    """A server that the engine did not start, on loopback. Yields its port."""
    port = port or free_port()
    listen = ["--port", "0", "--tls-port", port] if "--tls-cert-file" in options else ["--port", port]
    command = [find_server(folder), "--bind", "127.0.0.1", "--save", "", *listen, *options]
    with subprocess.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            assert any(b"Ready to accept" in line for line in server.stdout), "the server did not start"
            yield port
        finally:
            server.kill()


def on_a_small_disk(folder, size, script):
    """What the script prints. Its argument is a folder with only so much room."""
    small = folder / "small"
    small.mkdir()
    mount = ["unshare", "-rm", "sh", "-c", f'mount -t tmpfs -o size={size} tmpfs "$0" && exec "$@"', small]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot mount a small disk")
    env = {**os.environ, "PATH": f"{find_server(folder).parent}:{os.environ['PATH']}"}
    command, root = [*mount, sys.executable, "-c", script, small], Path(__file__).parents[2]
    done = subprocess.run(command, cwd=root, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def processes(home):
    """The name of each live process that works in `home`, by its id."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if Path(str((folder / "cwd").readlink()).removesuffix(" (deleted)")).is_relative_to(home):
                found[int(folder.name)] = (folder / "comm").read_text().strip()
    return found


def pids(home, role):
    """Those that are a `server`, `monitor`, `pool` (its supervisor) or `worker`."""
    return sorted(pid for pid, name in processes(home).items() if name.endswith(f"-{role}"))
