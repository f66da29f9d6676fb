import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine.environment.server_programs import Wanted, find_server
from engine.errors import EngineError
from engine.programs import find_program
from engine.workspace import sandbox_problem


def program(path, script=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def installs(tmp_path, monkeypatch):
    """Stands in for the registry, and lists what was fetched from it."""
    fetched = []

    def install(packages, prefix, downloads):
        fetched.extend(packages)
        program(prefix / "bin/server")
        time.sleep(0.05)
        if packages == ["flaky"] and len(fetched) == 1:
            raise RuntimeError("connection reset")

    monkeypatch.setattr("engine.programs._install", install)
    monkeypatch.delenv("ENGINE_TOOLS", raising=False)
    monkeypatch.setenv("PATH", f".:{tmp_path}/old:{tmp_path}/new")
    monkeypatch.chdir(tmp_path)
    return fetched


def test_the_first_acceptable_program_on_path_wins(tmp_path, installs):
    program(tmp_path / "server")
    old, new = program(tmp_path / "old/server"), program(tmp_path / "new/server")
    assert find_program(["other", "server"], "package", tmp_path) == old
    assert find_program(["server"], "package", tmp_path, accept=lambda path: path != old) == new
    assert not installs


def test_a_missing_program_is_installed_once_however_many_ask(tmp_path, installs):
    with ThreadPoolExecutor() as pool:
        found = set(pool.map(lambda _: find_program(["server"], "package", tmp_path), range(4)))
    assert (found, installs) == ({tmp_path / "tools/package/bin/server"}, ["package"])


def test_a_server_is_installed_with_the_packages_that_it_needs(tmp_path, installs):
    find_server(Wanted(("server",), "package", needs=("zones",)), "10", tmp_path, for_container=False)
    assert installs == ["package=10", "zones"]


def test_a_failed_install_names_the_cause_and_is_tried_again(tmp_path, installs, monkeypatch):
    monkeypatch.setenv("ENGINE_TOOLS", str(tmp_path / "shared"))
    with pytest.raises(EngineError, match=r"No usable server .* connection reset\n.*package manager"):
        find_program(["server"], "flaky", tmp_path)
    assert find_program(["server"], "flaky", tmp_path) == tmp_path / "shared/flaky/bin/server"
    assert installs == ["flaky", "flaky"]


def test_a_sandbox_that_cannot_start_says_why_and_names_the_way_out(tmp_path, installs):
    program(tmp_path / "old/bwrap", "echo 'bwrap: No permissions to create new namespace' >&2; exit 1")
    problem = sandbox_problem(tmp_path)
    assert "No permissions to create new namespace" in problem
    assert "--sandbox none" in problem
