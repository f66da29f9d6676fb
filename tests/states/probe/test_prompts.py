"""What the critic and the verifier are shown, and what they are asked."""

import json
import re

import pytest

from engine.core.events import Options, Submitted
from engine.core.fold import start
from engine.core.memory_log import MemoryBlobs, MemoryLog
from engine.core.probe.ledger import Status
from engine.core.task import Task
from engine.settings import load_settings
from engine.workspace import capture
from states.probe.import_folders import import_folders
from states.prompts import opening
from tests.support.bench import Script, write_files
from tests.support.replies import accused, cleared, look, verdict
from workers.in_process import services_for, take_steps

OLD = "def key(name):\n    return name.lower()\n"
NEW = "def key(name):\n    return name.casefold()\n"
NOTHING = {"answer": [cleared(path="src/store/keys.py", quote="def key(name):")]}


def expects(value):
    program = f"from store.keys import key; print('got', key('Straße')); assert key('Straße') == '{value}'"
    return f'PYTHONPATH=src python -S -c "{program}"'


REGRESSION = accused("Old keys are lost.", path="src/store/keys.py", command=expects("straße"))
UNMET = accused("Keys are not upper case.", path="src/store/keys.py", command=expects("STRASSE"))


@pytest.fixture
def review(tmp_path):
    def review(files=(), changes=(), task=(), **roles):
        """The finished review, and the model that has kept its requests."""
        before = {"src/store/__init__.py": "", "src/store/keys.py": OLD, **dict(files)}
        write_files(tmp_path, dict.fromkeys(changes, "\n") | before)
        settings, blobs, model = load_settings(), MemoryBlobs(), Script(context_tokens=128_000, **roles)
        given = Task(kind="review", goal="Keys ignore case.", repo=str(tmp_path), **dict(task))
        base = capture(given.repo, settings.home, blobs)
        event = Submitted(run_id="review", task=given, base=base, options=Options(no_model=True))
        services = services_for(MemoryLog(start(event), blobs), settings)
        head = services.workspace.with_texts("base", {"src/store/keys.py": NEW, **dict(changes)})
        log = MemoryLog(start(event.but(head=head, options=Options())), blobs)
        run = take_steps(log, services._replace(model=model))
        assert run.status == "done", run.reason
        return run, model

    return review


def weighed(word, **weight):
    return {"answer": verdict(word)["answer"] | weight}


def test_the_verifier_is_shown_what_the_old_code_printed(review):
    _, model = review(critic=[{"answer": [REGRESSION, UNMET]}], verifier=lambda _: verdict("required"))
    regression, unmet = model.prompts("verifier")
    assert "On the old code it passes, and prints:\n```\ngot straße\n```" in regression
    assert re.search(r"old code it fails.*got straße.*new code it fails.*got strasse", unmet, re.DOTALL)


@pytest.mark.parametrize(
    ("claim", "clearing"), [(REGRESSION, "intended_change"), (UNMET, "contradicts_task")]
)
def test_the_schema_offers_exactly_the_verdicts_that_the_question_defines(review, claim, clearing):
    run, model = review(critic=[{"answer": [claim]}], verifier=[verdict(clearing)])
    request = model.requests[-1]
    defined = re.findall(r'^- "(\w+)": ', request.messages[1].text, re.MULTILINE)
    assert f'"verdict": {{"type": "string", "enum": {json.dumps(defined)}}}' in json.dumps(
        request.json_schema
    )
    assert f'"verdict": {" | ".join(map(json.dumps, defined))},' in request.messages[0].text
    assert clearing in defined and "forbidden" not in defined
    assert run.findings[0].status is Status.FALSE_ALARM


def test_the_verdicts_of_older_scripts_mean_what_they_did(review):
    other = REGRESSION | {"claim": "Another."}
    verdicts = [verdict("forbidden"), verdict("forbidden"), verdict("required")]
    run, _ = review(critic=[{"answer": [REGRESSION, UNMET, other]}], verifier=verdicts)
    assert [each.status for each in run.findings] == [Status.FALSE_ALARM, Status.FALSE_ALARM, Status.ISSUE]


