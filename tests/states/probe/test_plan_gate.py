import pytest

from engine.core.probe.ledger import Status
from tests.support.calc import FIX, LOCATED, OTHER_PLAN, PLAN, UNIT, VERIFY, asserts
from tests.support.replies import accused, cleared, finish, ledger, look, plan, replace, unit, verdict

THIRD_PLAN = plan("Shift left by one bit.", unit("Make double() shift.", ["calc.py"], VERIFY))


def tree(run):
    return [(p.plan_version, p.parent_plan_version, p.replaces, p.origin) for p in run.plans]


def test_sound_work_costs_one_call_per_gate(calc):
    bench = calc()
    run = bench.go()
    assert run.status == "done"
    assert [request.role for request in bench.model.requests] == ["planner", "critic", "executor", "critic"]
    assert [ledger.gate for ledger in run.ledgers] == ["plan", "handoff"]
    assert "n * 2" in bench.text("calc.py")
    findings, _null = bench.model.requests[1].json_schema["properties"]["answer"]["anyOf"]
    assert (findings["minItems"], findings["maxItems"]) == (1, 12)


def test_a_located_and_confirmed_issue_revises_the_plan(calc):
    bench = calc(planner=[PLAN, OTHER_PLAN], critic=[ledger(LOCATED)], verifier=[verdict("no")])
    run = bench.go()
    assert (run.status, run.issues) == ("done", ())
    assert tree(run) == [(1, None, None, "draft"), (2, 1, None, "revision")]
    assert run.plans[1].caused_by == ("F1",)
    assert [ledger.target for ledger in run.ledgers][:2] == ["plan_v1", "plan_v2"]
    assert (run.findings[0].basis, run.findings[0].line) == ("located", 1)


@pytest.mark.parametrize(
    "evidence",
    [
        {"path": "calc.py", "quote": "def triple(n):"},
        {"path": "nowhere.py", "quote": "import antigravity"},
        {"path": "../../etc/passwd", "quote": "root:x:0"},
        {"path": "calc.py", "quote": "n"},
        {"requirement": "R9"},
        {"requirement": None},
    ],
)
def test_an_invented_quote_never_changes_a_plan(calc, evidence):
    bench = calc(critic=[ledger(accused("It is all wrong.", level="plan", **evidence))])
    run = bench.go()
    assert (run.status, len(run.plans)) == ("done", 1)
    assert [finding.id for finding in run.watchlist] == ["F1"]
    assert bench.model.prompts("verifier") == []


@pytest.mark.parametrize(
    ("verifier", "status"),
    [
        ([verdict("yes")], Status.FALSE_ALARM),
        ([verdict("unsure")], Status.SUSPICION),
        (None, Status.SUSPICION),
    ],
)
def test_a_real_quote_proves_a_place_and_not_a_claim(calc, verifier, status):
    run = calc(critic=[ledger(LOCATED)], verifier=verifier).go()
    assert (run.status, len(run.plans), run.findings[0].status) == ("done", 1, status)


def test_the_verifier_sees_the_source_but_not_the_critics_argument(calc):
    bench = calc(critic=[ledger(LOCATED)], verifier=[look("words.py"), verdict("yes")])
    bench.go()
    prompt = bench.model.prompts("verifier")[-1]
    assert "return n + 2" in prompt and "double() doubles any integer." in prompt and "def shout" in prompt
    assert "SECRET-ARGUMENT" not in prompt and "defect" not in prompt


@pytest.mark.parametrize(
    "reply",
    [
        "None of the criteria are met",
        {"answer": []},
        {"answer": None, "look": []},
        {"answer": [cleared()]},
        {"answer": [cleared(claim="I checked, and all is well.", requirement=None)] * 3},
    ],
)
def test_an_empty_all_is_well_ledger_is_never_a_pass(calc, reply):
    bench = calc(critic=[reply] * 3)
    run = bench.go()
    assert (run.status, run.ledgers, run.passed_version) == ("blocked", (), None)
    assert "critic model gave no usable reply" in run.reason
    assert bench.resume().status == "done"


