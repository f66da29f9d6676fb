"""Each shell block of the manual, typed into a real shell. Only the model is scripted."""

import json
import re
import shutil
from itertools import chain

import pytest

from benchmarks import workload
from engine import Client
from engine.settings import load_settings
from tests.manual.pages import PAGES, blocks, filled, shell
from tests.store.support import outside_server
from tests.support import branches, initials
from tests.support.bench import write_files
from tests.support.cards import CARD, FILES, MENDED
from tests.support.cli import ROOT, model_at
from tests.support.model_server import ModelServer, Raw
from tests.support.replies import ledger, verdict
from tests.workspace.bench import commit

OLLAMA = "http://localhost:11434/v1"
TRUTHFUL = ["no", "yes", "no", "yes", "required", "forbidden", "required", "unspecified"]
COMMIT = "git -c user.name=test -c user.email=test@example.com commit -qm base"

tested = set()


def block(page, words):
    [script] = [script for script in blocks(page, "sh") if words in script]
    tested.add(script)
    return script


def benchmark_command(words):
    commands = re.findall(r"`(python -m benchmarks[^`]+)`", PAGES["performance.md"].read_text())
    [command] = [command for command in commands if words in command]
    return command


def typing(page, words):
    """Gives a test, as `script`, the one block of the page that has these words."""
    return pytest.mark.parametrize("script", [block(page, words)], ids=[page])


def test_no_block_is_left_out():
    block("performance.md", "pip install")  # Other people's programs, and minutes of downloads.
    block("evaluation.md", "benchmarks.evaluation")  # Other people's repositories; see test_evaluation.py.
    tested.update(blocks("tutorial.md", "sh"))  # See test_tutorial.py.
    assert [script for page in PAGES for script in blocks(page, "sh") if script not in tested] == []


@typing("README.md", "scripts/run")
def test_the_first_commands(script):
    # `scripts/run` is `engine` after an install, which must not be repeated under running tests.
    # `scripts/test` is what runs these.
    script = filled(script, {"scripts/run": "engine", "scripts/test": ""})
    assert "+    last = page_count(total, size)" in shell(script, ROOT)


@typing("README.md", "engine review")
def test_reviewing_a_branch_with_no_key(script, tmp_path):
    script = filled(script, {"pip install path/to/probe-engine": ""})
    output = shell(f"{script.strip()} || echo exit $?", branches.broken(tmp_path))
    lines = [
        "Review of the working tree against `main`: 1 problem found. The tests ran the 1 changed line.",
        "  pages.py:2: test_pages.py::Pages::test_full_pages passed before the change, and fails now.",
        "    $ python3 -m unittest",
        "    | AssertionError: 3 != 2",
        "  Failed before the change, and passes now:",
        "    test_pages.py::Pages::test_last_page",
    ]
    assert [line for line in lines if line not in output.splitlines()] == [], output
    assert output.endswith("exit 1\n")


@typing("review.md", "#!/bin/sh")
def test_a_push_that_breaks_a_test_is_stopped(script, tmp_path):
    project = branches.broken(tmp_path)
    shell("git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main", project)
    (write_files(project / ".git/hooks", {"pre-push": script}) / "pre-push").chmod(0o755)
    shell("git push -q origin main:spare; git push -q origin :spare", project)
    assert "1 problem found" in shell("! git push -q origin feature", project)
    assert shell("git ls-remote origin feature", project) == ""


@typing("configure.md", "engine configure")
def test_configuring_and_then_reviewing(script, tmp_path):
    project = branches.commit(branches.started(tmp_path), {"pages.py": branches.MENDED})
    assert "Wrote engine.yaml." in shell(script, project)


@typing("README.md", "engine doctor")
def test_a_repository_of_ones_own(script, example):
    folder = example("no-defect")
    commit(folder / "project", {})
    lines = (folder / "replies.jsonl").read_text().replace(', "R2"', "").replace("R2", "R1").splitlines()
    # This goal is one requirement, so the plan has no second one to call `keep`.
    draft, _, *rest = (json.loads(line)["reply"] for line in lines)
    del draft["answer"]["proof"]
    replies = chain([{"ready": True}], map(verdict, TRUTHFUL), [draft], rest)
    with ModelServer(lambda _: next(replies)) as server:
        output = shell(filled(script, {OLLAMA: server.url}), folder / "project")
    assert "ok      verifier It confirmed 4 of 4 true claims, and 0 of 4 false" in output
    assert "ordered[middle - 1]" in (folder / "project/stats.py").read_text()


