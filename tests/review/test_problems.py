"""One problem for each cause, the worst first, and how the formats show them."""

import json
import re
import shlex
import subprocess

from engine.core.probe.ledger import Status
from engine.core.proof.faults import ChangedBehaviour, Fault
from engine.core.proof.reach import Place
from engine.present import annotations, markdown, pages, sarif
from engine.review.problems import by_cause
from tests.cli.scenes import HOSTILE
from tests.review.scenes import NO_MUTANTS, finding, sound_review, terminal, with_findings, with_proof
from tests.support import replies
from tests.support.branches import commit, started
from tests.support.cli import here

CRASH = 'File "<string>", line 1\n  File "pages.py", line {}, in count\nZeroDivisionError: division by zero'


def fault(claim, kind="regression", tests=("t.py::a",), output="AssertionError: 3 != 2", line=2):
    observed = Fault(kind=kind, tests=tests, path="pages.py", line=line, command="pytest", output=output)
    return finding(claim, line=line, fault=observed, label="regression")


def claims(groups):
    return [[each.claim for each in group] for group in groups]


def test_problems_are_ordered_by_harm():
    worst_first = [
        fault("Many tests break.", tests=("t.py::a", "t.py::b")),
        fault("One test breaks."),
        fault("A failing test is skipped.", "hidden_failure"),
        finding("This worked before.", command="a", label="regression"),
        finding("This is not done.", command="b", label="unmet"),
        fault("A new test fails.", "new_test_fails"),
        finding("The manual is wrong.", basis="located"),
    ]
    assert claims(by_cause(reversed(worst_first))) == [[each.claim] for each in worst_first]


def test_findings_with_one_cause_are_one_problem_and_no_others_are():
    findings = [
        finding("The test shows it too.", command="pytest -q 't.py::a'", line=7),
        fault("A test breaks."),
        fault("Another breaks otherwise.", tests=("t.py::b",), output="KeyError: 1"),
        finding("One part sees the function.", command="x", output=CRASH.format(2)),
        finding("Another sees its caller.", command="y", output=CRASH.format(2), path="views.py"),
        finding("Another line divides too.", command="z", output=CRASH.format(8), line=8),
        finding("One command shows this.", command="python  both.py", output="AssertionError", line=5),
        finding("And this.", command="python both.py", output="AssertionError", line=6),
        finding("The same line has another fault.", command="other", output="AssertionError", line=5),
    ]
    assert claims(by_cause(findings)) == [
        ["A test breaks.", "The test shows it too."],
        ["Another breaks otherwise."],
        ["One part sees the function.", "Another sees its caller."],
        ["Another line divides too."],
        ["One command shows this.", "And this."],
        ["The same line has another fault."],
    ]


def test_the_first_screen_has_the_verdict_the_worst_problem_and_the_next_command(client, tmp_path):
    edited = ChangedBehaviour(tests=tuple("abcde"), error="ValueError: too few", path="pages.py", line=1)
    noise = "\n".join(["frame"] * 200)
    unmet = finding("This is not done.", command="a", output=noise, label="unmet")
    broken = fault("Fifteen tests break.", tests=tuple(map(str, range(15))), output=noise)
    info = with_proof(
        with_findings(sound_review(client, tmp_path), unmet, broken), changed_behaviour=[edited]
    )
    screen = terminal(info).split("\n")[:24]
    assert "2 problems found" in screen[0] and screen[1].startswith("Next: engine review")
    assert "  pages.py:2: Fifteen tests break." in screen
    for told in (terminal(info), markdown.report(info)):
        assert told.index("Fifteen") < told.index("This is not done") < told.index(edited.error)
        assert told.count(edited.error) == 1


def test_what_the_critic_cleared_or_was_wrong_before_is_not_suspected(client, tmp_path):
    doubt = {"status": Status.SUSPICION, "basis": None}
    old = finding("It fails on both sides.", command="a", output="KeyError: 1", **doubt)
    info = with_findings(
        sound_review(client, tmp_path),
        finding("Cleared, with a wrong quote.", mark="pass", **doubt),
        old.but(on_base=old.result),
        finding("Nobody knows.", **doubt),
    )
    assert [each.claim for each in info.review.unconfirmed] == ["Nobody knows."]
    assert [each.claim for each in info.review.preexisting] == [old.claim]
    assert "Cleared" not in terminal(info)