def test_a_complaint_goes_back_to_the_model(calc):
    wrong = plan("Multiply.", {**UNIT, "requirements": ["R7"]})
    bench = calc(planner=[wrong, PLAN])
    assert bench.go().status == "done"
    assert "'R7' is not a requirement id" in bench.model.prompts("planner")[1]


def test_an_uncovered_requirement_is_an_issue_with_no_model(calc):
    both = plan("Multiply, which keeps half().", {**UNIT, "requirements": ["R1", "R2"]})
    bench = calc(
        task={"requirements": ["Doubling works.", "half() stays."]}, planner=[PLAN, both], verifier=None
    )
    run = bench.go()
    (finding,) = run.ledgers[0].findings
    assert (finding.basis, finding.evidence.requirement, run.status) == ("detector", "R2", "done")
    assert len(bench.model.prompts("critic")) == 2


@pytest.mark.parametrize(
    ("scope", "path"), [(["calc.py"], "words.py"), (["**", "!tests/**"], "tests/test_calc.py")]
)
def test_a_plan_may_not_name_a_file_outside_the_scope(calc, scope, path):
    wide = plan("Change everything.", {**UNIT, "files": ["calc.py", path]})
    run = calc(task={"write_scope": scope}, planner=[wide, PLAN]).go()
    assert (run.findings[0].basis, run.findings[0].evidence.path) == ("detector", path)
    assert (run.status, run.plan.files) == ("done", ("calc.py",))


def test_a_rejected_plans_text_never_reaches_the_next_planner(calc):
    parrot = accused(
        "“Multiply instead of adding” cannot work.",
        path="<plan>",
        quote="Make double() multiply.",
        level="plan",
    )
    aside = cleared("test_gap", "Make double() multiply might be untested.")
    bench = calc(
        planner=[look("words.py"), PLAN, PLAN, OTHER_PLAN],
        critic=[ledger(parrot, aside)],
        verifier=[verdict("no")],
    )
    run = bench.go()
    assert tree(run) == [(1, None, None, "draft"), (2, None, 1, "rollback")]
    assert (run.status, run.rejected) == ("done", {1})
    afresh, again = bench.model.prompts("planner")[2:]
    assert "cannot work" in afresh and "double() doubles any integer." in afresh
    assert not any(text in afresh for text in ("Multiply instead", "Make double() multiply", "read words.py"))
    assert "This is the plan that the issues were found in" in again


def test_a_defect_that_outlives_its_revision_rolls_the_plan_back(calc):
    bench = calc(
        planner=[PLAN, OTHER_PLAN, THIRD_PLAN], critic=[ledger(LOCATED)] * 2, verifier=[verdict("no")] * 2
    )
    run = bench.go()
    assert tree(run) == [(1, None, None, "draft"), (2, 1, None, "revision"), (3, 1, 2, "rollback")]
    assert run.status == "done"


def test_a_critic_that_always_finds_something_new_stops_at_the_limit(calc):
    quotes = ["def double(n):", "def half(n):", "return n // 2"]
    bench = calc(
        task={"budget": {"plan_versions": 3}},
        planner=[PLAN, OTHER_PLAN, THIRD_PLAN, PLAN],
        critic=[ledger({**LOCATED, "quote": quote}) for quote in quotes],
        verifier=lambda _: verdict("no"),
    )
    run = bench.go()
    assert (run.status, len(run.plans), run.snapshot) == ("blocked", 3, "base")
    assert (
        run.reason.startswith("budget.plan_versions (3) is spent") and run.issues[0].finding.id in run.reason
    )
    assert bench.resume().status == "done"


def test_contradictory_requirements_go_to_the_user_whose_answer_becomes_one(calc):
    question = accused("R1 and R2 disagree.", requirement="R2", question="Which one holds?")
    first, second = (plan(f"Try {n}.", {**UNIT, "requirements": ["R1", "R2", "R3"][:n]}) for n in (2, 3))
    bench = calc(
        task={"requirements": ["double(5) is 10.", "double(5) is 7."]},
        planner=[first, second],
        critic=[ledger(question)],
        verifier=[verdict("no")],
    )
    assert bench.go().block.question == "Which one holds?"
    assert bench.resume().block.question == "Which one holds?"
    run = bench.resume(answer="R1 holds.")
    assert (run.status, run.requirements[-1].id, run.requirements[-1].text) == ("done", "R3", "R1 holds.")
    assert "overrides earlier ones): R1 holds." in bench.model.prompts("executor")[0]


