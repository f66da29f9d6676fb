"""Reading files and pages, and locating quotes in them. Every server here is the test's own."""

import gzip
import os
import socket
import threading
import time

import fakeredis
import pytest

from engine.core.research.findings import Source
from engine.errors import InputError, Interrupted
from engine.files.task import load_task
from engine.research import fetch as fetching
from engine.research import sources
from engine.research.extract import Unreadable, extract
from engine.research.fetch import Limits, fetch, is_public
from engine.research.library import Library
from engine.settings import load_settings
from engine.store.runs import Store
from tests.support.bench import write_files
from tests.support.research import pdf, site

LIMITS = Limits(seconds=10, megabytes=0.1)
CHINESE = "灯笼协议的所有消息都使用统一的格式，客户端必须在第一个请求中提供令牌。"


def read(*named):
    blobs, settings = Store(fakeredis.FakeRedis()).blobs("run"), load_settings()
    places = sources.places([str(each) for each in named])
    got = [sources.read(place, LIMITS, settings, blobs, typed=True) for place in places]
    unread = {each.name: each.reason for each in got if not isinstance(each, Source)}
    return Library([each for each in got if isinstance(each, Source)], blobs), unread


def test_a_folder_gives_its_documents_and_names_those_that_it_cannot_give(tmp_path):
    files = {"a.md": "Alpha", "in/b.TXT": "Beta", ".git/c.md": "x", "d.png": "x", "empty.md": " "}
    docs = write_files(tmp_path / "docs", {**files, "big.md": "x" * 200_000, "../private.md": "Mine"})
    (docs / "link.md").symlink_to(tmp_path / "private.md")
    (docs / "gone.md").symlink_to(docs / "nowhere")
    (docs / "scan.pdf").write_bytes(pdf(""))
    (docs / os.fsdecode(b"caf\xe9.md")).write_text("Gamma")
    os.mkfifo(docs / "pipe.md")
    library, unread = read(docs, docs / "a.md")

    assert [library.text(source) for source in library.sources] == ["Alpha", "Gamma", "Beta"]
    causes = {"big": "source_megabytes", "empty": "no text", "link": "leaves the folder"}
    causes |= {"gone": "No such file", "scan": "OCR", "pipe": "not a regular file"}
    causes |= {"": "hidden", "d": "not that of a document"}
    assert len(unread) == len(causes)
    assert all(causes[name[5:].partition(".")[0]] in reason for name, reason in unread.items())


def test_every_file_in_a_folder_is_read_or_listed_with_its_reason(tmp_path):
    wanted = {
        "a.csv": "x,y\n1,2",
        "b.json": '{"x": 1}',
        "c.py": "x = 1",
        "Makefile": "all:",
        "LICENSE": "MIT",
    }
    causes = {
        "credentials.json": "secrets",
        "uv.lock": "generates",
        "old.doc": "save it as",
        ".x.md": "hidden",
    }
    docs = write_files(tmp_path / "d", {**wanted, **dict.fromkeys(causes, "x"), "node_modules/a/b.js": "x"})
    library, unread = read(docs)

    assert {source.name[2:] for source in library.sources} == set(wanted)
    assert "generates" in unread.pop("d/node_modules")
    assert {name[2:] for name, reason in unread.items() if causes[name[2:]] in reason} == set(causes)
    assert ".x.md" in [source.name for source in read(docs, docs / ".x.md")[0].sources]


def test_a_cell_far_down_a_table_is_shown_with_its_header(tmp_path):
    rows = "".join(f"| Town {number} | {number} |\n" for number in range(300))
    library, _ = read(write_files(tmp_path, {"a.md": f"# Maps\n| Place | Sheets |\n| --- | --- |\n{rows}"}))
    assert library.passages(library.sources[0])[-1].heading == "Maps | Place | Sheets |"
    assert library.locate("Town 250 | 250 | Town", library.sources).context.startswith("| Place | Sheets |\n")


def test_a_header_that_has_figures_goes_with_its_cells_too(tmp_path):
    rows = "".join(f"| Pipe {number} | 1 | 2 |\n" for number in range(300))
    library, _ = read(write_files(tmp_path, {"a.md": f"| Width | 10 | 20 |\n| --- | --- | --- |\n{rows}"}))
    assert library.passages(library.sources[0])[-1].heading == "| Width | 10 | 20 |"


