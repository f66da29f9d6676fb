import json
import subprocess
import sys

from engine import Client
from tests.support.cli import engine, here, model_at, playing
from tests.support.model_server import ModelServer


def replayed(folder):
    done = here("submit", folder / "task.yaml", "--replay", folder / "replies.jsonl", "--json")
    assert "scripted" in done.stderr
    return json.loads(done.stdout)


def statuses(run):
    return [finding["status"] for ledger in run["ledgers"] for finding in ledger["findings"]]


def test_a_real_defect_is_proved_and_mended_and_reaches_the_checkout_only_on_apply(example):
    folder = example("real-defect")
    footer = folder / "project/footer.py"
    before = footer.read_text()
    run = replayed(folder)
    assert (run["status"], run["state"], run["watchlist"], run["scripted"]) == ("done", "DONE", [], True)
    assert [(plan["plan_version"], plan["parent_plan_version"]) for plan in run["plans"]] == [
        (1, None),
        (2, 1),
    ]
    first = run["ledgers"][0]
    assert (first["target"], first["resume_packet"]["next_allowed_action"]) == ("plan_v1", "revise_plan")
    assert statuses(run).count("evidence_backed_issue") == 1
    assert json.loads(here("show", "last", "--json").stdout) == run
    assert "+    last = page_count(total, size)" in here("diff", run["run_id"][:4]).stdout
    assert footer.read_text() == before
    here("apply", "last")
    assert (
        subprocess.run([sys.executable, "-m", "unittest", "tests.test_footer"], cwd=footer.parent).returncode
        == 0
    )


def test_correct_work_is_left_alone_by_a_false_alarm_and_a_suspicion(example):
    run = replayed(example("no-defect"))
    assert (run["status"], len(run["plans"]), run["usage"]["by_role"]["executor"]["calls"]) == ("done", 1, 1)
    assert set(statuses(run)) == {"false_alarm", "unresolved_suspicion"}
    assert "might overflow" in here("show", "last").stdout
    assert "(ordered[middle - 1] + ordered[middle]) / 2" in here("diff", "last").stdout


def test_a_feature_meets_the_write_gate_a_split_and_a_rollback(example):
    folder = example("multi-unit")
    with Client() as client:
        (run_id,) = client.submit(folder / "task.yaml", replay=folder / "replies.jsonl")
        run, patch = client.wait(run_id), client.diff(run_id).decode()
    assert (run.status, run.ledgers[1].gate, len(run.plans[-1].units)) == ("done", "write", 3)
    assert [(p.origin, p.parent_plan_version, p.status) for p in run.plans] == [
        ("draft", None, "superseded"),
        ("split", 1, "rejected"),
        ("rollback", 1, "current"),
    ]
    assert run.plans[2].snapshot == run.ledgers[2].pointer.snapshot != "base"
    assert "WHERE NOT archived" in patch and "if not archived]" not in patch


def test_the_same_task_runs_on_a_model_over_http_and_its_recording_replays(example):
    folder = example("real-defect")
    # A repository's own packages must not be taken for the engine's.
    for name in ("engine", "states", "workers", "config"):
        (folder / f"{name}.py").write_text("raise SystemExit('shadowed')")
    with ModelServer(playing(folder / "replies.jsonl")) as server:
        env = {**model_at(server), "PYTHONPATH": str(folder)}
        live = engine("submit", "task.yaml", "--json", "--record", "again.jsonl", cwd=folder, env=env)
    assert "scripted" not in live.stderr and server.requests[0]["model"] == "test-model"
    (folder / "again.jsonl").replace(folder / "replies.jsonl")
    run, again = json.loads(live.stdout), replayed(folder)
    assert (run["status"], run["scripted"]) == ("done", False)
    assert (again["plans"], again["ledgers"]) == (run["plans"], run["ledgers"])
