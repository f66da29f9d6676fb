"""The variables that commands get, and what must not decide their results."""

import os
import sys
from types import SimpleNamespace

import pytest

from engine.causes import Cause
from engine.core.snapshot import BASE
from engine.errors import Halt
from tests.workspace.bench import put, run

TEST = "import unittest, shop\nclass T(unittest.TestCase):\n    def test_it(self): pass\n"


def test_every_step_gets_the_tasks_variables_as_they_were_typed(anywhere):
    value = "it's $HOME `id`\n页"
    save = 'printf %s "$CI:$NOTE," >>'
    workspace = anywhere.open(
        {".gitignore": "*.out"}, env={"NOTE": value}, setup=[f"{save} setup.out"], build=[f"{save} build.out"]
    )
    assert run(workspace, f"cat setup.out build.out; {save} /dev/stdout").output == f"true:{value}," * 3


def test_a_program_can_start_the_shell_that_its_environment_names(anywhere):
    assert run(anywhere.open({"a": ""}), '"$(printenv SHELL)" -c "echo here"').output == "here\n"


def test_a_pythonpath_of_the_task_keeps_the_results_test_by_test(anywhere):
    workspace = anywhere.open({"lib/shop.py": "", "test_a.py": TEST}, env={"PYTHONPATH": "lib"})
    [(result, report)] = workspace.test(BASE, [f"{sys.executable} -m unittest"], seconds=30)
    assert result.passed and [test.outcome for test in report.tests.values()] == ["passed"]


def test_a_variable_of_the_task_grants_nothing(bench):
    put(bench.user, {"private/notes": "mine"})
    workspace = bench.open({"a": ""}, env={"JAVA_HOME": str(bench.user / "private")})
    assert "No such file" in run(workspace, 'cat "$JAVA_HOME/notes"').output


def test_the_state_of_a_test_tool_decides_nothing(anywhere):
    files = {".gitignore": ".last-run\n.settings\n", ".last-run": "all passed\n", ".settings": "kept\n"}
    command = "cat .settings; [ -e .last-run ] || echo tests ran; echo again >>.last-run"
    [(result, _)] = anywhere.open(files).test(BASE, [command], seconds=30)
    assert result.output == "kept\ntests ran\n"


@pytest.mark.parametrize(
    ("free", "command", "blocks"),
    [
        (0, "exit 1", True),
        (10**8, "echo x >/dev/full", True),
        (10**8, "exit 1", False),
        (10**11, "echo x >/dev/full", False),
    ],
)
def test_a_full_disk_blocks_and_a_test_that_simulates_one_does_not(bench, monkeypatch, free, command, blocks):
    disk = SimpleNamespace(f_blocks=10**12, f_bfree=free, f_bavail=free, f_frsize=1, f_files=0)
    monkeypatch.setattr(os, "statvfs", lambda _: disk)
    workspace = bench.open({"a": ""})
    if not blocks:
        assert run(workspace, command).exit_code == 1
        return
    with pytest.raises(Halt) as halt:
        run(workspace, command)
    assert halt.value.cause is Cause.DISK_FULL
