import json
import shlex
import shutil
import subprocess
import sys

import pytest

from engine import validate
from engine.cli import main
from engine.core import advance as moves
from engine.core.events import Options, Submitted
from engine.errors import InputError
from engine.present import story
from engine.present.run_info import NO_FILES
from tests.cli import scenes
from tests.support.bench import write_files
from tests.support.cli import WIRING

rolled_back = scenes.shared(lambda _: scenes.example("multi-unit"))
hostile = scenes.shared(scenes.hostile)


def test_show_says_what_was_doubted_changed_and_spent_and_ends_with_the_next_command(on, rolled_back):
    lines = on(rolled_back)("show", rolled_back.id[:3]).stdout.splitlines()
    assert lines[0].startswith(f"Run {rolled_back.id} is done.")
    assert "plan      v3 (replaces v2): Filter in SQL, before the LIMIT." in lines
    assert any("F26: Archived rows use up the LIMIT" in line and "(led to plan v3)" in line for line in lines)
    assert "          notes.py       +5 -1" in lines
    assert any(
        line.startswith(f"cost      18 calls, {rolled_back.run.total_usage.tokens:,}") for line in lines
    )
    assert lines[-1] == f"Next: engine apply {rolled_back.id}"


def test_plans_draws_the_rollback_as_a_sibling_and_names_its_cause(on, rolled_back):
    text = on(rolled_back)("plans", "last").stdout
    assert [line.split("  ")[0] for line in text.splitlines()[:3]] == ["v1", "├─ v2", "└─ v3"]
    assert "├─ v2  rejected" in text
    assert "From v2 to v3\ncause     F26: Archived rows use up the LIMIT" in text


def test_two_plan_versions_are_compared_unit_by_unit(on, rolled_back):
    engine = on(rolled_back)
    text = engine("plans", "last", "v1", "3").stdout
    assert "- U2: Hide archived notes" in text and "+ U3: Add the command" in text
    assert "U1" not in text
    assert "Nothing changed." in engine("plans", "last", "2", "2").stdout
    with pytest.raises(InputError, match="has 3 plan versions, and none is 'v9'"):
        engine("plans", "last", "v9")


def test_the_log_numbers_every_event_and_opens_prompts_replies_and_output(on, rolled_back):
    engine = on(rolled_back)
    brief, full = engine("log", "last").stdout, engine("log", "last", "--full").stdout
    numbered = [line.split() for line in brief.splitlines() if line[:4].strip()]
    assert [int(words[0]) for words in numbered] == list(range(1, rolled_back.run.seq + 1))
    prompt = rolled_back.model.requests[0].messages[0].text.splitlines()[0]
    for text in (prompt, '"approach": "Filter in SQL', "FAILED (failures=1)"):
        assert text in full and text not in brief
    first_call = next(words[0] for words in numbered if words[2] == "planner")
    assert prompt in engine("log", "last", first_call).stdout
    with pytest.raises(InputError, match="no event 0"):
        engine("log", "last", 0)


def test_list_gives_one_line_for_each_run_or_json(on, hostile):
    engine = on(hostile)
    [line] = engine("list").stdout.splitlines()
    assert line.split()[:2] == [hostile.id, "done"]
    [run] = json.loads(engine("list", "--json").stdout)
    assert (run["run_id"], run["goal"], run["scripted"]) == (hostile.id, hostile.task.goal, False)


@pytest.mark.parametrize("command", ["show", "watch", "report"])
def test_the_watchlist_is_in_every_summary(on, hostile, command):
    assert (
        "The code has passed its checks, and this was not reproduced." in on(hostile)(command, "last").stdout
    )


@pytest.mark.parametrize("command", ["list", "show last", "watch last", "plans last", "log last --full"])
def test_text_cannot_drive_the_terminal_or_forge_a_line(on, hostile, command):
    text = on(hostile)(*command.split()).output
    assert "[bold red]x[/] \\x1b]0;title\\x07" in text
    assert not {"\x1b", "\x07", "\u202e"} & set(text)
    assert "\nNext: <img" not in text


def test_a_blocked_run_shows_its_reproduction_and_how_to_dismiss_it(on, tmp_path):
    scene = scenes.unrepaired(tmp_path)
    result = on(scene)("watch", "last")
    assert result.exit_code == 3
    assert ">   5 |     return sum(prices)" in result.stdout
    assert result.stdout.count(f"$ {scenes.REPRODUCTION}") == 1
    assert f"engine resume {scene.id} --dismiss F7 " in result.stdout
    assert scene.resume(dismiss=["F7"]).status == "done"


def test_a_run_that_wants_more_scope_offers_a_command_that_grants_it(on, tmp_path):
    scene = scenes.out_of_scope(tmp_path)
    last = on(scene)("show", "last").stdout.splitlines()[-1]
    assert shlex.split(last) == ["Next:", "engine", "resume", scene.id, "--write-scope", "my cart.py"]


def test_a_failed_run_shows_its_detail(on, tmp_path):
    scene = scenes.bench(tmp_path, {})
    scene.store.steer(scene.id, lambda _: moves.fail("Internal error: KeyError", "Traceback:\n  in step"))
    result = on(scene)("watch", "last")
    assert result.exit_code == 1
    assert "is failed. Internal error: KeyError\n          Traceback:\n            in step" in result.stdout


@pytest.mark.parametrize(
    ("url", "remedy"), [("", "engine resume {}"), ("redis://127.0.0.1:1", "engine worker")]
)
def test_a_run_without_workers_says_what_brings_them(on, tmp_path, monkeypatch, url, remedy):
    scene = scenes.bench(tmp_path, {})
    monkeypatch.setenv("ENGINE_REDIS_URL", url)
    assert on(scene)("show", "last").stdout.endswith(f"Next: {remedy.format(scene.id)}\n")


def test_without_the_repository_evidence_is_still_quoted(on, tmp_path):
    repo = write_files(tmp_path / "project", scenes.FILES)  # A commit is named in the log, and not stored.
    for command in ("init", "add .", "-c user.name=t -c user.email=t@localhost commit -m base"):
        subprocess.run(["git", *command.split()], cwd=repo, check=True, capture_output=True)
    scene = scenes.unrepaired(tmp_path)
    shutil.rmtree(tmp_path / "project")
    scene.settings = scene.settings.but(home=tmp_path / "another host")
    engine = on(scene)
    for text in (engine("show", "last").stdout, engine("report", "last", "--html").stdout):
        assert NO_FILES in text and "return sum(prices)" in text


def test_a_code_task_is_told_that_its_sources_are_not_read(on, rolled_back, tmp_path):
    (tmp_path / "task.yaml").write_text("goal: g\nverify: make\nkind: code\nsources: [.]\n")
    assert "only by a research task" in on(rolled_back)("validate", tmp_path / "task.yaml").stderr
    submitted = Submitted(run_id="r", task=validate(tmp_path / "task.yaml"), base=None, options=Options())
    assert "only by a research task" in list(story.progress(submitted))[-1].text


def test_a_closed_standard_output_is_no_fault(on, rolled_back, monkeypatch):
    on(rolled_back)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "argv", ["engine", "plans", "last"])
        patch.setattr(sys, "stdout", None)
        with pytest.raises(SystemExit, match="0"):
            main(WIRING)
        sys.stdout.close()
