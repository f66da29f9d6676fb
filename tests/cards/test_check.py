import json
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from engine.cli.gate import commands
from tests.support.bench import write_files
from tests.support.cards import CARD, MENDED


def check(*arguments):
    result = CliRunner().invoke(commands, ["check", *arguments], catch_exceptions=False)
    return result.exit_code, result.output


def ledger(evidence="R1", **changes):
    finding = {
        "id": "F1",
        "status": "evidence_backed_issue",
        "defect_class": "test_gap",
        "claim": "Lost. Words.",
    }
    finding |= {"evidence": evidence, "proposed_action": "add_test", **changes}
    return f"probe_ledger:\n  findings:\n    - {json.dumps(finding)}\n"


def fenced(text):
    Path("card.md").write_text(f"{CARD}\n```yaml\n{text}```\n")
    return check("card.md")


@pytest.mark.parametrize(
    "evidence",
    [
        "R1",
        "src/pages.py:2 return total // size",
        "`src/pages.py:1-2`: `total // size` drops the rest",
        'src/pages.py:2 "total // size"',
        "README.md: “Pages.”",
        'The plan says "Round the count down."',
        "python check.py -> AssertionError",
        {"path": "src/pages.py", "line": 2, "quote": "return  total // size"},
        {"path": "<plan>", "quote": "Round the count down."},
        {"command": "python check.py", "prediction": "AssertionError"},
        ["R1", "src/pages.py:2 total // size"],
    ],
)
def test_an_issue_whose_evidence_is_there_passes(project, evidence):
    assert fenced(ledger(evidence)) == (0, "card.md: ok\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("other: 1\n", "there is no probe_ledger"),
        ("probe_ledger:\n", "no list of findings"),
        ("probe_ledger: I checked, all is well\n", "no list of findings"),
        ("probe_ledger: {findings: []}\n", "no list of findings"),
        ("probe_ledger: {findings: [fine]}\n", "must have the keys"),
        (ledger(None), "card.md:14: F1: there is no evidence"),
        (ledger("...", status="false_alarm"), "there is no evidence"),
        (ledger("It feels wrong."), "give a path and a quote"),
        (ledger("It feels wrong -> mend it"), "give a path and a quote"),
        (ledger("src/pages.py:2"), "give a path and a quote"),
        (ledger("R2"), "no requirement R2"),
        (ledger("src/pages.py:2 return eval(x)"), "the quote is not in src/pages.py"),
        (ledger("src/absent.py:2 return total"), "no text file src/absent.py"),
        (ledger({"path": "../secret.txt", "quote": "hunter2"}), "no text file"),
        (ledger({"path": "card.md", "quote": "Lost. Words."}), "the quote is not in card.md"),
        (ledger({"requirement": "R1", "quote": "Lost. Words."}), "not in the card"),
        (ledger({"command": "false"}), "give a path and a quote"),
        (ledger(defect_class="testgap"), "Did you mean 'test_gap'?"),
        (ledger(proposed_action="no_change"), "needs an action"),
    ],
)
def test_a_missing_empty_or_unfounded_ledger_fails(project, text, cause):
    (project.parent / "secret.txt").write_text("hunter2")
    code, output = fenced(text)
    assert code == 1
    assert cause in output


def test_a_command_that_a_probe_ran_needs_no_prediction(project):
    reproduced = ledger({"command": "python check.py"}, result={"exit_code": 1, "output": "AssertionError"})
    assert fenced(reproduced) == (0, "card.md: ok\n")


def test_a_suspicion_needs_no_proof(project):
    assert fenced(ledger(None, status="unresolved_suspicion"))[0] == 0


def test_every_card_is_reported_and_one_that_cannot_be_read_exits_2(project):
    cards = {"a.yaml": f"goal: Mend it.\n{ledger()}", "b.md": f"---\n{ledger()}---\n- R1: Mend it.\n"}
    write_files(project, cards | {"c.yaml": "goal: [\n"})
    code, output = check("c.yaml", "absent.md", *cards)
    assert code == 2
    assert [line.partition(":")[0] for line in output.splitlines()] == ["c.yaml", "absent.md", *cards]
    assert output.count(": ok") == 2


def test_the_tree_is_compared_with_the_pass_however_it_was_changed(project, probe):
    arguments = ("--tree", ".probe/plan.md")
    assert "no probe of this card has passed" in check(*arguments)[1]
    probe(write=True)
    write_files(project, {"src/pages.py": MENDED, "src/new.py": "", "__pycache__/x.pyc": ""})
    assert check(*arguments)[0] == 0
    write_files(project, {"new.txt": "", "src/conftest.py": "", "src/pages_test.py": "", "src/login.py": ""})
    (project / "README.md").unlink()
    code, output = check(*arguments)
    assert code == 1
    assert [" ".join(line.split()[1:6:4]) for line in output.splitlines()] == [
        "deleted README.md",
        "added new.txt",
        "added src/conftest.py",
        "added src/login.py",
        "changed src/pages_test.py",
    ]


def test_the_pre_commit_hook_calls_the_check():
    (offered,) = YAML(typ="safe").load(Path(__file__).parents[2] / ".pre-commit-hooks.yaml")
    assert offered["entry"] == "engine check"
