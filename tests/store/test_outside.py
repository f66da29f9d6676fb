import shutil
import subprocess
import traceback

import pytest
from redis import Redis

from engine.errors import EngineError, InputError
from engine.store.runs import open_store
from tests.store.support import free_port, outside_server, processes, replied, submit
from tests.support.leases import open_log

PASSWORD = "made/up@pass"
IN_URL = "made%2Fup%40pass"
DURABLE = ("--appendonly", "yes", "--appendfsync", "always")


def refusal(settings, url, kind=EngineError):
    with pytest.raises(kind) as caught:
        open_store(settings.but(redis_url=url))
    return "".join(traceback.format_exception(caught.value.with_traceback(None)))


def test_a_password_is_used_and_never_shown(private, tmp_path):
    with outside_server(tmp_path, "--requirepass", PASSWORD, *DURABLE) as port:
        store = open_store(private.but(redis_url=f"redis://:{IN_URL}@127.0.0.1:{port}/3"))
        assert store.load(submit(store)).live
        assert store.warnings() == []
        assert not processes(private.home)
        for secret in (":hunter2@", ""):
            said = refusal(private, f"redis://{secret}127.0.0.1:{port}")
            assert "refused the user name or password" in said
            assert "hunter2" not in said
    said = refusal(private, f"redis://:hunter2@127.0.0.1:{port}")
    assert f"127.0.0.1:{port} does not answer" in said
    assert "hunter2" not in said


@pytest.mark.parametrize(
    "url",
    [
        "redis://:hunter2/x@127.0.0.1:{}",
        "redis://:hunter2#x@127.0.0.1:{}",
        "redis://:hunter2@127.0.0.1:x{}",
        "redis://:hunter2@127.0.0.1:{}?no_such_option=1",
        "redis://:hunter2@127.0.0.1:{}/main",
    ],
)
def test_a_malformed_url_is_explained_without_its_password(private, url):
    said = refusal(private, url.format(free_port()), InputError)
    assert "percent-encode" in said
    assert "hunter2" not in said


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_tls_works_and_the_certificate_is_checked(private, tmp_path):
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert"
    names = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *request.split(), *names.split()], cwd=tmp_path, check=True, capture_output=True
    )
    options = ("--tls-cert-file", "cert", "--tls-key-file", "key", "--tls-auth-clients", "no")
    with outside_server(tmp_path, *options, "--requirepass", PASSWORD) as port:
        url = f"rediss://:{IN_URL}@127.0.0.1:{port}"
        store = open_store(private.but(redis_url=f"{url}?ssl_ca_certs={tmp_path / 'cert'}"))
        assert store.load(submit(store)).live
        assert "ssl_ca_certs" in refusal(private, url)


def test_a_redis_that_could_lose_runs_is_warned_about(private, tmp_path):
    with outside_server(tmp_path, "--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru") as port:
        store = open_store(private.but(redis_url=f"redis://127.0.0.1:{port}"))
        assert [warning.split("Set ")[1] for warning in store.warnings()] == [
            "appendonly yes.",
            "maxmemory-policy noeviction.",
        ]
        store.redis.config_set("appendonly", "yes", "maxmemory-policy", "noeviction")
        assert [warning.split("Set ")[1] for warning in store.warnings()] == ["appendfsync always."]
        store.redis.execute_command("ACL", "SETUSER", "default", "-config", "-info")
        assert store.warnings() == []


@pytest.mark.parametrize(
    ("refuse", "mend", "remedy"),
    [
        ("CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0", "out of memory. Raise"),
        ("REPLICAOF 127.0.0.1 {port}", "REPLICAOF NO ONE", "read-only replica"),
        ("CONFIG SET min-replicas-to-write 1", "CONFIG SET min-replicas-to-write 0", "enough replicas"),
        ("ACL SETUSER default -evalsha", "ACL SETUSER default +evalsha", "denies this user"),
    ],
    ids=["memory", "replica", "replicas", "acl"],
)
def test_a_redis_that_refuses_writes_is_a_clear_error_with_nothing_lost(
    private, tmp_path, refuse, mend, remedy
):
    with outside_server(tmp_path) as port:
        store = open_store(private.but(redis_url=f"redis://127.0.0.1:{port}"))
        operator = Redis("127.0.0.1", port)
        with open_log(store, submit(store)) as log:
            name = log.blobs.put(b"pending")
            operator.execute_command(*refuse.format(port=port).split())
            for attempt in (
                lambda: log.append([replied()]),
                lambda: submit(store),
                lambda: store.entries(log.run.id, after=1, wait=0.01),
            ):
                with pytest.raises(EngineError, match=remedy):
                    attempt()
            assert store.load(log.run.id).seq == 1
            operator.execute_command(*mend.split())
            log.append([replied()])
        assert store.blobs(log.run.id).get(name) == b"pending"
        assert [summary.tokens for summary in store.summaries()] == [10]
