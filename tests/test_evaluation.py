import json
import re

import pytest

from benchmarks.evaluation.__main__ import main
from benchmarks.evaluation.cases import git, read_cases
from benchmarks.evaluation.scores import wilson
from engine import Client
from engine.errors import InputError
from tests.support.bench import write_files
from tests.support.cli import model_at
from tests.support.model_server import ModelServer
from tests.support.replies import accused, ledger, verdict
from tests.workspace.bench import commit

CHECK = "sh check.sh"
LOUD = 'test "$(sh words.sh loud)" = HI'
WORDS = 'case $1 in\n  loud) echo {};;\n  *) true;;\nesac\n[ "$1" != soft ] || echo {}\n'


def checks(loud, soft):
    return f'test "$(sh words.sh {loud})" = HI && test "$(sh words.sh {soft})" = hush # hidden\n'


@pytest.fixture
def project(tmp_path):
    """One commit mends two lines. `project(label, ...)` gives the manifest's cases, each of that commit."""
    clone = tmp_path / "clones/words"
    commit(clone, {"words.sh": WORDS.format("hi", "psst"), "check.sh": "sh words.sh loud\n"})
    commit(clone, {"words.sh": WORDS.format("HI", "hush"), "check.sh": checks("loud", "soft")})
    common = {"commit": git(clone, "rev-parse", "HEAD").decode().strip(), "check": CHECK}

    def project(setup="true", **case):
        manifest = {"repository": "example/words", "language": "sh", "well_known": False, "part": "tuning"}
        manifest |= {"tests": ["check.sh"], "setup": setup, "verify": CHECK, "cases": [common | case]}
        write_files(tmp_path, {"projects/words.yaml": json.dumps(manifest)})
        [built] = read_cases(clone.parent, None, tmp_path / "out", at=tmp_path / "projects")
        return built

    return project


def test_a_case_holds_neither_the_hunk_that_was_left_out_nor_the_test_that_shows_it(project):
    case = project(label="partial", without={"words.sh": [1]})
    case.build()
    assert (case.repo / "words.sh").read_text() == WORDS.format("hi", "hush")
    assert b"hidden" not in git(case.repo, "log", "--all", "--patch")


def test_a_label_that_the_hidden_test_does_not_bear_out_is_refused(project):
    with pytest.raises(InputError, match="the hidden test on the parent fails"):
        project(label="regression").build()


def test_an_incomplete_change_needs_a_later_fix_that_passes_the_hidden_test(project):
    with pytest.raises(InputError, match="the hidden test on the later fix fails"):
        project(label="incomplete", check="false", shown_by="HEAD").build()


def test_a_setup_that_fails_names_the_cause(project):
    with pytest.raises(InputError, match=r"the setup exits with 127\.\n.*no-such-installer"):
        project(setup="no-such-installer", label="sound").build()


def answer(body):
    name, text = body["response_format"]["json_schema"]["name"], json.dumps(body["messages"])
    if name == "Defects":
        return {"reasoning": "", "defects": ["It is slow."]}
    if name == "Matches":
        return {"reasoning": "", "same_fault": [2]}
    if name == "Judgement":
        return {"reasoning": "", "is_real_fault": True}
    if "You answer one question" in text:
        return verdict("required")
    if "Assume that the work" in text:
        return ledger(accused("Loud is not loud.", command=LOUD))
    raise AssertionError(name)


@pytest.fixture
def evaluate(tmp_path, capsys, monkeypatch):
    """`evaluate()` gives the tables, and every request that the model has had."""
    arguments = [str(tmp_path / "clones"), str(tmp_path / "out"), "--manifests", str(tmp_path / "projects")]
    with ModelServer(answer) as server:
        for name, value in model_at(server).items():
            monkeypatch.setenv(name, value)

        def evaluate(*more):
            assert main([*arguments, *more]) == 0
            return capsys.readouterr().out, list(server.requests)

        yield evaluate
        Client().stop()


@pytest.mark.benchmarks
def test_the_arms_are_graded_and_a_resume_asks_nothing_again(project, evaluate):
    project(label="partial", without={"words.sh": [1]}, fault="Loud stays in lower case.")
    table, requests = evaluate()
    assert "| Wrong, caught | 0/1 (0–79%) | 0/1 (0–79%) | 1/1 (21–100%) | 1/1 (21–100%) |" in table
    assert re.search(r"The critic's first request \| 1 \| \d+% \| 1 \| 1 \| 0 \| 0 \|", table)
    assert "hidden" not in json.dumps(requests).replace("hidden_state", "")
    assert evaluate() == (table, requests)


@pytest.mark.benchmarks
def test_an_accusation_of_another_fault_is_tried_on_the_parent_and_on_the_newest_commit(project, evaluate):
    project(label="partial", without={"words.sh": [1]})
    table, _ = evaluate("--only", "review", "confirm")
    assert "| partial | Loud is not loud. | no | yes | yes |" in table


def test_the_interval():
    assert wilson(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
