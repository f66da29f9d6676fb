import json
import subprocess

import pytest
from typer.testing import CliRunner

from engine.cli.gate import commands
from engine.errors import InputError
from engine.hook.hosts import HOSTS
from engine.hook.install import SKILL, install
from tests.support.bench import write_files

THEIRS = '{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}'


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_installing_twice_changes_nothing_and_removing_leaves_no_trace(project):
    before = contents(project)
    assert len(install(project, list(HOSTS))) == 6
    assert install(project, list(HOSTS)) == []
    assert CliRunner().invoke(commands, ["hook", "install", "--remove"]).exit_code == 0
    assert contents(project) == before


@pytest.mark.parametrize(
    "text",
    [
        '{"model": "größer", "n": 1.10}',
        '{\n\t// Ours.\n\t"url": "http://a/*b*/", /* Too. */\n\t"list": [1,2]\n}\n',
        '{\n    "hooks": {\n        "Stop": []\n    },\n    "z": 1\n}\n',
        f'{{\n  "hooks": {{\n    "PreToolUse": [\n      {THEIRS}\n    ]\n  }}\n}}\n',
    ],
)
@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_the_users_settings_come_back_byte_for_byte(project, text, encoding, end):
    settings = write_files(project, {".claude/settings.json": ""}) / ".claude/settings.json"
    settings.write_text(text, encoding, newline=end)
    settings.chmod(0o600)
    before = contents(project)
    install(project, ["claude"])
    assert settings.read_text(encoding).count("engine hook claude") == 1
    assert install(project, ["claude"]) == []
    install(project, ["claude"], remove=True)
    assert contents(project) == before
    assert settings.stat().st_mode & 0o777 == 0o600


def test_an_older_entry_is_replaced_and_its_neighbours_are_kept(project):
    hooks = [{"command": "/old/bin/engine hook codex"}, {"command": "lint"}]
    write_files(project, {".codex/hooks.json": json.dumps({"hooks": {"PreToolUse": [{"hooks": hooks}]}})})
    install(project, ["codex"])
    groups = json.loads((project / ".codex/hooks.json").read_text())["hooks"]["PreToolUse"]
    assert [hook["command"] for group in groups for hook in group["hooks"]] == [
        "lint",
        "engine hook codex || exit 2",
    ]


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"hooks": []}', '{"hooks": {"BeforeTool": {}}}', '{"a": 1, "a": 2}']
)
def test_settings_that_cannot_be_read_stop_the_whole_installation(project, text):
    before = contents(write_files(project, {".gemini/settings.json": text}))
    with pytest.raises(InputError, match="Nothing was changed"):
        install(project, ["claude", "gemini"])
    assert contents(project) == before


def test_a_skill_that_the_user_has_reworded_is_left_alone(project):
    skill = write_files(project, {f".claude/skills/{SKILL}": "Ours.\n"}) / ".claude/skills" / SKILL
    install(project, ["claude"])
    install(project, ["claude"], remove=True)
    assert skill.read_text() == "Ours.\n"


def test_the_installed_line_denies_also_when_the_engine_is_gone(project):
    install(project, ["gemini"])
    (group,) = json.loads((project / ".gemini/settings.json").read_text())["hooks"]["BeforeTool"]
    call = b'{"tool_name": "run_shell_command", "tool_input": {"command": "ls"}}'
    for env, code in ((None, 0), ({"PATH": "/nowhere"}, 2)):
        assert (
            subprocess.run(group["hooks"][0]["command"], shell=True, input=call, env=env).returncode == code
        )


def test_the_home_directory_is_refused(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project))
    assert "every project" in str(CliRunner().invoke(commands, ["hook", "install", "claude"]).exception)
    assert not (project / ".claude").exists()
