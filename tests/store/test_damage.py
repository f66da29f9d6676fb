import os
import re
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

import engine
from engine.processes import aof, pools
from engine.settings import load_settings
from engine.store.runs import open_store
from tests.store.support import on_a_small_disk, pids, processes, replied, submit, until
from tests.support.cli import here
from tests.support.leases import open_log


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    """Two runs: one with three events, and then one with a single one."""
    settings = load_settings({"ENGINE_HOME": str(tmp_path_factory.mktemp("stopped"))})
    store = open_store(settings)
    [file] = settings.home.glob("server/appendonlydir/*.incr.aof")
    with open_log(store, submit(store, run_id="first")) as log:
        log.append([replied()])
        two_events = file.stat().st_size
        log.append([replied()])
    submit(store, run_id="second")
    pools.stop(settings)
    return SimpleNamespace(folder=file.parent, name=file.name, two_events=two_events)


@pytest.fixture
def log(stopped):
    """The file that commits are added to, in this test's copy of that store."""
    yield (
        shutil.copytree(stopped.folder, Path(os.environ["ENGINE_HOME"], "server", aof.FOLDER)) / stopped.name
    )
    engine.Client().stop()


def lengths():
    with engine.Client() as client:
        return {run.run_id: client.load(run.run_id).seq for run in client.runs()}


@pytest.mark.parametrize("harm", ["truncated", "zeroed"])
def test_a_damaged_log_says_what_is_lost_and_is_repaired_with_a_copy(stopped, log, harm):
    whole = log.read_bytes()
    damaged = whole[: stopped.two_events + 100].ljust(len(whole) * (harm == "zeroed"), b"\0")
    log.write_bytes(damaged)
    lost = "Run first keeps 2 of its 3 events.\nRun second is lost.\n"
    refusal = here("list", code=1).stderr
    assert lost in refusal and "`engine repair`" in refusal
    assert log.read_bytes() == damaged
    told = here("repair").stdout
    assert lost in told and "`engine resume first`" in told
    assert Path(re.search(r"kept in (.+)\.\n", told)[1], log.name).read_bytes() == damaged
    assert lengths() == {"first": 2}
    assert "Nothing was changed" in here("repair").stdout


def test_every_cut_is_noticed_and_goes_back_to_a_whole_commit(stopped, log):
    whole, folder = log.read_bytes(), log.parents[1]
    assert aof.reaches_mark(folder) and not aof.find_damage(folder)
    starts = [found.start() for found in re.finditer(rb"\*1\r\n\$5\r\nMULTI", whole)]
    for size in (*starts, *range(0, len(whole), 97), len(whole) - 1):
        for damaged in (whole[:size], whole[:size].ljust(len(whole), b"\0")):
            log.write_bytes(damaged)
            assert not aof.reaches_mark(folder)
            assert aof.find_damage(folder).whole == {log: max(start for start in starts if start <= size)}


def test_a_commit_that_a_kill_tore_needs_no_repair_but_a_later_cut_does(log):
    log.write_bytes(log.read_bytes() + b"*1\r\n$5\r\nMULTI\r\n*3\r\n$3\r\nSE")
    with engine.Client() as client:
        assert len(client.runs()) == 2
        size = log.stat().st_size
        submit(client.store, run_id="third")
        until(lambda: str(log.stat().st_size) in log.with_name(aof.MARK).read_text())
    os.kill(pids(client.settings.home, "monitor")[0], signal.SIGKILL)
    until(lambda: not processes(client.settings.home))
    os.truncate(log, size + 200)
    assert "Run third is lost." in here("list", code=1).stderr


def test_a_cut_in_the_rewritten_log_leaves_no_run_that_cannot_be_opened(log):
    with engine.Client() as client:
        client.store.compact()
        client.stop()
    [base] = log.parent.glob("*.base.aof")
    data = base.read_bytes()
    # The order of its keys is random, so the event to be cut is moved to the end.
    event = re.search(rb"(?s)\*7\s+\$4\s+XADD\s+\$20\s+engine:run:first:log\s+\$3\s+2-0.*?}\r\n", data)[0]
    base.write_bytes(data.replace(event, b"") + event[:50])
    assert "Any run or memory may have had a part there." in here("list", code=1).stderr
    assert "Run first is lost." in here("repair").stdout
    assert lengths() == {"second": 1}


FULL_DISK = """
import contextlib, os, shutil, sys, tempfile
import engine
from engine.cli.operate import gc
from engine.core import steering
from engine.workspace import capture
from tests.store.support import submit

os.environ["ENGINE_HOME"] = home = sys.argv[1]
client = engine.Client()

def fill_and_collect(older_than):
    with contextlib.suppress(OSError), open(f"{home}/filler", "ab", 0) as filler:
        while filler.write(bytes(4096)):
            pass
    gc(older_than)
    assert shutil.disk_usage(home).free > 300_000

try:
    for _ in range(20):
        client.store.steer(submit(client.store, os.urandom(10_000).hex()), steering.cancel)
    live = submit(client.store)
    with tempfile.TemporaryDirectory() as repo, open(f"{repo}/large", "wb", 0) as file:
        file.write(bytes(400_000))
        capture(repo, client.settings.home, client.store.blobs(live))
    client.stop()
    fill_and_collect(None)
    fill_and_collect(0)
    assert [run.run_id for run in client.runs()] == [live]
finally:
    client.stop()
"""


def test_gc_frees_space_on_a_full_disk_even_if_only_the_store_can_give_it(tmp_path):
    workspaces, runs = on_a_small_disk(tmp_path, "4m", FULL_DISK).splitlines()
    assert workspaces == "Deleted 0 runs, and freed 0.4 MB of workspaces."
    assert re.fullmatch(r"Deleted 20 runs, .* and 0\.[4-9] MB of the store\.", runs)