@typing("settings.md", "export")
def test_the_environment_is_enough_to_name_a_model(script, tmp_path):
    pairs = shell(f"{script}env -0", tmp_path).strip("\0").split("\0")
    settings = load_settings(dict(pair.split("=", 1) for pair in pairs))
    endpoint = settings.endpoint("critic")
    assert (settings.model, endpoint.base_url, bool(endpoint.key)) == ("qwen3-coder", OLLAMA, True)


@pytest.mark.parametrize(
    ("reporting", "moving"),
    [(block("runs.md", "engine report"), block("operations.md", "engine export"))],
    ids=["api.md, runs.md, operations.md"],
)
def test_reporting_and_moving_the_run_of_the_api_example(reporting, moving, tmp_path):
    folder = shutil.copytree(ROOT / "examples", tmp_path / "examples").parent
    (folder / "example.py").write_text(blocks("api.md", "python")[0])
    assert "+++ b/stats.py" in shell("python example.py", folder)
    with Client() as client:
        run_id = client.show("last").run_id
    output = shell(reporting + moving, folder)
    assert "stats.py" in (folder / "report.md").read_text()
    assert (folder / "report.html").read_text().lower().startswith("<!doctype html>")
    assert output.startswith(f"{run_id}\nDeleted 0 runs")


@typing("operations.md", "engine worker")
def test_shared_workers(script, tmp_path):
    for number in range(2):
        workload.write_task(tmp_path, number)
    with (
        outside_server(tmp_path, "--requirepass", "PASSWORD") as port,
        ModelServer(workload.answer) as server,
    ):
        model = " ".join(f"{name}={value}" for name, value in model_at(server).items())
        blanks = {
            "rediss://": "redis://",
            "redis.example.com:6380": f"127.0.0.1:{port}",
            "engine worker -n 8": f"{model} engine worker -n 2 & trap 'kill $!; wait' EXIT",
        }
        output = shell(filled(script, blanks), tmp_path)
    assert output.count("engine apply") == 2


@typing("research.md", "engine submit")
def test_the_second_example_corrects_the_conclusion_that_the_first_left(script):
    output = shell(script, ROOT)
    assert "built on JSON-RPC 2.0 [E1]" in output and "### C1: superseded" in output
    assert "C1 (superseded)" in output and "C3 (current)" in output


@typing("agents.md", "engine probe")
def test_probing_cards_and_diffs(script, tmp_path):
    cards = {".probe/plan.md": CARD, "card.md": CARD, "design.md": "Copy, then switch."}
    write_files(tmp_path, FILES | cards | {".gitignore": ".probe/\nfix.patch\n"})
    shell(f"git init -qb main; git add .; {COMMIT}", tmp_path)
    write_files(tmp_path, {"src/pages.py": MENDED})
    (tmp_path / "fix.patch").write_text(shell("git diff", tmp_path))
    with ModelServer(lambda _: ledger()) as server:
        shell(script, tmp_path, **model_at(server))
    prompts = [request["messages"][1]["content"] for request in server.requests]
    assert ["# Diff" in prompt for prompt in prompts] == [False, False, True, True]
    assert "No downtime." in prompts[1] and "Round up." in prompts[3]
    assert "probe_ledger" in (tmp_path / ".probe/plan.md").read_text()


@pytest.mark.parametrize(
    ("script", "command"),
    [
        (block("agents.md", "claude --review"), "hook review claude"),
        (block("agents.md", "without --review"), "hook claude"),
    ],
    ids=["review hook", "plan gate"],
)
def test_installing_and_removing_a_hook(script, command, tmp_path):
    settings, mine = "your-project/.claude/settings.json", '{"model": "mine"}\n'
    write_files(tmp_path, {settings: mine})
    shell("git init -q", tmp_path)
    *installing, removing = script.splitlines()
    shell("\n".join(installing), tmp_path)
    assert command in (tmp_path / settings).read_text()
    shell(removing, tmp_path / "your-project")
    assert (tmp_path / settings).read_text() == mine


