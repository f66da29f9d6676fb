import os
import shutil
import subprocess

import pytest

from engine.core.snapshot import BASE
from tests.workspace.bench import everything, replace, run, write

BUILD = 'mkdir -p target; touch target/CACHEDIR.TAG; echo base >> target/made; echo base >> "$GOCACHE/made"'
SHOW = 'cat target/made "$GOCACHE/made" 2> /dev/null'
SPOIL = 'mkdir -p target; echo spoilt | tee target/made > "$GOCACHE/made"'


@pytest.fixture
def workspace(anywhere):
    if anywhere.sandbox == "none":
        pytest.skip("Go has the user's own cache")
    return anywhere.open({"Cargo.toml": "", "a.go": "", "c/a.h": ""}, verify=[BUILD])


def test_builds_come_only_from_verify_on_the_base(workspace):
    head = workspace.edit(BASE, [write("a.go", "new")])
    run(workspace, BUILD)
    workspace.test(head, [BUILD], seconds=30)
    workspace.test(BASE, [SPOIL], seconds=30)
    assert run(workspace, SHOW).output == ""

    workspace.test(BASE, [BUILD], seconds=30)
    spoilt = run(workspace, SPOIL, head)
    assert (spoilt.exit_code, spoilt.after) == (0, head)
    workspace.test(BASE, [BUILD], seconds=30)
    assert run(workspace, SHOW, head).output == "base\nbase\n"
    assert run(workspace, "find target/made -newer Cargo.toml").output == ""
    assert run(workspace, SHOW, workspace.edit(BASE, [write("c/a.h", "new")])).output == "base\n"


def passes(workspace, snapshot, command):
    ((result, _),) = workspace.test(snapshot, [command], seconds=300)
    print(result.output)
    return result.exit_code == 0


@pytest.mark.runners
@pytest.mark.parametrize("built_by_the_user", [False, True])
def test_cargo_builds_the_snapshot_in_hand(anywhere, monkeypatch, built_by_the_user):
    if not (cargo := shutil.which("cargo")):
        pytest.skip("cargo is not on PATH")
    monkeypatch.setenv(
        "RUSTUP_HOME", os.environ.get("RUSTUP_HOME", cargo.replace(".cargo/bin/cargo", ".rustup"))
    )
    command = "cargo test --offline --lib"
    anywhere.write(
        {
            "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"',
            "src/lib.rs": "#[test] fn t() { assert_eq!(1, 1) }",
        }
    )
    if built_by_the_user:
        subprocess.run(command.split(), cwd=anywhere.repo, check=True)
    before = everything(anywhere.repo)
    workspace = anywhere.open(verify=[command])
    wrong = workspace.edit(BASE, [replace("src/lib.rs", "1, 1", "1, 2")])
    assert [passes(workspace, s, command) for s in (BASE, wrong, BASE, wrong)] == [True, False] * 2
    assert passes(workspace, wrong, "ls target/debug/deps/a-*")
    assert everything(anywhere.repo) == before


@pytest.mark.runners
def test_go_reuses_builds_but_no_results(bench):
    if not (go := shutil.which("go")):
        pytest.skip("go is not on PATH")
    command = f"{go} test -vet=off ./..."  # By its full path, so nothing adds -count=1.
    test = """package a
import ("os/exec"; "testing")
func TestA(t *testing.T) { if exec.Command("sh", "check.sh").Run() != nil { t.Fail() } }
"""
    files = {"go.mod": "module a\ngo 1.19", "a_test.go": test, "check.sh": "true"}
    workspace = bench.open(files, verify=[command])
    wrong = workspace.edit(BASE, [write("check.sh", "false")])
    assert run(workspace, "go list -f '{{.Stale}}' os/exec", wrong).output == "false\n"
    assert [passes(workspace, s, command) for s in (BASE, wrong, BASE)] == [True, False, True]
    assert run(workspace, "go list -f '{{.Stale}}' testing", wrong).output == "false\n"
