import json
import os
import subprocess
from difflib import unified_diff
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from engine.cards.card import Card
from engine.cards.check import problems
from tests.support import replies
from tests.support.cards import ACCUSED, CARD, MENDED, PAGES
from tests.support.model_server import ModelServer

BROKEN = "def count(total, size):\n    return total // size + 1\n"
REPRODUCTION = "python -c 'from src.pages import count; assert count(0, 2) == 0'"


def diff_to(text, path="src/pages.py", before=PAGES):
    lines = unified_diff(before.splitlines(True), text.splitlines(True), f"a/{path}", f"b/{path}")
    Path("../change.diff").write_text("".join(lines))
    return Path("../change.diff")


@pytest.mark.parametrize(
    ("verdict", "status", "code", "action"),
    [
        ("no", "evidence_backed_issue", 1, "revise_plan"),
        ("yes", "false_alarm", 0, "execute"),
        ("unsure", "unresolved_suspicion", 0, "execute"),
    ],
)
def test_the_engine_grades_each_claim_and_only_an_issue_fails(probe, verdict, status, code, action):
    result = probe(critic=[ACCUSED], verifier=[verdict])
    assert (result.findings[0]["status"], result.code) == (status, code)
    assert result.probe_ledger["resume_packet"]["next_allowed_action"] == action
    assert result.may_write == ([] if code else ["src/**"])


def test_an_invented_quote_is_only_a_suspicion(probe):
    result = probe(critic=[replies.ledger(replies.accused("Wrong.", path="src/pages.py", quote="eval(x)"))])
    assert (result.code, result.findings[0]["status"]) == (0, "unresolved_suspicion")


def test_all_is_well_is_no_pass(probe):
    result = probe(critic=["All is well."] * 3)
    assert (result.code, result.status, result.probe_ledger) == (3, "blocked", None)


def test_a_question_for_the_user_blocks(probe):
    result = probe(
        critic=[replies.ledger(replies.accused("They clash.", question="Which?"))], verifier=["no"]
    )
    assert (result.code, result.question) == (3, "Which?")


def test_a_suspicion_on_high_risk_work_gets_a_second_look(probe, project):
    (project / ".probe/plan.md").write_text(CARD.replace("title: Last page", "sensitive: [src/pages.py]"))
    unsure = replies.ledger(replies.accused("It may round down.", quote="not in the plan"))
    proof = {"answer": [ACCUSED["answer"][0] | {"id": "F1"}]}
    result = probe(critic=[unsure, proof], verifier=["no"])
    assert (result.code, len(result.findings), result.findings[0]["regrades"]) == (1, 6, "F1")


def test_a_plans_probe_gets_none_of_the_access_that_its_card_grants(probe, project, tmp_path):
    (tmp_path / "granted").mkdir()
    keys = f"risk: high\naccess: {{paths: [{tmp_path}/granted]}}\nsetup: exit 1"
    (project / ".probe/plan.md").write_text(CARD.replace("title: Last page", keys))
    unsure = replies.accused("It may be wrong.", quote="not in the plan")
    again = replies.accused("It is.", id="F1", command=f"touch {tmp_path}/granted/x", prediction="never")
    result = probe(critic=[replies.ledger(unsure), {"answer": [again]}])
    assert result.findings[0]["result"]["exit_code"] == 1
    assert not (tmp_path / "granted/x").exists()


@pytest.mark.parametrize("applied", [False, True])
def test_a_diff_is_reproduced_on_a_private_copy_and_against_its_base(probe, project, applied):
    (project / "src/pages.py").write_text(BROKEN if applied else PAGES)
    claim = replies.accused("Nothing makes a page.", command=REPRODUCTION, prediction="AssertionError")
    result = probe(diff=diff_to(BROKEN), critic=[replies.ledger(claim)], verifier=["unspecified"], write=True)
    assert (result.code, result.decision, result.findings[0]["basis"]) == (1, "repair", "regression")
    assert (project / "src/pages.py").read_text() == (BROKEN if applied else PAGES)
    assert list(problems(Card.read(project / ".probe/plan.md"))) == []


def test_a_diff_needs_only_a_requirement_and_gives_no_pass(probe, ask):
    result = probe(None, diff=diff_to(MENDED), require=["Round up."])
    assert (result.code, result.may_write, result.probe_ledger["target"][:5]) == (0, [], "diff_")
    assert "no plan has passed" in ask("Write", file_path="src/pages.py")


def test_a_diff_that_fails_its_check_or_leaves_its_scope_needs_no_critic(probe, project):
    (project / ".probe/plan.md").write_text(CARD.replace("title: Last page", "verify: python check.py"))
    failing = probe(diff=diff_to(BROKEN), critic=[])
    assert failing.code == 1
    assert failing.findings[0]["claim"] == "`python check.py` passed before the change, and fails now."
    stray = probe(diff=diff_to("Other.\n", "README.md", "Pages.\n"), critic=[])
    assert (stray.code, stray.findings[0]["defect_class"]) == (1, "overreach")