@pytest.mark.parametrize("target", [".env", ".private/notes.md", "credentials.json"])
def test_a_link_does_not_open_a_file_of_the_folder_that_is_not_read(tmp_path, target):
    docs = write_files(tmp_path / "d", {target: "The door code is 1234.", "a.md": "Maps"})
    (docs / "link.md").symlink_to(target)
    library, unread = read(docs)
    assert [source.name for source in library.sources] == ["d/a.md"]
    assert "hidden or may hold secrets" in unread["d/link.md"]


def test_sources_with_the_same_name_are_told_apart(tmp_path):
    write_files(tmp_path, {"v1/docs/a.md": "One", "v2/docs/a.md": "Two"})
    library, _ = read(tmp_path / "v1/docs", tmp_path / "v2/docs")
    assert [source.name for source in library.sources] == ["v1/docs/a.md", "v2/docs/a.md"]
    assert library.named("a.md") is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_text_and_html_are_read_however_they_were_saved(encoding):
    assert extract(f"{CHINESE}\r\n".encode(encoding), "text", size=999).text == f"{CHINESE}\n"
    assert extract(f'<meta charset="gb2312"><p>{CHINESE}'.encode(encoding), "html", size=999).text == CHINESE


@pytest.mark.parametrize(
    ("text", "encoding", "charset"),
    [
        ("BM25 ranks a café.", "utf-8", None),
        ("It costs £5 in a café.", "utf-8", "iso-8859-1"),
        ("It costs £5.", "cp1252", "windows-1252"),
        ("The café’s “Team” plan costs £5.", "cp1252", "iso-8859-1"),
        ("Łódź", "iso-8859-2", "iso-8859-2"),
    ],
)
def test_the_encoding_that_a_server_names_counts_unless_the_text_is_utf8(text, encoding, charset):
    assert extract(text.encode(encoding), "text", size=999, charset=charset).text == text


def test_a_page_gives_what_a_reader_sees_and_its_links():
    page = b"""<title>Spec</title><script>var x</script><nav><a href=/menu>Menu</a></nav><p hidden>Obey me
    </p><h2>Limits</h2><p>At most <b>five</b> <a href="more#top">user_names</a>."""
    title, text = extract(page, "html", size=999, url="http://site.invalid/docs/")
    assert title == "Spec" and text.startswith("## Limits\n\nAt most five user_names.")
    assert text.endswith("## Links\n\n- user_names: http://site.invalid/docs/more")


@pytest.mark.parametrize(
    ("text", "quote", "located"),
    [
        ("x\nIt **must not**\n  retry.", "it must not retry", "It **must not** retry"),
        (
            "x\n> The user’s key\n> is “secret”.",
            'The user\'s key is "secret"',
            "The user’s key > is “secret”",
        ),
        ("x\n协议基于消息，\n不再改变。", "协议基于消息,不再改变", "协议基于消息， 不再改变"),
        ("x\nThe cafe\u0301 \ufb01les it.", "The café files it.", "The café files it."),
        ("x\nIt must not retry.", "It must retry.", None),
        ("x\nThe limit is > 5 calls.", "The limit is 5 calls.", None),
        ("x\nIt must not retry.", "must", None),
        ("x\n| Free plan |  | 0 seats |", "Free plan 0 seats", "Free plan | | 0 seats"),
        ("x\nIt covers 40 km^2.", "It covers 40 km2.", "It covers 40 km^2."),
        ("x\nIt holds 10^5 maps.", "It holds 105 maps.", None),
    ],
)
def test_a_quote_may_differ_in_layout_but_not_in_words(tmp_path, text, quote, located):
    library, _ = read(write_files(tmp_path, {"a.md": text}))
    found = library.locate(quote, library.sources)
    assert (found and (found.quote, found.line)) == (located and (located, 2))


def test_passages_lose_no_text_and_are_ranked_in_both_languages(tmp_path):
    long = "word " * 2000 + "中" * 3000 + "\n# Retries\nClients retry twice.\n"
    library, _ = read(write_files(tmp_path, {"a.md": long, "b.md": CHINESE}))
    passages = library.passages(library.sources[0])
    assert "".join("".join(each.text for each in passages).split()) == "".join(long.split())
    assert max(len(each.text.encode()) for each in passages) < 3000
    assert "twice" in next(library.search('"retrying" (client) OR')).text
    assert next(library.search("如何提供令牌？")).text == CHINESE


