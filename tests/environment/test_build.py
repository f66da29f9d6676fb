"""`build`, in each of the ways in which commands can run."""

import os
import subprocess
import sys

import pytest

from engine.causes import Cause
from engine.core.snapshot import BASE
from engine.errors import Halt
from engine.execution import building
from engine.execution.commands import Runner
from tests.workspace.bench import delete, everything, put, run, write

PROJECT = {".gitignore": "dist\nlocal.conf\n.venv\n", "src/a": "old a\n", "src/b": "old b\n"}
# It goes by dates and never clears up, as `make` does. Each file that it writes gets a line of its own.
BUILD = """mkdir -p dist
for source in src/*; do
    ! grep broken $source || exit 7
    [ dist/${source#src/} -nt $source ] || { cat $source; echo $RANDOM$RANDOM; } >dist/${source#src/}
done"""


def built(workspace, snapshot):
    """For each file in dist, its source's line and the mark of the build that wrote it."""
    lines = run(workspace, "cat dist/*", snapshot).output.splitlines()
    return dict(zip(lines[::2], lines[1::2], strict=True))


def test_each_side_is_built_once_and_the_users_own_output_is_never_seen(anywhere):
    base = anywhere.open(PROJECT).base
    anywhere.write({"dist/a": "stale\n0\n", "dist/gone": "stale too\n0\n"})
    workspace, users = anywhere.open(base=base, build=[BUILD]), everything(anywhere.repo)
    change = workspace.edit(BASE, [write("src/a", "new a\n"), delete("src/b")])
    assert list(built(workspace, change)) == ["new a"]
    assert list(built(workspace, BASE)) == ["old a", "old b"]
    for side in (BASE, change):
        assert built(workspace, side) == built(anywhere.open(base=base, build=[BUILD]), side)
    assert everything(anywhere.repo) == users


def test_a_further_edit_rebuilds_only_what_it_must(bench):
    workspace = bench.open(PROJECT, build=[BUILD])
    change = workspace.edit(BASE, [write("src/a", "new a\n")])
    untouched = built(workspace, change)["old b"]
    mutant = built(workspace, workspace.edit(change, [write("src/a", "mutant\n")]))
    assert (list(mutant), mutant["old b"]) == (["mutant", "old b"], untouched)
    assert built(workspace, workspace.edit(change, [write("a.h", "")]))["old b"] != untouched
    assert list(built(workspace, workspace.edit(change, [delete("src/b")]))) == ["new a"]


def test_a_build_that_fails_halts_on_the_base_and_is_a_result_elsewhere(anywhere):
    workspace = anywhere.open(PROJECT, build=[BUILD])
    broken = workspace.edit(BASE, [write("src/a", "broken here\n")])
    for result, report in workspace.test(broken, ["true", "true"], seconds=30):
        assert (result.stopped_at, result.exit_code, report) == ("build", 7, None)
        assert result.output.endswith("exit code 7:\nbroken here\n")
    with pytest.raises(Halt, match="no-such-compiler: command not found") as halt:
        run(anywhere.open(build=["no-such-compiler"]), "true", broken)
    assert halt.value.cause is Cause.BUILD_FAILED


def test_an_ignored_input_is_lent_to_a_build_that_needs_it(anywhere):
    files = PROJECT | {"local.conf": "setting\n", "dist/gone": "stale\n0\n"}
    workspace = anywhere.open(files, build=["cat local.conf", BUILD])
    change = workspace.edit(BASE, [write("src/a", "new a\n")])
    assert list(built(workspace, change)) == ["new a", "old b"]


def test_what_setup_has_built_is_not_trusted_either(anywhere):
    workspace = anywhere.open(PROJECT, setup=[BUILD], build=[BUILD])
    change = workspace.edit(BASE, [delete("src/b")])
    assert list(built(workspace, change)) == ["old a"]


def test_output_that_a_change_no_longer_makes_does_not_come_from_the_user(anywhere):
    workspace = anywhere.open(PROJECT | {"dist/a": "stale\n"}, build=[f"({BUILD}) || rm -r dist"])
    change = workspace.edit(BASE, [write("src/a", "broken\n")])
    assert not run(workspace, "test -e dist", change).passed


def test_output_covers_a_committed_copy_and_is_no_change_of_the_commands(anywhere):
    workspace = anywhere.open({"a": "new\n", "copy": "old\n"}, build=["cp a copy; cp a another"])
    result = run(workspace, "cat copy another")
    assert (result.output, result.after) == ("new\nnew\n", BASE)


@pytest.mark.runners
def test_a_build_may_install_a_copy_into_the_projects_environment(anywhere):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", anywhere.repo / ".venv"], check=True)
    [packages] = anywhere.repo.glob(".venv/lib/*/site-packages")
    put(packages, {"shop.py": "print('installed')\n"})
    install = "cp src/shop.py .venv/lib/*/site-packages/"
    workspace = anywhere.open(PROJECT | {"src/shop.py": "print('old')\n"}, build=[install])
    change = workspace.edit(BASE, [write("src/shop.py", "print('new')\n")])
    assert [run(workspace, ".venv/bin/python -m shop", side).output for side in (BASE, change)] == [
        "old\n",
        "new\n",
    ]
    assert (packages / "shop.py").read_text() == "print('installed')\n"


def test_a_build_may_install_outside_the_project_and_never_has_the_network(bench, monkeypatch):
    put(bench.user / "env", {"pyvenv.cfg": "", "bin/tool": "#!/bin/sh\necho installed\n"})
    monkeypatch.setenv("PATH", f"{bench.user}/env/bin:{os.environ['PATH']}")
    build = [f"cp tool {bench.user}/env/bin/", "readlink /proc/self/ns/net >~/network"]
    workspace = bench.open({"tool": "#!/bin/sh\necho built\n"}, build=build, access={"network": True})
    made, during_the_build, now = run(
        workspace, "tool; cat ~/network; readlink /proc/self/ns/net"
    ).output.split()
    assert made == "built" and during_the_build != now


def test_a_whole_run_never_gets_what_only_an_earlier_edit_made(bench):
    files = {".gitignore": "dist\n", "build.sh": "mkdir -p dist; touch dist/cli", "test": "1"}
    workspace = bench.open(files, build=["sh build.sh"])
    new_test = workspace.edit(BASE, [write("test", "2")])
    broken = workspace.edit(new_test, [write("build.sh", "mkdir -p dist")])
    for snapshot in (new_test, broken):
        run(workspace, "true", snapshot)
    ((result, _),) = workspace.test(broken, ["test -e dist/cli"], seconds=60)
    assert result.exit_code == 1


def test_a_build_is_not_pruned_while_a_call_uses_it(bench, monkeypatch):
    monkeypatch.setattr(building, "KEPT_BUILDS", 1)
    workspace = bench.open({".gitignore": "dist\n", "a.h": "1"}, build=["cp a.h dist"])
    first, *others = (workspace.edit(BASE, [write("a.h", text)]) for text in "234")
    real_call = Runner._run_commands

    def call_after_other_builds(runner, snapshot, *arguments):
        for other in others if snapshot.id == first else ():
            run(workspace, "true", other)
        return real_call(runner, snapshot, *arguments)

    monkeypatch.setattr(Runner, "_run_commands", call_after_other_builds)
    assert run(workspace, "cat dist", first).output == "2"