def test_a_doubt_that_is_given_three_times_is_checked_once(calc):
    run = calc(critic=[{"answer": [LOCATED] * 3}], verifier=[verdict("yes")]).go()
    assert (run.status, len(run.ledgers[0].findings)) == ("done", 1)


def test_a_question_that_the_requirements_answer_does_not_hide_a_defect(calc):
    bench = calc(
        planner=[PLAN, OTHER_PLAN],
        critic=[ledger(LOCATED | {"question": "Should it double?"})],
        verifier=[verdict("yes"), verdict("no")],
    )
    assert (bench.go().status, bench.decisions()) == ("done", ["patch_plan", "pass", "pass"])


def test_a_unit_that_does_too_much_is_split_and_probed_again(calc):
    shout = unit("Make shout() shout.", ["words.py"], asserts("words.shout('a') == 'A'"))
    bench = calc(
        planner=[PLAN, OTHER_PLAN, plan("In two steps.", shout, {**UNIT, "goal": "Now double()."})],
        critic=[ledger({**LOCATED, "proposed_action": "split_unit"})],
        verifier=[verdict("no")],
        executor=[finish(replace("words.py", "return text", "return text.upper()")), FIX],
    )
    run = bench.go()
    assert "A split needs at least 2 units" in bench.model.prompts("planner")[2]
    assert (run.status, [unit.id for unit in run.plan.units]) == ("done", ["U1.1", "U1.2"])
    assert [ledger.gate for ledger in run.ledgers] == ["plan", "plan", "handoff", "handoff"]


def test_the_users_own_plan_is_the_first_version_and_is_not_shown_after_its_rollback(calc):
    bench = calc(
        user_plan="1. MY OWN WAY",
        planner=[PLAN, OTHER_PLAN],
        critic=[ledger({**LOCATED, "level": "plan"})],
        verifier=[verdict("no")],
    )
    assert bench.go().status == "done"
    assert ["MY OWN WAY" in prompt for prompt in bench.model.prompts("planner")] == [True, False]


def test_a_suspicion_on_high_risk_work_gets_one_round_of_evidence_gathering(calc):
    hunch = accused("Something is off.", path="calc.py", quote="not in the file")
    bench = calc(
        task={"sensitive": ["calc.py"]},
        planner=[PLAN, OTHER_PLAN],
        critic=[
            ledger(hunch),
            {"answer": [{**LOCATED, "id": "F1"}]},
            ledger(hunch),
            {"answer": [{**hunch, "id": "F8"}]},
        ],
        verifier=[verdict("no")],
    )
    run = bench.go()
    assert bench.decisions()[:4] == ["needs_evidence", "patch_plan", "needs_evidence", "pass"]
    assert run.ledgers[0].risk == ("calc.py is under `sensitive`",)
    assert (run.status, [finding.regrades for finding in run.watchlist]) == ("done", ["F8"])


def test_on_high_risk_work_the_critic_considers_every_class_and_needs_no_filler(calc):
    bench = calc(task={"risk": "high"}, critic=[{"answer": [cleared(path="calc.py", quote="def half(n):")]}])
    assert (bench.go().status, len(bench.run.ledgers[0].findings)) == ("done", 1)
    assert "Consider each class of defect." in bench.model.prompts("critic")[0]


def test_another_defect_of_the_same_class_is_no_reason_to_roll_back(calc):
    first = accused("Negatives are untested.", "test_gap", case="double(-1)")
    second = accused("Floats are untested.", "test_gap", case="double(0.5)")
    bench = calc(
        planner=[PLAN, OTHER_PLAN, THIRD_PLAN],
        critic=[ledger(first), ledger(second)],
        verifier=[verdict("no")] * 2,
    )
    assert [plan.origin for plan in bench.go().plans] == ["draft", "revision", "revision"]


def test_a_verifier_that_cannot_be_understood_is_unsure(calc):
    run = calc(critic=[ledger(LOCATED)], verifier=lambda _: "Quite so.").go()
    assert (run.status, run.findings[0].status) == ("done", Status.SUSPICION)
