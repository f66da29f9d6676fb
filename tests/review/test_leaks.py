"""Whole runs on code that holds credentials, and what is left of them in prompts, the store and reports."""

import base64
import json
import os
from pathlib import Path

import pytest

from engine import InputError
from engine.core.credentials import placeholder
from engine.present import pages
from engine.present.run_info import RunInfo
from engine.store.archive import export_runs
from tests.support import calc, replies
from tests.support.branches import BROKEN, commit, started
from tests.support.tokens import OTHER_TOKEN, TOKEN

CALC = calc.FILES["calc.py"].replace("    return n + 2", f'    _ = "{TOKEN}"\n    return n + 2')


def all_that_is_stored(store, run_id, folder):
    export_runs(store, [run_id], folder / "export.jsonl")
    lines = (folder / "export.jsonl").read_text().splitlines()
    blobs = (base64.b64decode(json.loads(line).get("base64", "")).decode(errors="replace") for line in lines)
    return "\n".join((*lines, *blobs))


def test_no_model_sees_a_token_beside_the_edit_and_the_file_keeps_it(tmp_path):
    rewrite = replies.write("calc.py", CALC.replace(TOKEN, placeholder(TOKEN)).replace("n + 2", "n * 2"))
    bench = calc.calc_bench(
        tmp_path / "project",
        files={"calc.py": CALC},
        task={"verify": [f"KEY={OTHER_TOKEN} {calc.VERIFY}"]},
        executor=[replies.act(replies.shell("cat calc.py")), replies.finish(rewrite)],
    )
    assert bench.go().status == "done"
    for role in ("planner", "executor", "critic"):
        assert not any(value in "".join(bench.model.prompts(role)) for value in (TOKEN, OTHER_TOKEN))
    assert placeholder(TOKEN) in bench.model.prompts("critic")[-1]
    assert TOKEN not in all_that_is_stored(bench.store, bench.id, tmp_path)
    bench.workspace().apply(bench.run.snapshot)
    assert (tmp_path / "project/calc.py").read_text() == CALC.replace("n + 2", "n * 2")


def test_an_outside_agent_works_on_placeholders(tmp_path):
    agent = "git show HEAD:calc.py; git diff; base64 -w0 calc.py; sed -i 's/n + 2/n * 2/' calc.py"
    Path(os.environ["ENGINE_HOME"], "settings.yaml").write_text(json.dumps({"executor": {"command": agent}}))
    bench = calc.calc_bench(started(tmp_path, calc.FILES | {"calc.py": CALC}), files={"calc.py": CALC})
    assert bench.go().status == "done"
    stored = all_that_is_stored(bench.store, bench.id, tmp_path)
    assert base64.b64encode(CALC.replace(TOKEN, placeholder(TOKEN)).encode()).decode() in stored
    assert "not a git repository" in stored
    assert bench.workspace().content(bench.run.snapshot, "calc.py").decode() == CALC.replace("n + 2", "n * 2")


def test_a_token_that_a_branch_adds_is_tested_but_neither_stored_nor_reported(client, tmp_path):
    code = f'KEY = "{TOKEN}"\n{BROKEN}'.replace("    return", "    assert total % size, KEY\n    return")
    project = commit(started(tmp_path), {"pages.py": code}, f"Call the API with {OTHER_TOKEN}")
    run_id = client.review(repo=project, no_model=True, verify=["python3 -m unittest"])
    assert client.wait(run_id).review.verdict == "problems"
    report = pages.report(RunInfo.of(client, run_id))
    for text in (all_that_is_stored(client.store, run_id, tmp_path), report):
        assert placeholder(TOKEN) in text and TOKEN not in text and OTHER_TOKEN not in text
    assert TOKEN.encode() in client.diff(run_id)


def test_a_nul_byte_among_the_dismissals_is_named(client, tmp_path):
    project = started(tmp_path, {".engine-dismissed": "0123456789ab  Meant.\n# \0\n"})
    with pytest.raises(InputError, match=r"\.engine-dismissed on the base, line 2: there is a NUL byte"):
        client.review(repo=commit(project, {"pages.py": BROKEN}), no_model=True)
