"""The commands in the manual's tables, each without its optional parts and with all of them."""

import json
import re
import shlex

import pytest

import engine
from engine.research.report import report_text
from tests.cli import scenes
from tests.manual.pages import PAGES

BLANKS = {
    "RUN": "last",
    "VERSION": "v1",
    "OTHER": "v2",
    "EVENT": "3",
    "FILE": "report.html",
    "GLOB": "docs/**",
    "NAME": "SOMETHING",
    "ID": "C3",
    "WORDS…": "JSON-RPC",
}

revised = scenes.shared(lambda _: scenes.example("real-defect"))


def commands(page, heading):
    """Of the table under that heading."""
    table = PAGES[page].read_text().partition(f"\n| {heading} |")[2].partition("\n\n")[0]
    found = re.findall(r"`engine ([^`]+)`", table)
    assert found, f"{page} has no such table"
    forms = (re.sub(optional, "", each) for each in found for optional in (r" \[.*\]", r"[\[\]]"))
    return list(dict.fromkeys(forms))


def typed(command):
    return [BLANKS.get(word, word) for word in shlex.split(command)]


# The dashboard serves until it is interrupted, and tests/web starts it.
@pytest.mark.parametrize("command", [c for c in commands("runs.md", "Question") if "dashboard" not in c])
def test_reading_a_run(on, revised, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = on(revised)(*typed(command))
    assert result.exit_code == 0, result.output
    output = (tmp_path / "report.html").read_text() if "FILE" in command else result.stdout
    assert json.loads(output) if "--json" in command else output.strip()


@pytest.mark.parametrize("command", commands("runs.md", "You want to"))
def test_steering_a_blocked_run(on, command, tmp_path, monkeypatch):
    # With an outside Redis, a submitter starts no workers. The store is the scene's, so the URL is unused.
    monkeypatch.setenv("ENGINE_REDIS_URL", f"unix://{tmp_path}/unused")
    scene, cancels = scenes.unrepaired(tmp_path), command.startswith("cancel")
    result = on(scene)(*typed(command), *[] if cancels else ["--detach"])
    assert (result.exit_code, scene.run.status) == (0, "cancelled" if cancels else "running"), result.output


def test_reading_and_correcting_a_memory(on):
    first = scenes.example("research-before")
    assert "built on gRPC [E1]" in report_text(first.run)
    run = on(scenes.example("research-after", after=first))
    results = {command: run(*typed(command)) for command in commands("research.md", "Command | Does")}
    assert [command for command, result in results.items() if result.exit_code or not result.stdout] == []
    history = json.loads(results["memory show ID --json"].stdout)
    assert [(each["id"], each["status"]) for each in history] == [("C1", "superseded"), ("C3", "current")]
    assert "C3 (retracted)" in results["memory retract ID"].stdout
    matches = run("memory", "search", "JSON-RPC", "--memory", "example-lantern").stdout
    assert [line.split()[0] for line in matches.splitlines()] == ["C4"]
    assert "retracted: A trial." in run("memory", "retract", "C4", "--reason", "A trial.").stdout
    with pytest.raises(engine.InputError, match="no memory typo"):
        run("memory", "list", "--memory", "typo")