def test_every_value_of_hold_has_an_anchor(review):
    _, model = review(critic=[{"answer": [REGRESSION]}], verifier=[verdict("unsure")])
    ranges = re.findall(r"^- (\d+) (?:or|to) (\d+): ", model.prompts("verifier")[0], re.MULTILINE)
    assert sorted(n for low, high in ranges for n in range(int(low), int(high) + 1)) == list(range(11))


@pytest.mark.parametrize(("harms", "label"), [(True, "regression"), (False, "minor")])
def test_a_regression_that_harms_stored_data_is_never_minor(review, harms, label):
    said = weighed("worked_before", harms_stored_data=harms, hold=3)
    run, _ = review(critic=[{"answer": [REGRESSION]}], verifier=[said])
    assert (run.findings[0].label, bool(run.issues)) == (label, harms)


def test_the_critic_is_shown_the_uses_that_lie_outside_the_diff(review):
    files = {
        "src/store/cache.py": "from store import keys\n\nfound = keys.key('A')\nmonkey = 'page.html'\n",
        "src/store/test_keys.py": "key('in a test')\n",
        "README.md": "key('in the manual')\n",
    }
    _, model = review(files, {"page.html": "<p>\n"}, critic=[NOTHING])
    uses = model.prompts("critic")[0].partition("# Uses of what changed")[2].split("```")[1]
    assert uses.split("\n")[1:-1] == [
        "page.html:",
        "src/store/cache.py:4: monkey = 'page.html'",
        "key:",
        "src/store/cache.py:3: found = keys.key('A')",
    ]


def test_a_rare_fault_is_a_problem_only_if_the_old_code_got_it_right(review):
    verdicts = [weighed("worked_before", hold=4), weighed("required", hold=4)]
    run, _ = review(critic=[{"answer": [REGRESSION, UNMET]}], verifier=verdicts)
    assert [finding.label for finding in run.findings] == ["regression", "minor"]


def test_the_critic_of_a_short_diff_is_shown_more_around_it_than_the_verifier(review):
    above = "FIRST = 1\n" + "\n" * 20
    files, changes = {"src/store/keys.py": above + OLD}, {"src/store/keys.py": above + NEW}
    claim = REGRESSION | {"quote": "name.casefold()"}
    _, model = review(files, changes, critic=[{"answer": [claim]}], verifier=[verdict("worked_before")])
    assert ["FIRST" in model.prompts(role)[0] for role in ("critic", "verifier")] == [True, False]


def test_the_critic_is_given_the_import_path_of_a_src_layout(review):
    _, model = review(critic=[NOTHING])
    told = "imports store from the folder `src`, so start a Python command with `PYTHONPATH=src`."
    assert told in model.prompts("critic")[0]


@pytest.mark.parametrize(
    ("changed", "others", "folders"),
    [
        ("shop/cart.py", ["shop/__init__.py"], {}),
        ("shop/cart.py", [], {}),
        ("src/cart.py", [], {"src": ["cart"]}),
        ("src/cart.py", ["src/__init__.py"], {}),
        ("src/acme/shop/cart.py", ["src/acme/shop/__init__.py"], {"src": ["acme"]}),
        ("backend/app/api/cart.py", ["backend/app/__init__.py"], {"backend": ["app"]}),
        ("packages/a/src/shop/cart.py", ["packages/b/src/other.py"], {"packages/a/src": ["shop"]}),
        ("src/cart.ts", [], {}),
    ],
)
def test_the_folder_that_code_is_imported_from(changed, others, folders):
    assert import_folders([changed], [changed, *others]) == folders


def test_the_critic_is_told_of_the_build_the_services_and_the_variables(review, monkeypatch):
    shown = {}

    def noting(name, **variables):
        shown.update(variables)
        return opening(name, **variables)

    monkeypatch.setattr("states.conversation.opening", noting)
    command = 'test -f built && test "$MODE" = quiet'
    task = {"build": ["touch built"], "env": {"MODE": "quiet"}}
    run, model = review(task=task, critic=[{"answer": [cleared(command=command)]}])
    [prompt] = model.prompts("critic")
    assert "already been built from its own source, with `touch built`" in prompt and "servers" not in prompt
    assert "as they are for the tests: MODE." in prompt and run.findings[0].result.passed

    shown["run"] = run.but(task=run.task.but(services=["postgres", "redis@6380"]))
    assert "postgres on port 5432, redis on port 6380." in opening("probe/roles/critic", **shown)[1].text


