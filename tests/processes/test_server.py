import os
import shutil
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from engine.errors import EngineError
from engine.processes import pools
from engine.processes.server import find_server
from engine.store.runs import open_store
from tests.store.support import on_a_small_disk, pids, processes, replied, submit, until
from tests.support.leases import open_log

ROOT = Path(__file__).parents[2]


def test_clients_that_race_share_one_private_server(private):
    with ThreadPoolExecutor(8) as pool:
        run_ids = list(pool.map(lambda _: submit(open_store(private)), range(8)))
    store = open_store(private)
    assert {summary.run_id for summary in store.summaries()} == set(run_ids)
    assert len(processes(private.home)) == 2
    assert stat.S_IMODE((private.home / "server").stat().st_mode) == 0o700
    assert store.redis.config_get("port", "appendfsync") == {"port": "0", "appendfsync": "always"}


def test_a_home_may_have_a_long_and_odd_path(private):
    settings = private.but(home=private.home / ('a "b" 家' * 12) / ("c" * 200))
    store = open_store(settings)
    assert store.load(submit(store)).live
    assert (settings.home / "server" / "socket").is_socket()
    pools.stop(settings)
    until(lambda: not processes(private.home))


@pytest.mark.parametrize("victim", ["server", "monitor"])
def test_a_killed_server_comes_back_with_every_commit(private, victim):
    store = open_store(private)
    with open_log(store, submit(store)) as log:
        log.append([replied()])
        before = processes(private.home)
        os.kill(pids(private.home, victim)[0], signal.SIGKILL)
        until(lambda: not before.keys() & processes(private.home).keys())
        log.append([replied()])
    assert store.load(log.run.id).seq == 3


def test_the_server_exits_only_when_idle_and_let_go(private):
    store = open_store(private.but(idle_seconds=0.1))
    run_id, server = submit(store), pids(private.home, "server")
    store.entries(run_id, after=1, wait=0.5)
    assert pids(private.home, "server") == server
    store.close()
    until(lambda: not processes(private.home))
    assert store.load(run_id).live


def test_the_server_exits_when_its_home_is_deleted(private):
    store = open_store(private.but(idle_seconds=0.2))
    # The monitor may write a file into a folder that has just been emptied.
    until(lambda: shutil.rmtree(private.home, ignore_errors=True) or not private.home.exists())
    until(lambda: not processes(private.home))
    store.close()


def test_stopping_starts_nothing_and_spares_other_homes(private, real_store):
    other = real_store.redis.info()["process_id"]
    pools.stop(private)
    assert not private.home.exists()
    open_store(private)
    pools.stop(private)
    assert not pids(private.home, "server")
    assert real_store.redis.info()["process_id"] == other


def test_the_server_is_given_no_keys(private, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up")
    open_store(private)
    assert all(
        b"sk-made-up" not in Path(f"/proc/{pid}/environ").read_bytes() for pid in processes(private.home)
    )


def test_a_server_that_cannot_start_is_quoted(private):
    submit(open_store(private))
    pools.stop(private)
    [log] = private.home.glob("server/appendonlydir/*.incr.aof")
    log.write_bytes(log.read_bytes() + b"*1\r\n$8\r\nnonsense\r\n")
    with pytest.raises(EngineError, match=r"(?s)did not start.*nonsense"):
        open_store(private)


def test_a_home_that_cannot_be_made_is_a_clear_error(private, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(EngineError, match=r"Cannot write in .*ENGINE_HOME"):
        open_store(private.but(home=tmp_path / "file" / "home"))


def test_a_server_too_old_to_read_the_files_is_passed_over(private, tmp_path, monkeypatch):
    usable = find_server(private.home)
    old = tmp_path / "valkey-server"
    old.write_text("#!/bin/sh\necho Redis server v=6.2.14 sha=0\n")
    old.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert find_server(private.home) == usable


def test_starting_workers_does_not_wait_for_heavy_imports():
    code = """
import sys, engine.api, engine.processes.server
assert not {"redis", "rq", "openai"} & set(sys.modules)
from engine.store.runs import Store
from engine.store import archive
assert not {"rq", "openai"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


FULL_DISK = """
import contextlib, os, pathlib, sys
from engine.errors import EngineError
from engine.settings import load_settings
from engine.processes import pools
from engine.store import link
from engine.store.runs import open_store
from tests.store.support import submit

link.PATIENCE_SECONDS = 0.2
settings = load_settings({"ENGINE_HOME": sys.argv[1]})
store = open_store(settings)
try:
    kept = submit(store)
    filler = settings.home / "filler"
    with contextlib.suppress(OSError):
        filler.write_bytes(bytes(4 << 20))
    for attempt in (lambda: submit(store, os.urandom(50_000).hex()), lambda: store.entries(kept, 1, 0.01)):
        try:
            attempt()
        except EngineError as error:
            print(error)
    filler.unlink()
    later = submit(store)
    assert [summary.run_id for summary in store.summaries()] == [later, kept]
finally:
    pools.stop(settings)
"""


def test_a_full_disk_is_a_clear_error_with_nothing_lost(tmp_path):
    assert on_a_small_disk(tmp_path, "1m", FULL_DISK).count("is full. Free some space there.") == 2
