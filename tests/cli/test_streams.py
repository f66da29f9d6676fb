"""Standard streams that are closed or full, and arguments that the locale cannot read."""

import json
import os
import sys

import pytest

import engine
from engine.cli import main
from tests.support.cli import WIRING
from tests.support.replies import ledger


@pytest.fixture
def command(tmp_path, monkeypatch):
    """The exit code of the command's own `main`, in a folder with a task."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "task.yaml").write_text("goal: g\nverify: make test\n")
    (tmp_path / "go.mod").touch()

    def command(*words, stdout=None):
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as ending:
            patch.setattr(sys, "argv", ["engine", *words])
            patch.setattr(sys, "stdout", stdout or sys.stdout)
            main(WIRING)
        return ending.value.code

    return command


@pytest.fixture
def unread():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as stream:
        yield stream


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_a_reader_that_leaves_is_not_taken_for_a_failed_run(command, unread, capsys, flags):
    assert command("validate", "task.yaml", *flags, stdout=unread) == 141
    assert capsys.readouterr().err == ""


def test_the_ledger_of_a_probe_ends_as_quietly(command, unread, tmp_path):
    (tmp_path / "replies.jsonl").write_text(json.dumps({"role": "critic", "reply": ledger()}))
    assert command("probe", "task.yaml", "--replay", "replies.jsonl", stdout=unread) == 141


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_a_full_disk_is_named(command, capsys, flags):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        assert command("validate", "task.yaml", *flags, stdout=full) == 1
    assert capsys.readouterr().err == "error: No space left on device.\n"


def test_a_file_that_the_system_refuses_is_named(command, capsys):
    name = "x" * 300
    assert command("init", name) == 1
    assert capsys.readouterr().err == f"error: {name}: File name too long.\n"


def test_a_goal_is_kept_in_an_ascii_locale(command):
    goal = "Größe 页"
    assert command("init", "new.yaml", "--goal", goal.encode().decode("ascii", "surrogateescape")) == 0
    assert engine.validate("new.yaml").goal == goal


@pytest.mark.parametrize("words", ["init new.yaml --goal", "memory show", "memory retract C1 --reason"])
def test_an_argument_that_is_no_text_is_refused(command, capsys, words):
    assert command(*words.split(), "caf\udce9") == 2
    assert "is not valid UTF-8" in capsys.readouterr().err