def test_gits_diff_is_read_from_a_subfolder_with_renames_and_repeated_lines(probe, project, tmp_path):
    def git(*words):
        who = ["-c", "user.name=t", "-c", "user.email=t@localhost"]
        return subprocess.check_output(["git", *who, *words], cwd=tmp_path)

    (project / "src/list.txt").write_text("x\n" * 9)
    for words in (
        ["init", "-q"],
        ["add", "."],
        ["commit", "-qm", "."],
        ["mv", "project/README.md", "project/新.md"],
    ):
        git(*words)
    (project / "src/list.txt").write_text("x\n" * 10)
    (tmp_path / "all.diff").write_bytes(git("diff", "HEAD"))
    (project / "task.yaml").write_text("goal: Grow.\nverify: test $(wc -l <src/list.txt) = 10 -a -f 新.md\n")
    assert probe("task.yaml", diff=tmp_path / "all.diff").code == 0


@pytest.mark.parametrize(
    ("card", "order", "cause"),
    [
        ("# Plan\n", {}, "does not say what the work is for"),
        (CARD.replace("write_scope", "write-scope"), {}, "plan.md:6: unknown key 'write-scope'"),
        (CARD.replace("src/**", "../**"), {}, "plan.md:6: write_scope item 1: must be relative"),
        (CARD, {"diff": Path("README.md")}, "not a unified diff"),
        (CARD, {"diff": Path("absent")}, "cannot be read"),
    ],
)
def test_bad_input_exits_2_and_names_its_cause(probe, project, card, order, cause):
    (project / ".probe/plan.md").write_text(card)
    result = probe(**order)
    assert result.code == 2
    assert cause in result.err


def test_the_card_may_be_part_of_the_diff(probe, project):
    card = diff_to(CARD, ".probe/plan.md", CARD.replace("down", "up")).read_text()
    (project / "src/pages.py").write_text(MENDED)
    diff = diff_to(MENDED)
    diff.write_text(card + diff.read_text())
    assert probe(diff=diff).code == 0


def test_a_diff_of_another_tree_is_refused(probe):
    assert "does not apply to" in probe(diff=diff_to("b\n", before="a\n")).err


CARDS = {
    "fenced.md": CARD,
    "front.md": CARD.replace("title: Last page", "probe_ledger:\n  findings: []\n# Ours."),
    "block.yaml": "# Ours.\ngoal: Mend it.\nplan:\n  - Round the count down.\n",
    "middle.yaml": "goal: Mend it.\nprobe_ledger:\n# Ours.\nplan: Round the count down.",
    "braces.json": '{"goal": "Mend it.", "plan": "Round the count down."}\n',
}


@pytest.mark.parametrize("name", CARDS)
@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_the_ledger_is_written_once_and_the_rest_of_the_card_is_kept(probe, project, name, encoding, end):
    card = project / name
    card.write_text(CARDS[name], encoding, newline=end)
    awkward = "It: rounds # down.\n```\n---\n\x1b[2J 页"
    critic = [{"answer": [ACCUSED["answer"][0] | {"claim": awkward}, *ACCUSED["answer"][1:]]}]
    saved = []
    for _ in range(2):
        assert probe(name, critic, ["no"], write=True).code == 1
        saved.append(card.read_bytes())
    text = saved[0].decode(encoding)
    assert saved[0] == saved[1]
    assert text.count("probe_ledger") == 1
    assert text.count("\n") == text.count(end)
    assert text.count("# Ours.") == CARDS[name].count("# Ours.")
    assert list(problems(Card.read(card))) == []
    if name.endswith(".json"):
        assert json.loads(text)["probe_ledger"]["findings"][0]["claim"] == awkward


def test_text_yaml_and_json_say_the_same(probe):
    as_json, as_yaml, text = (
        probe(critic=[ACCUSED], verifier=["no"], format=f).out for f in ("json", "yaml", "text")
    )
    assert YAML(typ="safe").load(as_yaml) == json.loads(as_json)
    assert "F1 evidence_backed_issue (requirement_loss): It rounds down." in text
    assert "Next allowed action: revise_plan" in text


def test_a_requirement_is_read_in_any_locale(probe, tmp_path):
    probe()
    command = ["engine", "probe", "README.md", "--require", "café", "--replay", tmp_path / "replies.jsonl"]
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(command, env=os.environ | ascii_only, capture_output=True, text=True)
    assert done.returncode == 0
    assert "will still deny writes" in done.stderr


def test_the_command_calls_the_model_starts_no_server_and_shows_the_critic_no_old_ledger(probe, project):
    probe(critic=[ACCUSED], verifier=["no"], write=True)
    (project / "states").mkdir()
    (project / "states/__init__.py").write_text("raise SystemExit(9)\n")
    with ModelServer(lambda body: replies.ledger()) as server:
        env = os.environ | {"OPENAI_BASE_URL": server.url, "PYTHONPATH": str(project)}
        done = subprocess.run(
            ["engine", "probe", ".probe/plan.md", "--json", "--model", "m"], env=env, stdout=subprocess.PIPE
        )
    assert (done.returncode, json.loads(done.stdout)["may_write"]) == (0, ["src/**"])
    (request,) = map(json.dumps, server.requests)
    assert "Round the count down." in request
    assert "It rounds down." not in request
    assert not list(Path(os.environ["ENGINE_HOME"]).rglob("*.sock"))