def test_a_light_probe_reads_several_files_whole_and_is_told_where_a_cut_read_goes_on(review):
    text = "".join(f"    total_{n} = add(total_{n}, prices[{n}])\n" for n in range(300))
    files = {f"src/store/part{n}.py": text for n in range(8)}
    reads = [{"tool": "read", "path": path} for path in files]
    _, model = review(files, critic=[{"look": reads[:3]}, {"look": reads}, NOTHING])
    few, many = (request.messages[-1].text for request in model.requests[1:])
    assert few.count("prices[299]") == 3 and "Cut here" not in few
    last, goes_on = re.search(r"(\d+)\|.*\n\[Cut here. Read from line (\d+) for more.]", many).groups()
    assert int(goes_on) == int(last) + 1


def test_the_critic_is_told_how_to_read_what_was_cut_from_a_commands_output(review):
    def critic(request):
        command, last = "seq 5000", request.messages[-1].text
        if advice := re.search(r"run `(.*COMMAND.*?)`", last):
            command = advice[1].replace("COMMAND", command)
        elif "exit 0" in last and len(request.messages) > 2:
            return NOTHING
        return {"look": [{"tool": "run", "command": command}]}

    _, model = review({}, critic=critic)
    cut, more = (request.messages[-1].text for request in model.requests[1:])
    last_shown = int(re.search(r"(\d+)\n\[\.\.\. \d+ characters cut", cut)[1])
    assert f"cut at line {last_shown + 1}." in cut
    assert f"```\n{last_shown + 1}\n" in more and "cut" not in more


def test_a_second_look_starts_from_the_first_ones_evidence_and_keeps_it(review):
    tried = {"tool": "run", "command": "echo tried-$((6 * 7))"}
    first = {"look": [*look("notes.cfg")["look"], tried]}
    claim = REGRESSION | {"quote": "name.casefold()"}
    gives_up = {"id": "F1", "defect_class": "regression", "claim": "Keys may be lost.", "mark": "watchlist"}
    run, model = review(
        {"notes.cfg": "read at the first look\n"},
        task={"risk": "high"},
        critic=[first, {"answer": [claim]}, {"answer": [gives_up]}],
        verifier=[verdict("unsure")],
    )
    second = model.prompts("critic")[-1]
    evidence = ["read at the first look", "tried-42", claim["command"], "got straße", "got strasse"]
    assert [each for each in evidence if each not in second] == []
    [kept] = run.watchlist
    assert (kept.regrades, kept.evidence, kept.line) == ("F1", run.findings[0].evidence, 2)
    assert (kept.result.passed, kept.on_base.passed) == (False, True)


def test_a_review_gives_the_critic_one_chance_to_mend_a_broken_command(review):
    broken = REGRESSION | {"command": "python -S -c 'import no_such_module'"}
    run, _ = review(
        critic=[{"answer": [broken, UNMET]}, {"answer": [REGRESSION | {"id": "F1"}]}],
        verifier=[verdict("required"), verdict("worked_before")],
    )
    assert [issue.finding.evidence.command for issue in run.issues] == [
        UNMET["command"],
        REGRESSION["command"],
    ]


def test_a_finding_that_is_only_to_be_watched_costs_no_further_call(review):
    run, model = review(task={"risk": "high"}, critic=[{"answer": [REGRESSION | {"mark": "watchlist"}]}])
    assert (len(model.requests), len(run.watchlist)) == (1, 1)


def test_a_part_that_holds_only_tests_is_not_asked_whether_the_requirements_are_met(review):
    tests = "".join(f"def test_{n}():\n    assert key('A{n}') == 'a{n}'\n" for n in range(600))
    run, model = review(changes={"a_test.py": tests}, critic=lambda _: NOTHING)
    with_code, *only_tests = model.prompts("critic")
    assert "casefold" in with_code and "Does the change meet each requirement" in with_code
    assert only_tests and all("holds only tests" in each and "meet each" not in each for each in only_tests)
    assert [part.requirements for part in run.ledgers[0].shown] == [("R1",), *[()] * len(only_tests)]


def test_a_change_that_is_nothing_but_tests_is_held_to_its_requirements(review):
    _, model = review(changes={"src/store/keys.py": OLD, "a_test.py": "assert True\n"}, critic=[NOTHING])
    assert "Does the change meet each requirement" in model.prompts("critic")[0]
