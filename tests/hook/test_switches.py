import json

import pytest
from typer.testing import CliRunner

from engine import doctor
from engine.cli.gate import commands
from engine.hook import switches
from engine.hook.install import install
from tests.support.bench import write_files

OFF, ON = '{"disableAllHooks": true}', '{"disableAllHooks": false}'
USER, SHARED, LOCAL = (
    "home/.claude/settings.json",
    "project/.claude/settings.json",
    "project/.claude/settings.local.json",
)


@pytest.fixture(autouse=True)
def machine(monkeypatch, tmp_path):
    monkeypatch.setattr(switches, "_managed", lambda name: tmp_path / "etc")
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("host", "files", "blamed"),
    [
        ("claude", {SHARED: OFF}, SHARED),
        ("claude", {USER: "\ufeff// Mine.\r\n" + OFF, LOCAL: "{"}, USER),
        ("claude", {SHARED: ON, LOCAL: OFF}, LOCAL),
        ("claude", {USER: OFF, SHARED: ON}, None),
        ("claude", {"etc/managed-settings.json": ON, "etc/managed-settings.d/a.json": OFF}, "d/a.json"),
        ("claude", {"etc/managed-settings.json": '{"allowManagedHooksOnly": true}'}, "managed-settings.json"),
        ("codex", {"home/.codex/config.toml": "[features]\nhooks = false"}, "config.toml"),
        ("gemini", {"home/.gemini/settings.json": '{"hooksConfig": {"enabled": false}}'}, "settings.json"),
        ("gemini", {USER: OFF}, None),
    ],
)
def test_install_and_doctor_say_when_the_gate_is_off(project, tmp_path, host, files, blamed):
    write_files(tmp_path, files)
    first, again = (CliRunner().invoke(commands, ["hook", "install", host]).output for _ in range(2))
    ((health, text),) = doctor.hooks()
    assert health == ("problem" if blamed else "ok")
    for said in (first, again, text):
        assert ("The gate is off" in said and f"{blamed} sets" in said) if blamed else " off" not in said


def test_doctor_notices_the_tools_that_an_earlier_installation_misses(project, monkeypatch):
    assert list(doctor.hooks()) == []
    matcher, hook = "^(Write|Edit|MultiEdit|NotebookEdit|Bash)$", {"command": "engine hook claude || exit 2"}
    settings = {"hooks": {"PreToolUse": [{"matcher": matcher, "hooks": [hook]}]}}
    write_files(project, {".claude/settings.json": json.dumps(settings)})
    monkeypatch.chdir(project / "src")
    ((health, text),) = doctor.hooks()
    assert health == "warning" and "PowerShell, Monitor" in text
    install(project, ["claude"])
    assert [health for health, _ in doctor.hooks()] == ["ok"]
