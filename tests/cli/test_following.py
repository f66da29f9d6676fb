"""The real command, with its embedded server and workers."""

import json
import os
import pty
import re
import select
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from engine import Client
from tests.cli import scenes
from tests.support.cli import here
from tests.support.model_server import ModelServer
from tests.support.replies import ledger

pytestmark = pytest.mark.usefixtures("stops_its_workers")

MENDING = {"planner": [scenes.PLAN], "critic": [ledger(), ledger()], "executor": [scenes.MEND]}


def engine(*words, **env):
    command = ["engine", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, env={**os.environ, **env}, timeout=120)


def submission(folder, roles, **task):
    task_file, script = scenes.task_files(folder, roles, **task)
    return "submit", task_file, "--replay", script, "--sandbox", "none"


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor, self.process, self.seen = descriptor, process, b""

    def wait_for(self, text):
        deadline = time.monotonic() + 60
        while text not in re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", self.seen.decode(errors="replace")):
            assert time.monotonic() < deadline, self.seen
            if select.select([self.descriptor], [], [], 0.1)[0]:
                self.seen += os.read(self.descriptor, 1 << 16)
            else:
                assert self.process.poll() is None, self.seen


@contextmanager
def terminal(*words, **env):
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "200", **env}
    process = subprocess.Popen(
        ["engine", *map(str, words)],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env=env,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
    )
    try:
        yield Terminal(ours, process)
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def imported(result):
    return set(re.findall(r"^import time:.*\| +(\w+)", result.stderr, re.MULTILINE))


def test_piped_output_is_plain_and_needs_no_heavy_import(tmp_path):
    timed = {"PYTHONPROFILEIMPORTTIME": "1"}
    blocked = engine(*submission(tmp_path, scenes.ASKING), **timed)
    assert blocked.returncode == 3
    assert "\x1b" not in blocked.stdout + blocked.stderr
    assert "plan      v1 (draft): Sum every price." in blocked.stderr
    assert f"question  {scenes.QUESTION}" in blocked.stdout and "replies scripted" in blocked.stdout
    assert "redis" in imported(blocked) and not imported(blocked) & {"rich", "flask", "openai"}

    answered = engine("answer", "last", "No.", "--json")
    assert (answered.returncode, json.loads(answered.stdout)["status"]) == (0, "done")
    assert answered.stderr.startswith("answer    No.\n") and "v1 (draft)" not in answered.stderr

    listed = engine("list", **timed)
    assert "(scripted) The total" in listed.stdout
    assert not (imported(listed) | imported(engine("--help", **timed))) & {"flask", "openai"}

    run_id = listed.stdout.split()[0]
    tab = {"_ENGINE_COMPLETE": "complete_bash", "COMP_WORDS": f"engine show {run_id[:2]}", "COMP_CWORD": "2"}
    assert engine(**tab).stdout.split() == [run_id]


def test_several_tasks_are_followed_together_and_the_worst_ending_is_the_exit_code(tmp_path):
    _, task, *options = submission(tmp_path, MENDING)
    poor = tmp_path / "poor.yaml"
    poor.write_text(json.dumps({**json.loads(task.read_text()), "budget": {"tokens": 1}}))
    result = here("submit", task, poor, *options, "--json", code=3)
    first, second = map(json.loads, result.stdout.splitlines())
    assert (first["status"], second["status"]) == ("done", "blocked")
    assert result.stderr.index(f"{second['run_id']}  run ") < result.stderr.index(
        f"{first['run_id']}  verify "
    )


def test_a_terminal_asks_the_question_in_place_even_if_it_knows_only_ascii(tmp_path):
    first = {"answer": {**scenes.PLAN["answer"], "approach": f"Größe {scenes.HOSTILE}"}}
    words = submission(tmp_path, {**scenes.ASKING, "planner": [first, scenes.ANSWERED]})
    with terminal(*words, PYTHONIOENCODING="ascii") as screen:
        screen.wait_for(f"{scenes.QUESTION}\r\nYour answer")
        os.write(screen.descriptor, b"No.\n")
        screen.wait_for("Next: engine apply")
        assert screen.process.wait(30) == 0
    assert screen.seen.isascii() and b"[bold red]x[/]" in screen.seen and b"\x1b]0;" not in screen.seen


def test_the_live_view_shows_the_state_and_ctrl_c_says_how_to_resume(tmp_path):
    task, _ = scenes.task_files(tmp_path, {})
    with ModelServer(lambda _: model.closing.wait() if len(model.requests) > 1 else scenes.PLAN) as model:
        settings = {"OPENAI_BASE_URL": model.url, "ENGINE_MODEL": "fake"}
        with terminal("submit", task, "--sandbox", "none", **settings) as screen:
            screen.wait_for("ASSUMED_DEFECT_PROBE  plan v1  ")
            assert not re.search(rb"\d s\x1b\[0m\S*(base|plan) ", screen.seen), (
                "a row ran on from the live view"
            )
            screen.process.send_signal(signal.SIGINT)
            screen.wait_for("The run goes on. `engine resume ")
            assert screen.process.wait(30) == 130
        assert json.loads(here("show", "last", "--json").stdout)["status"] == "running"


def test_a_run_on_a_shared_redis_says_that_it_waits_for_a_worker(tmp_path):
    with Client() as owner:
        url = f"unix://{owner.store.redis.connection_pool.connection_kwargs['path']}"
        with terminal(*submission(tmp_path, MENDING), ENGINE_REDIS_URL=url) as screen:
            screen.wait_for("until you start one with `engine worker`.")
            owner.cancel("last")
            screen.wait_for("is cancelled.")
            assert screen.process.wait(30) == 1
