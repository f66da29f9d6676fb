import os
import py_compile
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine.core.snapshot import BASE
from engine.errors import Interrupted
from engine.sandbox.process import execute
from tests.workspace.bench import PYTHON, delete, everything, replace, run, write


def test_ignored_files_can_be_read_and_writes_to_them_go_nowhere(anywhere):
    workspace = anywhere.open({".gitignore": "out/\n*.so\n", "out/a": "1", "lib/fast.so": "2"})
    before = everything(anywhere.repo)
    litter = "mkdir -p __pycache__ .pytest_cache env; touch __pycache__/a .pytest_cache/a env/pyvenv.cfg .env"
    assert run(workspace, f"echo 3 > out/a; rm lib/fast.so; {litter}").after == BASE
    assert run(workspace, "cat out/a lib/fast.so").output == "12"
    assert everything(anywhere.repo) == before


def test_a_snapshots_own_gitignore_counts(bench):
    workspace = bench.open()
    snapshot = workspace.edit(BASE, [write(".gitignore", "dist\n")])
    assert run(workspace, "mkdir dist; touch dist/a", snapshot).after == snapshot


def test_a_folder_goes_with_its_last_file(anywhere):
    workspace = anywhere.open({"a": "", "pkg/b.py": "", "pkg/__pycache__/b.pyc": ""})
    assert run(workspace, "ls", workspace.edit(BASE, [delete("pkg/b.py")])).output == "a\n"


def test_a_build_can_ask_git_for_its_version(anywhere):
    anywhere.commit({"a": "1"})
    anywhere.git("tag", "v1")
    workspace = anywhere.open(setup=("git describe --tags",))
    edited = workspace.edit(BASE, [write("a", "2")])
    assert run(workspace, "git describe --tags; git status --short", edited).output == "v1\n M a\n"


def test_standard_input_and_a_pager_do_not_hang(anywhere):
    result = run(anywhere.open(), "cat; read x; echo text | $PAGER; : < /dev/tty", seconds=10)
    assert result.output.startswith("text\n")
    assert not result.timed_out


def test_huge_output_keeps_head_and_tail_in_bounded_memory(bench):
    workspace = bench.open()
    run(workspace, "true")
    tracemalloc.start()
    result = run(workspace, r"echo first; yes | head -c 50000000; printf 'caf\351 \033[31mlast\033[0m'")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.output.startswith("first\n")
    assert result.output.endswith("caf\ufffd last")
    assert "bytes of output left out]" in result.output
    assert peak < 3_000_000


@pytest.mark.parametrize(
    "command", ["a\0b", "x" * 200_000, "kill -9 $$", "echo 'bwrap: no'; exit 1"], ids=len
)
def test_a_command_that_breaks_is_a_failed_result(bench, command):
    assert not run(bench.open(), command).passed


def test_what_a_command_makes_unreadable_is_still_recorded_and_cleared_away(anywhere):
    workspace = anywhere.open()
    result = run(workspace, "mkdir d; echo 1 > d/a; chmod 000 d/a d")
    assert workspace.text(result.after, "d/a") == "1\n"
    workspace.discard()
    assert not any((anywhere.home / "workspace/runs").iterdir())


def test_changes_too_large_for_a_snapshot_fail_the_command(bench):
    result = run(bench.open(), "truncate -s 1G core")
    assert (result.passed, result.after) == (False, BASE)
    assert "The largest is core" in result.output


def test_stale_bytecode_never_masks_a_change(anywhere):
    anywhere.write({"m.py": "print(1)\n"})
    py_compile.compile(
        anywhere.repo / "m.py", invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH
    )
    workspace = anywhere.open()
    load = f"{PYTHON} -S -c 'import m'"
    same_size_and_time = "touch -r m.py t; sed -i s/2/3/ m.py; touch -r t m.py"
    snapshot = workspace.edit(BASE, [replace("m.py", "1", "2")])
    results = workspace.run(snapshot, [load, f"{same_size_and_time}; {load}"], seconds=30)
    assert [result.output for result in results] == ["2\n", "3\n"]


def test_two_workers_on_one_run_do_not_disturb_each_other(anywhere):
    base = anywhere.capture()

    def work(word):
        return run(anywhere.open(base=base), f"echo {word} > a; sleep 0.1; cat a").output

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(work, "xyz")) == ["x\n", "y\n", "z\n"]


@pytest.mark.parametrize("anywhere", ["overlay", "none"], indirect=True)
def test_a_linked_worktree_lends_its_own_history(anywhere):
    anywhere.commit({"a": "1"})
    anywhere.git("tag", "v1")
    anywhere.git("worktree", "add", "--quiet", "-b", "side", "../side")
    workspace = anywhere.open(base=anywhere.capture(anywhere.user / "side"))
    edited = workspace.edit(BASE, [write("a", "2")])
    result = run(workspace, "git describe --tags; git status --short --branch", edited)
    assert (result.output, result.after) == ("v1\n## side\n M a\n", edited)


def test_a_build_of_the_users_later_work_does_not_pass_for_the_snapshots(bench):
    workspace = bench.open({".gitignore": "built\n", "source": "base"})
    bench.write({"source": "later", "built": "later"})
    like_make = "if [ source -nt built ]; then cp source built; fi; cat built"
    assert run(workspace, like_make).output == "base"


@pytest.mark.parametrize("anywhere", ["none"], indirect=True)
def test_an_ignored_pipe_does_not_stop_commands(anywhere):
    os.mkfifo(anywhere.repo / "server.pipe")
    assert run(anywhere.open({".gitignore": "*.pipe\n"}), "true").passed


def test_a_command_that_a_shutdown_reaches_before_its_worker_has_not_failed(tmp_path):
    class Late(threading.Event):
        def wait(self, timeout=None):
            return True

    with pytest.raises(Interrupted):
        execute(["/bin/sh", "-c", "kill $$"], cwd=tmp_path, env={}, seconds=30, stop=Late())
