import signal
from functools import partial

import pytest

from engine.present.commit import subject
from tests.cli import scenes
from tests.support.cli import here
from tests.support.replies import ledger
from tests.workspace.bench import commit, everything, git
from tests.workspace.test_transaction import at, fork, kill, wait


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_run_becomes_a_branch_is_applied_after_a_kill_and_is_undone(on, tmp_path, monkeypatch, caplog):
    repo = tmp_path / "project"
    commit(repo, scenes.FILES)
    git(repo, "config", "user.name", "Test")
    git(repo, "config", "user.email", "test@example.com")
    (repo / "notes").write_text("mine")
    scene = scenes.played(
        tmp_path, {"planner": [scenes.PLAN], "critic": [ledger()] * 2, "executor": [scenes.MEND]}
    )
    engine = on(scene)
    made = engine("apply", "last", "--branch", "fix")
    assert made.stdout == "Committed price.py\nMade the branch fix.\n"
    assert "leaves out your uncommitted work" in made.stderr
    text = git(repo, "log", "-1", "--format=%B", "fix")
    assert text.startswith("The total counts every price\n\nProved: R1: The total counts every price.\n")
    assert f"failed before, and passes now:\n    {scenes.CHECK}\n" in text
    assert text.endswith(f"leaves out.\n\nProbe-Engine-Run: {scene.id}\n\n")

    before = everything(repo)
    assert wait(fork(partial(engine, "apply", "last"), at(2, kill, "os.rename"))) == -signal.SIGKILL
    assert everything(repo) != before
    monkeypatch.setenv("ENGINE_HOME", str(scene.settings.home))
    here("--version")
    assert "has been taken back" in caplog.text
    assert everything(repo) == before

    assert engine("apply", "last").stdout == "Wrote price.py\n"
    assert engine("undo", "last").stdout == "Reverted price.py\n"
    assert everything(repo) == before


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ("Round in price.py, e.g. Euros. Then test it.", "Round in price.py, e.g. Euros"),
        ("\n# Crash on start\n\nTraceback", "Crash on start"),
        ("word " * 30, "word " * 13 + "word..."),
        ("长" * 80, "长" * 69 + "..."),
        ("Mend \x1b[2J\0", r"Mend \x1b[2J\x00"),
    ],
)
def test_the_subject_is_short_and_plain(goal, expected):
    assert subject(goal) == expected