# The benchmarks run at their smallest. This shows that they work, and nothing about speed.


def benchmark(script, folder, **env):
    return shell(script, folder, PYTHONPATH=str(ROOT), **env)


@pytest.mark.benchmarks
@pytest.mark.parametrize(
    ("script", "sizes", "row"),
    [
        (benchmark_command("speed.steps"), "--steps 20 --rounds 1", "| Probe Engine |"),
        (
            benchmark_command("throughput"),
            "--runs 1 --workers 1 --stored 3 --model-seconds 0",
            "| 3 |",
        ),
        (benchmark_command("snapshots"), "40 --rounds 1", "command, CPU over"),
        (benchmark_command("chaos"), "--runs 1 --kills 1 --pauses 0", "| runs | 1 code DONE |"),
        (benchmark_command("benchmarks.hook"), "--rounds 1 --files 10", "| a write, with no pass |"),
    ],
    ids=["steps", "throughput", "snapshots", "chaos", "hook"],
)
def test_a_benchmark_prints_its_table(script, sizes, row, tmp_path):
    assert row in benchmark(f"{script.replace('--peers peers', '').strip()} {sizes}", tmp_path)


@pytest.mark.benchmarks
def test_the_benchmark_of_the_next_push(tmp_path):
    clone = tmp_path / "clone"
    commit(clone, {"names.py": initials.CODE})
    commit(clone, {"one.py": "ONE = 1\n", "two.py": "TWO = 2\n"})
    script = filled(benchmark_command("next_push"), {"CLONE": clone, "COMMIT": "HEAD", "COMMAND": "true"})
    assert "| one.py | 1 |" in benchmark(f"{script.strip()} --pushes 1", tmp_path)


@pytest.mark.benchmarks
def test_the_benchmarks_of_a_reviews_cost(tmp_path):
    clone, code, tests = tmp_path / "clone", initials.CODE, initials.TESTS
    commit(clone, {"names.py": code, "tests/__init__.py": "", tests: initials.suite(initials.GREEN)})
    mended = code.replace("[0]", "[0].upper()")
    commit(clone, {"names.py": mended, tests: initials.suite(initials.GREEN, initials.RED)})
    output = benchmark(
        f"python -m benchmarks.speed.review {clone} --verify 'python -B -m unittest'", tmp_path
    )
    assert all(row in output for row in ("| A code run of one unit |", "| The same tree again |"))
    assert "| 200 |" in benchmark("python -m benchmarks.speed.growth --tests 100 200", tmp_path)


@pytest.mark.benchmarks
@pytest.mark.parametrize(
    ("recalling", "judging"),
    [(block("research.md", "memory recall"), block("research.md", "memory judge"))],
    ids=["research.md"],
)
def test_the_memorys_benchmarks(recalling, judging, tmp_path):
    def answer(body):
        if "input" in body:
            return Raw(200, {"data": [{"embedding": [1, -1]} for _ in body["input"]]})
        return {"pairs": [{"pair": 1, "relation": "conflict"}]}

    labels = {"owls": "refutes", "eels": "supports"}
    rows = ({"id": name, "claim": f"{name} fly", "evidence": name, "label": labels[name]} for name in labels)
    (tmp_path / "vitaminc.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with ModelServer(answer) as server:
        script = filled(recalling + judging, {"URL": server.url, "10000 100000": 5})
        output = benchmark(script, tmp_path)
    assert output.count("2/2 100.0%") == 3 and output.endswith("2 pairs: precision 1/2, recall 1/1\n")


@typing("runs.md", "xclip")
def test_the_ways_to_give_a_goal(script, tmp_path, monkeypatch):
    folder = branches.broken(tmp_path)
    (folder / "bug.md").write_text("From a file.\n")
    with outside_server(tmp_path) as port:  # No workers start for it.
        monkeypatch.setenv("ENGINE_REDIS_URL", f"redis://127.0.0.1:{port}")
        shell(filled(script, {"xclip -o": "echo Piped.", "engine run": "engine run --detach"}), folder)
        with Client() as client:
            goals = [client.show(run.run_id).goal for run in client.runs()]
    assert goals == ["Piped.", "From a file.", "Refunds must never exceed the amount paid."]