def test_a_long_reproduction_is_a_file_and_shows_what_the_old_and_the_new_code_do(client, script, tmp_path):
    project = commit(started(tmp_path, NO_MUTANTS), {"pages.py": "def count(a, b):\n    return a / b\n"})
    command = """python3 - <<'END'
from pages import count
print("it's", count(5, 2), "$HOME!")
assert count(5, 2) == 2
END"""
    claim = replies.accused("Pages come in halves.", path="pages.py", quote="return a / b", command=command)
    twin = claim | {"claim": "A caller gets a float.", "defect_class": "interface_mismatch"}
    replay = script(critic=[replies.ledger(claim, twin)], verifier=[replies.verdict("worked_before")] * 2)
    told = here("review", "--repo", project, "--replay", replay, code=1).stdout
    assert "1 problem found" in told and "With the same cause: A caller gets a float." in told
    for view in (told, here("report", "last").stdout, here("report", "last", "--html").stdout):
        assert re.search(r"Before the change.*s 2 \$HOME!.*With the change.*s 2\.5 \$HOME!", view, re.DOTALL)
    [typed] = re.findall(r"\$ (bash .*)", told)
    ran = subprocess.run(shlex.split(typed), cwd=project, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (1, "it's 2.5 $HOME!\n") and "END" not in told


def test_a_forge_gets_each_problem_on_a_line_of_the_diff_with_a_fingerprint_of_its_own(client, tmp_path):
    info = with_findings(
        with_proof(sound_review(client, tmp_path), unreached=[Place(path="a,b:c.py", line=4)]),
        fault("One test breaks."),
        fault("Another breaks otherwise.", tests=("t.py::b",), output="KeyError: 1"),
        finding(f"100% {HOSTILE}\n::add-mask::x", command="make", path=None, line=None),
    )
    review = info.review
    results = json.loads(sarif.sarif(info, review))["runs"][0]["results"][:3]
    places = [each["locations"][0]["physicalLocation"] for each in results]
    assert {(each["artifactLocation"]["uri"], each["region"]["startLine"]) for each in places} == {
        ("pages.py", 2)
    }
    assert len({each["partialFingerprints"]["primaryLocationLineHash"] for each in results}) == 3

    summary, *errors, notice = annotations.github(info, review).splitlines()
    assert "3 problems found" in summary and "::100%25 " in errors[2] and "%0A::add-mask" in errors[2]
    assert all(line.startswith("::error file=pages.py,line=2,title=") for line in errors)
    assert notice.startswith("::notice file=a%2Cb%3Ac.py,line=4,")

    issues = json.loads(annotations.gitlab(info, review))
    assert [each["severity"] for each in issues] == ["critical"] * 3 + ["info"]
    assert [each["fingerprint"] for each in issues[:3]] == [each.id for each in review.problems]
    assert issues[0]["location"] == {"path": "pages.py", "lines": {"begin": 2}}
    assert "<img" not in pages.report(info)


SHOP = """\
def split(name):
    return name.split()[0], name.split()[1]


def total(prices):
    return sum(prices)


def label(price):
    return f"{price:.2f}"
"""
CHANGED_SHOP = SHOP.replace("name.split()[1]", '"", name.split()[1]').replace("(prices)\n", "(prices[1:])\n")


def shop_tests(unpacked, *, with_labels=True):
    """Five tests call `split`, two call `total`, and thirteen call `label`."""
    bodies = {f"split_{n}": f"{unpacked} = shop.split('A B{n}')" for n in range(5)}
    bodies |= {"total": "assert shop.total([1]) == 1", "total_of_none": "shop.total(iter([]))"}
    bodies |= {f"label_{n}": f"assert shop.label({n}) == '{n}.00'" for n in range(13 * with_labels)}
    cases = "".join(f"    def test_{name}(self):\n        {body}\n" for name, body in bodies.items())
    return f"import unittest\nimport shop\n\nclass Shop(unittest.TestCase):\n{cases}"


def test_edited_tests_are_one_entry_after_the_real_problems_which_stand_on_the_diff(client, tmp_path):
    project = started(tmp_path, {"shop.py": SHOP, "test_shop.py": shop_tests("a, b"), **NO_MUTANTS})
    commit(project, {"shop.py": CHANGED_SHOP, "test_shop.py": shop_tests("a, _, b")})
    told = here("review", "--no-model", "--repo", project, "--output", tmp_path / "r.sarif", code=1).stdout
    review = client.show("last").review
    [changed] = review.changed_behaviour
    assert len(changed.tests) == 5 and {(each.path, each.line) for each in review.problems} == {
        ("shop.py", 6)
    }
    assert told.index("shop.py:6") < told.index("too many values to unpack") and told.count("too many") == 1
    results = json.loads((tmp_path / "r.sarif").read_text())["runs"][0]["results"]
    errors = [each for each in results if each["level"] == "error"]
    assert {each["locations"][0]["physicalLocation"]["region"]["startLine"] for each in errors} == {6}
    assert len({each["partialFingerprints"]["primaryLocationLineHash"] for each in errors}) == len(errors)


def test_removed_tests_do_not_hide_a_broken_one_and_each_cause_is_dismissed_alone(client, tmp_path):
    project = started(tmp_path, {"shop.py": SHOP, "test_shop.py": shop_tests("a, b"), **NO_MUTANTS})
    code = SHOP.replace("sum(prices)", "sum(prices) + 1").replace(".2f", ".1f")
    commit(project, {"shop.py": code, "test_shop.py": shop_tests("a, b", with_labels=False)})
    here("review", "--no-model", "--repo", project, code=1)
    broken, hidden = client.show("last").review.problems
    assert (len(broken.tests), broken.line, len(hidden.tests), hidden.line) == (1, 6, 13, 10)
    assert hidden.command is None and "'0.0'" not in broken.output
    client.dismiss("last", hidden.id)
    assert client.show("last").review.problems == (broken,)