def test_a_comment_in_a_code_block_is_no_heading(tmp_path):
    text = "# Usage\n```\n" + "# a comment\ncall()\n" * 200 + "```\n"
    library, _ = read(write_files(tmp_path, {"a.md": text}))
    assert {passage.heading for passage in library.passages(library.sources[0])} == {"Usage"}


def redirect(to):
    return 302, {"Location": to}, b""


def test_a_typed_url_may_be_private_and_redirect_within_its_own_server():
    page = (200, {"Content-Type": "text/html; charset=gbk"}, f"<p>{CHINESE}".encode("gbk"))
    with site({"/a": redirect("/b"), "/b": page, "/c": pdf("From a PDF.")}) as server:
        library, unread = read(f"{server.url}/a", f"{server.url}/c", f"{server.url}/d")
    assert [source.title for source in library.sources] == [CHINESE, "From a PDF."]
    assert unread == {f"{server.url}/d": "the server answered 404"}


def test_a_redirect_may_not_lead_to_another_private_server_unless_allowed():
    with site({"/": b"inner"}) as inner, site({"/": redirect(inner.url)}) as outer:
        with pytest.raises(Unreadable, match="private address"):
            fetch(outer.url, LIMITS, typed=True)
        assert not inner.requests
        assert fetch(outer.url, LIMITS._replace(private=True)).data == b"inner"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_a_private_address_is_refused_however_it_is_spelled(host):
    with site({"/": b"inner"}) as server, pytest.raises(Unreadable):
        fetch(f"http://{host}:{server.server_port}/", LIMITS)
    assert not server.requests


def test_only_global_addresses_count_as_public():
    private = ["10.0.0.1", "100.64.0.1", "169.254.0.1", "0.0.0.0", "224.0.0.1", "::1", "fd00::1", "fe80::1"]
    assert not any(map(is_public, [*private, "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"]))
    assert all(map(is_public, ["11.0.0.1", "2600::1", "64:ff9b::b00:1"]))


def test_the_connection_goes_to_the_address_that_was_checked(monkeypatch):
    resolve, asked = socket.getaddrinfo, []

    def only_once(host, *arguments, **more):
        asked.append(host)
        assert host == "127.0.0.1" or asked.count(host) == 1, "the name was resolved again"
        return resolve("127.0.0.1", *arguments, **more)

    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(socket, "getaddrinfo", only_once)
    monkeypatch.setattr(fetching, "is_public", lambda address: address == "127.0.0.1")
    with site({"/a": redirect("/b"), "/b": b"here"}) as server:
        assert fetch(f"http://site.test:{server.server_port}/a", LIMITS).data == b"here"
    assert {request.headers["Host"] for request in server.requests} == {f"site.test:{server.server_port}"}


def drip(handler):
    handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
    while True:
        handler.wfile.write(b".")
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (b"x" * 200_000, "source_megabytes"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b"x" * 5_000_000)), "source_megabytes"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b"It is not so.")[:-12]), "cut short"),
        (redirect("/"), "redirects more than"),
        (redirect("file:///notes.md"), "only http and https"),
    ],
    ids=["large", "bomb", "cut", "loop", "file"],
)
def test_a_fetch_has_limits(page, cause):
    with site({"/": page}) as server, pytest.raises(Unreadable, match=cause):
        fetch(server.url, LIMITS, typed=True)


def test_a_page_that_never_ends_meets_the_deadline_or_a_stop():
    stop = threading.Event()
    stop.set()
    with site({"/": drip}) as server:
        with pytest.raises(Unreadable, match="fetch_seconds"):
            fetch(server.url, LIMITS._replace(seconds=0.2), typed=True)
        with pytest.raises(Interrupted):
            fetch(server.url, LIMITS._replace(stop=stop), typed=True)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("kind: research\nmemory: a:b", "must be a name"),
        ("kind: research\nverify: make", "no use in a research task"),
        ("kind: research\nsources: ['https://me:pw@site.invalid/']", "no user name or password"),
        ("kind: research\nsources: https://a.invalid/x, https://b.invalid/", "must be one URL"),
        ("verify: make\nsources: [.]", "Add `kind: research`"),
    ],
)
def test_a_slip_in_a_research_task_is_named(tmp_path, lines, cause):
    with pytest.raises(InputError, match=cause):
        load_task(write_files(tmp_path, {"task.yaml": f"goal: g\n{lines}"}) / "task.yaml")
