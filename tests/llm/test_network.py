import os
import select
import socket
import ssl
import subprocess
import threading
from contextlib import suppress

import httpx2
import pytest

from engine.llm import network, transport
from engine.processes import launch, pools
from engine.research import fetch as fetching
from engine.research.extract import Unreadable
from engine.research.fetch import Limits, fetch
from engine.research.search import search
from engine.settings import AUTHORITIES, load_settings
from tests.support.model_server import Raw
from tests.support.research import site

LIMITS = Limits(seconds=30, megabytes=1)


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    folder = tmp_path_factory.mktemp("authority")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=private"
        " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "ca.pem"


@pytest.fixture
def tls(authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(authority, authority.with_name("key.pem"))
    return context


@pytest.fixture(autouse=True)
def closed_network(monkeypatch):
    """No variable is set, and the only name that resolves is near.test."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name in AUTHORITIES]:
        monkeypatch.delenv(name)
    transport._client.cache_clear()

    def resolve(host, *arguments, real=socket.getaddrinfo, **more):
        if host not in ("127.0.0.1", "near.test"):
            raise socket.gaierror
        return real("127.0.0.1", *arguments, **more)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)


@pytest.fixture
def private(provider, tls, authority, monkeypatch):
    """A provider with a private certificate, which is trusted."""
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    return provider("{}", tls=tls)


@pytest.fixture
def proxy(private, tls, monkeypatch):
    """Starts a proxy that takes one connection to that provider. Gives the list of what it is asked."""
    asked = []

    def serve(scheme):
        with (
            suppress(OSError),
            listener.accept()[0] as plain,
            tls.wrap_socket(plain, server_side=True) if scheme == "https" else plain as client,
            socket.socket() as server,
        ):
            asked.append(client.recv(4096))
            server.connect(("127.0.0.1", private.server.port))
            if scheme.startswith("socks"):
                client.sendall(b"\5\0")
                asked.append(client.recv(4096))
                client.sendall(b"\5\0\0\1" + bytes(6))
            else:
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            while data := (ready := select.select([client, server], [], [])[0][0]).recv(65536):
                (server if ready is client else client).sendall(data)

    def start(name, scheme):
        monkeypatch.setenv(name, f"{scheme}://127.0.0.1:{listener.getsockname()[1]}")
        threading.Thread(target=serve, args=(scheme,), daemon=True).start()
        return asked

    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield start


PROXIES = pytest.mark.parametrize(
    ("name", "scheme"), [("HTTPS_PROXY", "http"), ("https_proxy", "https"), ("ALL_PROXY", "socks5h")]
)


@PROXIES
def test_a_call_goes_through_the_proxy(private, proxy, name, scheme):
    asked = proxy(name, scheme)
    assert private.ask().text == "{}" and asked


@PROXIES
def test_a_search_goes_through_the_proxy(private, proxy, monkeypatch, name, scheme):
    asked = proxy(name, scheme)
    private.answers = [Raw(200, {"results": [{"url": "found"}]})]
    monkeypatch.setenv("TAVILY_API_KEY", "made-up")
    load_settings().file.write_text(f"search: {{service: tavily, base_url: '{private.server.url}'}}")
    assert search(load_settings(), "maps", LIMITS)[0].url == "found" and asked


def test_a_proxy_is_no_way_round_the_check_for_private_addresses(monkeypatch):
    with site({"http://far.test/": b"far", "http://near.test/": b"near"}) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.removeprefix("http://"))
        for host, cause in (("near.test", "private address"), ("far.test", "leave that to the proxy")):
            with pytest.raises(Unreadable, match=cause):
                fetch(f"http://{host}/", LIMITS)
        assert proxy.requests == []
        assert fetch("http://far.test/", LIMITS._replace(private=True)).data == b"far"
        monkeypatch.setattr(fetching, "is_public", lambda address: address == "127.0.0.1")
        assert fetch("http://near.test/", LIMITS).data == b"near"


def test_which_hosts_are_reached_directly(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "proxy.test")
    monkeypatch.setenv("NO_PROXY", "A.test, .b.test,*.c.test d.test:8080,192.0.2.0/24,[2001:db8::1],")
    direct = "localhost 127.0.0.2 [::1] a.test x.a.test b.test x.c.test d.test:8080 192.0.2.9 [2001:db8::1]"
    proxied = "xa.test d.test d.test:81 198.51.100.1 far.test."
    hosts = f"{direct} {proxied}".split()
    assert [host for host in hosts if network.proxy_for(httpx2.URL(f"http://{host}"))] == proxied.split()
    monkeypatch.setenv("NO_PROXY", "a.test,*")
    assert network.proxy_for(httpx2.URL("https://far.test")) is None


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks4"])
def test_a_proxy_that_does_not_work_is_blamed_without_its_password(private, monkeypatch, scheme):
    with socket.socket() as closed, pytest.raises(Unreadable, match="the proxy") as fetched:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:hunter2@127.0.0.1:{closed.getsockname()[1]}")
        reason = private.halt()
        fetch(private.server.url, LIMITS, typed=True)
    assert "ALL_PROXY" in reason and "hunter2" not in f"{reason} {fetched.value}"


@pytest.mark.parametrize("name", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_a_private_authority_is_trusted_once_it_is_named(provider, tls, authority, monkeypatch, name):
    monkeypatch.setenv("SSL_CERT_DIR", str(authority.parent))  # It spares loading the system's.
    it = provider("{}", tls=tls)
    reason = it.halt()
    assert "certificate verify failed" in reason and "SSL_CERT_FILE" in reason
    with pytest.raises(Unreadable, match="SSL_CERT_FILE"):
        fetch(it.server.url, LIMITS, typed=True, json={})
    assert (it.server.requests, it.stop.waits) == ([], [])

    monkeypatch.setenv(name, str(authority))
    transport._client.cache_clear()
    assert it.ask().text == "{}"
    assert fetch(it.server.url, LIMITS, typed=True, json={}).status == 200


def test_a_missing_file_of_certificates_is_named(private, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    assert f"SSL_CERT_FILE is {tmp_path}/gone.pem" in private.halt()


def test_workers_get_the_variables_with_paths_that_hold_in_their_own_folder(monkeypatch, tmp_path):
    given = {}
    monkeypatch.setattr(launch, "detach", lambda *_, env, keep: given.update(env))
    monkeypatch.chdir(tmp_path)
    env = {"ALL_PROXY": "socks5h://127.0.0.1:1080", "SSL_CERT_FILE": "ca.pem"}
    pools.start(load_settings(), "queue", 1, env)
    assert (given["ALL_PROXY"], given["SSL_CERT_FILE"]) == (env["ALL_PROXY"], str(tmp_path / "ca.pem"))
