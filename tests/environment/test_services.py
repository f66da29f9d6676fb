"""Real servers beside the commands."""

import os
import shlex
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from engine.causes import Cause
from engine.core.snapshot import BASE
from engine.core.task import Access
from engine.errors import Halt
from tests.support.cli import ROOT
from tests.workspace.bench import run, write

PSQL = 'psql "$DATABASE_URL" -Atqc'


@pytest.fixture(autouse=True)
def quick_to_start(bench, shared_templates):
    shared_templates(bench.home)


def free_port():
    with socket.socket() as trial:
        trial.bind(("127.0.0.1", 0))
        return trial.getsockname()[1]


def outputs(workspace, *commands, **options):
    return [result.output for result in workspace.run(BASE, commands, seconds=120, **options)]


def test_postgres_keeps_its_data_through_a_call_and_starts_afresh_for_the_next(bench):
    service = {"name": "postgres", "user": "app", "password": "it's:a/secret", "database": "shop-test"}
    workspace = bench.open({"a": ""}, services=[service])
    fill = f"{PSQL} 'create table t as select current_user as name, current_database() as place'"
    assert outputs(workspace, fill, "psql -Atc 'select * from t'") == ["", "app|shop-test\n"]
    # A critic's command has none of the task's access, and has the services all the same.
    assert outputs(workspace, f"{PSQL} \"select to_regclass('t') is null\"", access=Access()) == ["t\n"]


@pytest.mark.runners
def test_redis_keeps_its_data_through_a_call_and_starts_afresh_for_the_next(anywhere):
    workspace = anywhere.open({"a": ""}, services=[f"redis@{free_port()}"])
    client = '$(command -v redis-cli valkey-cli | head -1) -u "$REDIS_URL" incr visits'
    assert outputs(workspace, client, client) == ["1\n", "2\n"]
    assert outputs(workspace, client) == ["1\n"]


@pytest.mark.runners
def test_mysql_has_the_account_and_the_database(bench):
    service = {"name": "mysql", "user": "app", "password": "it's", "database": "shop"}
    greeting = "head -c 5 </dev/tcp/$MYSQL_HOST/$MYSQL_TCP_PORT | tail -c 1; ls $(dirname $MYSQL_UNIX_PORT)"
    for output in outputs(bench.open({"a": ""}, services=[service]), greeting, greeting):
        assert output.startswith("\n") and "shop" in output.split()  # 10 is the protocol's version.


@pytest.mark.runners
def test_mysql_has_its_client_and_takes_a_login_without_tls(bench):
    service = {"name": "mysql", "user": "app", "password": "it's"}
    query = "mysql --no-defaults --ssl-mode=DISABLED -u app -Ne 'select 6 * 7'"
    assert [output.strip() for output in outputs(bench.open({"a": ""}, services=[service]), query)] == ["42"]


@pytest.mark.parametrize("how", [{"network": True}, None])
def test_the_users_own_server_is_never_touched(bench, how):
    bench.sandbox = "bubblewrap" if how else "none"
    with socket.create_server(("127.0.0.1", 0)) as users:
        users.setblocking(False)
        workspace = bench.open({"a": ""}, services=[f"postgres@{users.getsockname()[1]}"], access=how or {})
        with pytest.raises(Halt, match=r"resume with `--service postgres@\d+`") as halt:
            run(workspace, f"{PSQL} 'drop table t'")
        assert halt.value.cause is Cause.PORT_TAKEN
        with pytest.raises(BlockingIOError):
            users.accept()


@pytest.mark.runners
def test_on_a_shared_network_postgres_wins_over_the_users_variable_and_wants_its_password(bench, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql://127.0.0.1:9/users-own")
    access = {"network": True, "env": ["DATABASE_URL"]}
    workspace = bench.open({"a": ""}, services=[f"postgres@{free_port()}"], access=access)
    ours, strangers = outputs(workspace, f"{PSQL} 'select 1'", "PGPASSWORD=wrong psql -c 'select 1'")
    assert ours == "1\n" and "password authentication failed" in strangers


@pytest.mark.runners
def test_any_other_server_is_given_as_commands_and_may_be_the_projects_own(anywhere):
    port = free_port()
    serve = f"{shlex.quote(sys.executable)} -m http.server --bind 127.0.0.1 $PORT"
    service = {"name": "web", "run": "sh serve.sh", "port": port}
    workspace = anywhere.open({"serve.sh": f"exec {serve}"}, services=[service], env={"PORT": str(port)})
    result = run(workspace, f": </dev/tcp/127.0.0.1/{port}")
    assert result.passed and not result.failed_connections
    broken = run(workspace, "true", workspace.edit(BASE, [write("serve.sh", "echo mistake; exit 1")]))
    assert not broken.passed and "The service web did not start:\nmistake" in broken.output


def test_a_service_that_does_not_start_halts_with_its_output(bench):
    workspace = bench.open({"a": ""}, services=[{"name": "mail", "run": "no-such-server", "ready": "false"}])
    with pytest.raises(Halt, match="no-such-server: command not found") as halt:
        run(workspace, "true", workspace.edit(BASE, [write("a", "changed")]))
    assert halt.value.cause is Cause.SERVICE_FAILED


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_no_server_outlives_a_killed_worker(bench, sandbox):
    def servers():
        lines = []
        for process in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
            with suppress(OSError):  # It has ended meanwhile.
                lines.append(Path("/proc", process, "cmdline").read_bytes())
        return [line for line in lines if f"port={port}".encode() in line]

    def wait_for(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    port = free_port()
    script = (
        "import pathlib, sys; from tests.workspace.bench import Bench, run\n"
        "bench = Bench(pathlib.Path(sys.argv[1]))\n"
        f"bench.sandbox, bench.home = {sandbox!r}, pathlib.Path(sys.argv[2])\n"
        f"run(bench.open({{'a': ''}}, services=['postgres@{port}']), 'sleep 100', seconds=100)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, bench.repo, bench.home], cwd=ROOT, env=os.environ
    ) as worker:
        try:
            wait_for(servers)
        finally:
            worker.kill()
    wait_for(lambda: not servers())
