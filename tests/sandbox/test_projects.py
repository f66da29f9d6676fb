"""Projects as people have them: installed in a venv, with node_modules, needing setup and a database."""

import shutil
import socketserver
import threading
import venv
from pathlib import Path

import pytest

from engine.core.snapshot import BASE
from engine.core.task import Access, Budget
from engine.errors import Halt
from tests.workspace.bench import everything, put, replace, run, write


def make_venv(folder):
    venv.create(folder, symlinks=True)
    return next(folder.glob("lib/python*/site-packages"))


@pytest.mark.parametrize("place", ["inside", "outside"])
def test_an_editable_install_imports_the_changed_code(anywhere, monkeypatch, place):
    folder = anywhere.repo / ".venv" if place == "inside" else anywhere.user / "envs/shop"
    # What `pip install -e .` leaves for a src layout, without the registry that pip would need.
    put(make_venv(folder), {"__editable__.shop-1.0.pth": f"{anywhere.repo}/src\n"})
    if place == "outside":
        monkeypatch.setenv("PATH", str(folder / "bin"), prepend=":")
    workspace = anywhere.open({"src/shop/__init__.py": "print('old')"})
    edited = workspace.edit(BASE, [replace("src/shop/__init__.py", "old", "new")])
    result = run(workspace, "PATH=.venv/bin:$PATH python -c 'import shop'", edited)
    assert (result.output, result.after) == ("new\n", edited)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_a_node_project_finds_its_modules_and_tests_the_changed_code(anywhere):
    workspace = anywhere.open(
        {
            "node_modules/double/index.js": "module.exports = n => 2 * n",
            "price.js": "module.exports = require('double')(1)",
            "test.js": "console.log(require('./price'))",
        }
    )
    edited = workspace.edit(BASE, [replace("price.js", "(1)", "(21)")])
    assert run(workspace, "node test.js", edited).output == "42\n"


@pytest.mark.parametrize("anywhere", ["none"], indirect=True)
def test_a_workspace_package_linked_from_node_modules_is_the_changed_one(anywhere):
    links = {"node_modules/cart": Path("../cart"), "node_modules/@shop/cart": Path("../../cart")}
    workspace = anywhere.open({"cart/a": "old ", "node_modules/other/a": "other", **links})
    edited = workspace.edit(BASE, [write("cart/a", "new ")])
    result = run(workspace, "cd node_modules; cat cart/a @shop/cart/a other/a", edited)
    assert (result.output, result.after) == ("new new other", edited)


@pytest.mark.parametrize(
    ("on_path", "packages"),
    [
        (".pyenv/shims", ".pyenv/versions/3.12/lib/python3.12/site-packages"),
        ("local/bin", "local/lib/python3.12/dist-packages"),
    ],
)
def test_without_a_sandbox_the_copy_comes_first_on_pythons_path(bench, monkeypatch, on_path, packages):
    bench.sandbox = "none"
    put(bench.user / packages, {"shop.pth": f"{bench.repo}/src\n"})
    monkeypatch.setenv("PATH", str(bench.user / on_path), prepend=":")
    monkeypatch.setenv("PYTHONPATH", f"{bench.repo}/lib")
    workspace = bench.open({"src/a": "old ", "lib/a": "old "}, access=Access(env=("PYTHONPATH",)))
    edited = workspace.edit(BASE, [write("src/a", "src "), write("lib/a", "lib ")])
    show = 'IFS=:; for folder in $PYTHONPATH; do cat "$folder/a" 2> /dev/null; done'
    assert run(workspace, show, edited).output == "lib src "


def test_a_venv_and_go_modules_are_found_wherever_they_are_kept(bench, monkeypatch):
    python = ".pyenv/versions/3/bin/python"
    put(bench.user, {python: "#!/bin/sh\necho ran\n", "gopath/pkg/mod/a": "module"})
    put(bench.user, {"envs/shop/pyvenv.cfg": "", "envs/shop/bin/python": bench.user / python})
    monkeypatch.setenv("GOPATH", str(bench.user / "gopath"))
    workspace = bench.open({".venv": bench.user / "envs/shop"})
    assert run(workspace, ".venv/bin/python; cat $GOPATH/pkg/mod/a").output == "ran\nmodule"


@pytest.fixture
def database():
    """A server on loopback that answers each connection with the number of connections so far."""
    served = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            served.append(self.client_address)
            self.wfile.write(b"%d\n" % len(served))

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server.server_address[1]
        server.shutdown()
        thread.join()


def test_setup_installs_once_with_the_network_and_access_reaches_the_database(
    anywhere, database, monkeypatch
):
    monkeypatch.setenv("DATABASE_PORT", str(database))
    query = "cat < /dev/tcp/127.0.0.1/$DATABASE_PORT"
    base = anywhere.open({"requirements.txt": "a\n", "app": "app\n"}).base
    before = everything(anywhere.repo)
    setup = (
        "mkdir node_modules",
        f"{query} | cat requirements.txt - > node_modules/list; echo x | tee app made",
    )

    def check(snapshot, command, **task):
        result = run(anywhere.open(base=base, setup=setup, **task), command, snapshot)
        assert result.after == snapshot
        return result.output.split()

    closed = {"access": Access(env=("DATABASE_PORT",))}
    granted = {"access": Access(network=True, env=("DATABASE_PORT",))}
    assert check(BASE, "cat node_modules/list app made", **closed) == ["a", "1", "app", "x"]
    assert check(BASE, query, **granted) == ["2"]
    edit = anywhere.open(base=base).edit
    assert check(edit(BASE, [write("app", "")]), "cat node_modules/list", **closed) == ["a", "1"]
    assert check(edit(BASE, [write("requirements.txt", "b\n")]), "cat node_modules/list", **closed) == [
        "b",
        "3",
    ]
    assert check(BASE, "cat node_modules/list", **closed) == ["a", "1"]
    assert everything(anywhere.repo) == before


def test_setup_may_install_into_the_users_venv_and_home_without_changing_them(bench, monkeypatch):
    packages = make_venv(bench.user / "env")
    monkeypatch.setenv("PATH", str(bench.user / "env/bin"), prepend=":")
    bench.write({"node_modules/old": ""})
    setup = (
        f"echo 'print(1)' > {packages}/added.py; echo 2 > ~/cache",
        "rm -r node_modules; mkdir node_modules",
    )
    workspace = bench.open(setup=setup)
    for _ in range(2):
        result = run(
            workspace, f"python -m added; cat ~/cache; ls node_modules; rm ~/cache {packages}/added.py"
        )
        assert (result.output, result.passed) == ("1\n2\n", True)
    assert not any(packages.iterdir())
    assert not (bench.user / "cache").exists()
    assert (bench.repo / "node_modules/old").exists()


def test_failing_setup_halts_on_the_base_and_fails_the_commands_elsewhere(anywhere):
    workspace = anywhere.open({"package.json": "{}"}, setup=("cat package.json; grep -q '{}' package.json",))
    broken = workspace.edit(BASE, [write("package.json", "not JSON")])
    results = workspace.run(broken, ["true", "true"], seconds=30)
    assert [(r.passed, "not JSON" in r.output, r.after) for r in results] == [(False, True, broken)] * 2
    with pytest.raises(Halt, match="`sleep 60` ran out of time") as halt:
        run(anywhere.open(setup=("sleep 60",), budget=Budget(command_seconds=0.1)), "true")
    assert halt.value.afresh
