import json

from engine import Client
from tests.support.cli import engine, here, model_at, playing
from tests.support.model_server import ModelServer, Raw
from tests.support.replies import verdict


def test_with_no_model_the_error_shows_what_to_set(example):
    error = engine("submit", example("no-defect") / "task.yaml", code=2).stderr
    assert all(text in error for text in ("OPENAI_API_KEY", "Ollama", "OPENAI_BASE_URL", "ENGINE_MODEL"))


def test_one_bad_task_file_queues_none(example, tmp_path):
    folder = example("no-defect")
    (tmp_path / "bad.yaml").write_text("goal: x\nverfy: y\n")
    refused = engine(
        "submit", "task.yaml", tmp_path / "bad.yaml", "--replay", "replies.jsonl", cwd=folder, code=2
    )
    assert "bad.yaml:2" in refused.stderr and "verify" in refused.stderr
    assert "last" not in here("show", "last", code=2).stdout


def test_init_writes_a_task_that_validates_and_overwrites_nothing(example, monkeypatch):
    project = example("no-defect") / "project"
    monkeypatch.chdir(project)
    here("init", "--goal", "中位数: it is wrong # really")
    task = json.loads(here("validate", "task.yaml", "--json").stdout)
    assert (task["goal"], task["verify"]) == ("中位数: it is wrong # really", ["python3 -m unittest"])
    assert "exists" in here("init", code=2).stderr
    engine(
        "validate",
        "task.yaml",
        cwd=project,
        env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
    )


def test_a_refused_key_blocks_the_run_and_resume_goes_on_with_the_mended_one(example):
    folder = example("no-defect")
    play = playing(folder / "replies.jsonl")

    def answer(body):
        if server.headers[-1]["authorization"] != "Bearer right-key-123456":
            return Raw(401, {"error": {"message": "Bad key wrong-key-123456"}})
        return play(body)

    with ModelServer(answer) as server:
        wrong, right = ({**model_at(server), "OPENAI_API_KEY": f"{w}-key-123456"} for w in ("wrong", "right"))
        run = json.loads(engine("submit", folder / "task.yaml", "--json", env=wrong, code=3).stdout)
        assert "OPENAI_API_KEY" in run["reason"] and "wrong-key" not in run["reason"]
        assert "not verified" in here("apply", "last", code=2).stderr
        with Client(right) as client:
            client.resume("last", write_scope="docs/*.md")
            assert client.load("last").task.write_scope == ("**", "docs/*.md")
        assert json.loads(here("watch", "last", "--json").stdout)["status"] == "done"
        assert "not blocked" in here("answer", "last", "More.", code=2).stderr


def test_runs_move_between_homes_and_gc_deletes_only_on_request(example, tmp_path, monkeypatch):
    monkeypatch.chdir(example("no-defect"))
    runs = here("submit", "task.yaml", "task.yaml", "--replay", "replies.jsonl", "--json").stdout
    first, second = map(json.loads, runs.splitlines())
    here("export", tmp_path / "runs.gz", first["run_id"])
    assert "Deleted 0 runs" in here("gc").stdout
    assert "ordered[middle - 1]" in here("diff", second["run_id"]).stdout
    assert "Deleted 2 runs" in here("gc", "--older-than", "0").stdout
    for told in ("", "Already here: 1 run of 1.\n"):
        imported = here("import", tmp_path / "runs.gz")
        assert (imported.stdout.split(), imported.stderr) == ([first["run_id"]], told)
    assert json.loads(here("show", "last", "--json").stdout) == first


def test_doctor_warns_of_a_verifier_that_confirms_anything():
    replies = iter([{"ready": True}, *map(verdict, ["no"] * 4 + ["required"] * 4)])
    with ModelServer(lambda _: next(replies)) as server:
        report = engine("doctor", env=model_at(server), code=1).stdout
    assert "4 of 4 false ones. It would let false alarms change good work" in report
    assert "verifier: none" in report
    assert [line.split()[:2] for line in report.splitlines()][:3] == [
        ["ok", "server"],
        ["ok", "sandbox"],
        ["ok", "model"],
    ]


def test_doctor_names_each_remedy_and_goes_on_after_a_problem(tmp_path):
    report = engine("doctor", env={"ENGINE_REDIS_URL": f"unix://{tmp_path}/absent.sock"}, code=1).stdout
    assert "problem server" in report and "ok      sandbox" in report and "ENGINE_MODEL" in report
