"""Real servers and real worker processes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from rq import Queue
from rq.serializers import JSONSerializer

from benchmarks import chaos, workload
from engine import Client, EngineError
from engine.store import keys
from tests.store.support import outside_server, pids, processes, until, waiting

HELD_ONCE = ["planner", "critic", "executor", "executor", "verifier", "critic"]
"""The calls of a plain run whose executor was cut off: nothing recorded is asked for again."""


def test_every_process_leaves_by_itself_after_a_detached_run(site):
    site.home.mkdir()
    (site.home / "settings.yaml").write_text("idle_seconds: 0.2\n")
    command = [Path(sys.executable).with_name("engine"), "submit", "--detach", site.task()]
    subprocess.run(command, env=os.environ | site.env, check=True, capture_output=True)
    until(lambda: not processes(site.home), 60)
    assert [run.status for run in site.client.runs()] == ["done"]
    assert list((site.home / "crews").iterdir()) == []
    redis = site.client.store.redis
    assert [key for key in redis.scan_iter("rq:*") if redis.ttl(key) < 0] == []


def test_a_cancel_ends_a_model_call_and_a_command(site):
    marker = site.folder / "granted" / "held"
    marker.parent.mkdir()
    os.mkfifo(marker)
    access = {"paths": [str(marker.parent)]}
    site.holding = "planner"
    runs = site.client.submit(site.task(), site.task(1, verify=f"sleep 600 > {marker}", access=access))
    assert site.held.acquire(timeout=60)
    with marker.open() as command_output:
        for run_id in runs:
            assert site.client.cancel(run_id).status == "cancelled"
        assert command_output.read() == ""  # The pipe closes when the command is dead.
    until(lambda: not site.client.store.redis.keys("rq:job:*"))
    assert site.roles_asked() == ["planner"]


def test_stop_hands_the_run_back_and_resume_finishes_it(site):
    run_id = site.submit_and_hold()
    assert site.client.store.served(run_id)
    site.client.stop()
    until(lambda: not processes(site.home))
    assert not site.client.store.served(run_id)
    assert site.client.store.redis.hget(f"engine:run:{run_id}", "lease") is None
    site.client.resume(run_id)
    assert site.client.wait(run_id, 60).status == "done"
    assert site.roles_asked() == HELD_ONCE


def test_a_paid_reply_is_kept_while_redis_refuses_writes(site):
    answer, redis = site.model.answer, site.client.store.redis

    def fill_memory_and_answer(body):
        if len(site.model.requests) == 1:
            redis.config_set("maxmemory", 1)
        return answer(body)

    site.model.answer = fill_memory_and_answer
    [run_id] = site.client.submit(site.task())
    until(lambda: "out of memory" in (site.home / "logs/workers.log").read_text(), 60)
    redis.config_set("maxmemory", 0)
    assert site.client.wait(run_id, 60).status == "done"
    assert len(site.model.requests) == 5


def test_a_host_with_only_redis_and_a_git_url_continues_a_dead_hosts_run(site):
    project = workload.write_project(site.folder / "project")
    git = "git init -q && git add . && git -c user.name=t -c user.email=t@t.invalid commit -qm base"
    subprocess.run(git, shell=True, cwd=project, check=True)
    first, second = site.folder / "first", site.folder / "second"
    with outside_server(site.folder, "--requirepass", "made-up") as port:
        url = f"redis://:made-up@127.0.0.1:{port}/2"
        client = Client(site.env | {"ENGINE_REDIS_URL": url})
        site.serve(url, first)
        run_id = site.submit_and_hold("critic", client, site.task(repo=project.as_uri()))
        survivor = site.serve(url, second)
        for pid in processes(first):
            os.kill(pid, signal.SIGKILL)
        assert client.wait(run_id, 60).status == "done"
        assert b"+hello" in client.diff(run_id)
        assert site.roles_asked() == ["planner", "critic", "critic", "executor", "verifier", "critic"]

        queue = Queue(keys.SHARED_QUEUE, connection=client.store.redis, serializer=JSONSerializer)
        foreign = queue.enqueue("os.mkdir", str(site.folder / "never"))
        until(lambda: foreign.get_status() == "failed")
        assert not (site.folder / "never").exists()

        interrupted = site.submit_and_hold("planner", client, site.task(1))
        survivor.send_signal(signal.SIGINT)
        assert survivor.wait() == 0
        assert waiting(client.store, keys.SHARED_QUEUE) == [interrupted]
        until(lambda: not processes(second) and not client.store.served(interrupted))


def test_terminated_workers_are_replaced_and_carry_on_without_their_supervisor(site):
    site.holding = "planner"
    runs = site.client.submit(site.task(0), site.task(1))
    assert site.held.acquire(timeout=60)
    site.holding = "executor"
    first = set(pids(site.home, "worker"))
    for pid in first:
        os.kill(pid, signal.SIGTERM)
    until(lambda: len(set(pids(site.home, "worker")) - first) == 2)
    os.kill(pids(site.home, "pool")[0], signal.SIGKILL)
    until(lambda: "done" in [run.status for run in site.client.runs()])
    assert all(map(site.client.store.served, runs))
    site.client.stop()
    until(lambda: not processes(site.home))


BROKEN_INSTALL = """
import sys
from workers import supervisor
supervisor.RESPITE_SECONDS = 0
sys.modules["workers.job"] = None
"""


@pytest.mark.parametrize("runs", [1, 2])  # A lone worker imports for itself. For several, their pool does.
def test_workers_that_cannot_start_end_the_wait_with_their_cause(site, monkeypatch, runs):
    monkeypatch.setattr("engine.dispatch._UNSERVED_SECONDS", 0)
    (site.folder / "sitecustomize.py").write_text(BROKEN_INSTALL)
    client = Client(site.env | {"PYTHONPATH": str(site.folder)})
    run_id, *_ = client.submit(*map(site.task, range(runs)))
    with pytest.raises(
        EngineError, match=r"(?s)no workers left.*ModuleNotFoundError.*workers\.job.*engine resume"
    ):
        client.wait(run_id, 60)


AS_ON_MACOS = """
import ctypes, os, sys, sysconfig, urllib.request, uuid
sysconfig.get_config_vars()  # These few would look for parts of macOS itself.
sys.platform = "darwin"
del os.fork, os.getxattr, os.setxattr, os.sched_getaffinity, ctypes.CDLL
"""


def test_where_forking_is_unsafe_workers_are_programs_of_their_own(site):
    (site.folder / "sitecustomize.py").write_text(AS_ON_MACOS)
    client = Client(site.env | {"PATH": os.environ["PATH"], "PYTHONPATH": str(site.folder)})
    site.holding = "planner"
    [run_id] = client.submit(site.task(), sandbox="none")
    assert site.held.acquire(timeout=60)
    [worker] = [pid for pid in processes(site.home) if b"\0worker\0" in command_line(pid)]
    os.kill(worker, signal.SIGKILL)
    assert client.wait(run_id, 60).status == "done"
    client.stop()
    until(lambda: not processes(site.home))


def command_line(pid):
    return Path(f"/proc/{pid}/cmdline").read_bytes()


def test_runs_under_kills_and_a_pause_end_as_their_twins_do(tmp_path):
    blows = ["worker", "server", "worker", "monitor", "everything", "worker", "pause", "worker", "pool"]
    facts, faults = chaos.chaos(chaos.Embedded, tmp_path.resolve(), runs=4, blows=blows, seed=1)
    assert faults == dict.fromkeys(faults, 0)
    assert facts["runs"] == "4 code DONE"
    assert facts["processes killed"] >= 7
