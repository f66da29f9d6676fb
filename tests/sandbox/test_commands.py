import fcntl
import os
import py_compile
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine.core.snapshot import BASE
from engine.core.task import Access
from engine.errors import Interrupted
from engine.sandbox.process import execute
from tests.workspace.bench import PYTHON, delete, everything, replace, run, write


def test_commands_share_one_scratch_state_and_the_next_call_starts_clean(anywhere):
    workspace = anywhere.open({"a": "1"})
    commands = ["printf 2 > a; printf t > ${TMPDIR:-/tmp}/t; exit 3", "cat a ${TMPDIR:-/tmp}/t; printf 1 > a"]
    first, second = workspace.run(BASE, commands, seconds=30)
    assert (first.exit_code, workspace.text(first.after, "a")) == (3, "2")
    assert (second.output, second.after) == ("2t", BASE)
    assert run(workspace, "cat a; ls ${TMPDIR:-/tmp} | grep -x t").output == "1"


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


@pytest.mark.parametrize("ending", ["exit", "time limit", "stop"])
def test_no_child_outlives_its_command(anywhere, ending):
    lock = anywhere.user / "shared/lock"
    lock.parent.mkdir()
    stop = threading.Event()
    workspace = anywhere.open(stop=stop, access=Access(paths=(str(lock.parent),)))
    command = f"exec 9> {lock}; flock 9; sleep 60 & echo started | tee {lock}"
    if ending == "stop":
        with ThreadPoolExecutor() as pool:
            running = pool.submit(run, workspace, f"{command}; sleep 60")
            while not (running.done() or (lock.exists() and lock.read_text())):
                time.sleep(0.01)
            stop.set()
            assert isinstance(running.exception(timeout=10), Interrupted)
    elif ending == "time limit":
        result, following = workspace.run(BASE, [f"{command}; sleep 60", "true"], seconds=1)
        assert (result.timed_out, result.output, following.passed) == (True, "started\n", True)
    else:
        assert run(workspace, command).passed
    with lock.open() as file:
        deadline = time.monotonic() + 5
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                assert time.monotonic() < deadline, "a child still holds the lock"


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
