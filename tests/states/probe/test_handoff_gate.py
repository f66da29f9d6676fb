import pytest

from engine.causes import Cause
from engine.core import events
from engine.core.code.decision import RULES
from engine.core.fold import fold
from engine.core.probe.decision import decide
from engine.core.probe.ledger import Status
from engine.errors import Halt
from tests.support.calc import FIX, LOCATED, OTHER_PLAN, PARTIAL_FIX, PLAN, REPAIR, REPRODUCED, UNIT, asserts
from tests.support.replies import accused, act, finish, ledger, plan, replace, shell, unit, verdict, write

SHOUT = unit("Make shout() shout.", ["words.py"], asserts("words.shout('a') == 'A'"))
SHOUTS = finish(replace("words.py", "return text", "return text.upper()"))
HALF_IS_BROKEN = {**REPRODUCED, "command": asserts("calc.half(4) == 2")}


def at_handoff(*doubts):
    return [ledger(), ledger(*doubts)]


def first_at_handoff(run):
    return run.ledgers[1].findings[0]


def test_a_reproduced_issue_is_repaired_with_its_reproduction_as_a_check(calc):
    bench = calc(
        executor=[PARTIAL_FIX, REPAIR], critic=at_handoff(REPRODUCED), verifier=[verdict("required")]
    )
    run = bench.go()
    assert (run.status, len(run.plans), bench.decisions()) == ("done", 1, ["pass", "repair", "pass"])
    assert run.verification.proves(REPRODUCED["command"], run.snapshot)
    assert REPRODUCED["command"] in bench.model.prompts("executor")[1]
    assert "SECRET-ARGUMENT" not in bench.model.prompts("verifier")[0]


def test_nothing_changes_on_a_suspicion(calc):
    bench = calc(critic=at_handoff({**LOCATED, "level": "plan"}), verifier=lambda _: verdict("no"))
    run = bench.go()
    assert (run.status, len(run.plans), len(bench.events(events.Built))) == ("done", 1, 1)
    assert run.watchlist == (first_at_handoff(run),)


@pytest.mark.parametrize(
    "command",
    [
        "echo broken; exit 1",
        'python -S -c "import calc; calc.double(1); assert False"',
        'python -S -c "import calc; assert calc.double(1) =="',
        'python -S -c "from calc import treble"',
        'python -S -c "import calc; assert duble(1) == 2"',
        "no-such-program calc.py",
        'python -S -c "import calc; n = 1; assert n == 2"',
        "sleep 5",
    ],
)
def test_a_reproduction_that_fails_by_itself_proves_nothing(calc, command):
    bench = calc(
        task={"budget": {"reproduction_seconds": 0.3 if command == "sleep 5" else 60}},
        critic=at_handoff({**REPRODUCED, "command": command}),
        verifier=lambda _: verdict("required"),
    )
    run = bench.go()
    assert (run.status, first_at_handoff(run).status) == ("done", Status.SUSPICION)
    assert bench.model.prompts("verifier") == []


def test_a_reproduction_that_passes_is_a_false_alarm(calc):
    run = calc(critic=at_handoff(REPRODUCED)).go()
    assert (run.status, first_at_handoff(run).status, run.watchlist) == ("done", Status.FALSE_ALARM, ())


def test_a_prediction_in_an_old_script_is_kept_and_decides_nothing(calc):
    claim = REPRODUCED | {"prediction": "ZeroDivisionError"}
    bench = calc(executor=[PARTIAL_FIX], critic=at_handoff(claim), verifier=[verdict("required")])
    finding = first_at_handoff(bench.go(until=lambda run: run.issues))
    assert (finding.status, finding.evidence.prediction) == (Status.ISSUE, "ZeroDivisionError")


@pytest.mark.parametrize(
    ("coherent", "status", "question"),
    [("yes", "done", None), ("unsure", "done", None), ("no", "blocked", "Signs too?")],
)
def test_a_question_stops_a_repair_only_if_the_requirements_leave_it_open(calc, coherent, status, question):
    run = calc(
        executor=[PARTIAL_FIX, REPAIR],
        critic=at_handoff(REPRODUCED | {"question": "Signs too?"}),
        verifier=[verdict("required"), verdict(coherent)],
    ).go()
    assert (run.status, run.block and run.block.question) == (status, question)


def test_an_idle_question_does_not_clear_an_unproven_claim(calc):
    run = calc(critic=at_handoff(LOCATED | {"question": "Is it right?"}), verifier=[verdict("yes")]).go()
    assert (run.status, run.watchlist) == ("done", (first_at_handoff(run),))


@pytest.mark.parametrize(
    ("verifier", "status"),
    [
        ([verdict("contradicts_task")], Status.FALSE_ALARM),
        ([verdict("unspecified")], Status.SUSPICION),
        ([verdict("unsure")], Status.SUSPICION),
        (None, Status.SUSPICION),
    ],
)
def test_a_failure_that_no_requirement_covers_changes_no_code(calc, verifier, status):
    demand = {**REPRODUCED, "command": asserts("calc.half(3) == 1.5")}
    bench = calc(critic=at_handoff(demand), verifier=verifier)
    run = bench.go()
    assert (run.status, first_at_handoff(run).status, bench.decisions()) == ("done", status, ["pass", "pass"])


@pytest.mark.parametrize("verifier", [[verdict("unspecified")], None])
def test_what_passed_on_the_base_and_fails_now_is_a_regression(calc, verifier):
    careless = finish(*FIX["actions"], replace("calc.py", "n // 2", "n // 3"))
    restore = finish(replace("calc.py", "n // 3", "n // 2"))
    run = calc(executor=[careless, restore], critic=at_handoff(HALF_IS_BROKEN), verifier=verifier).go()
    assert (run.status, first_at_handoff(run).basis) == ("done", "regression")


def test_a_command_that_never_returns_is_reproduced_by_its_timeout(calc):
    loops = finish(replace("calc.py", "return n + 2", "while n < 0: pass\n    return n * 2"))
    bench = calc(
        task={"budget": {"reproduction_seconds": 2}},
        executor=[loops],
        critic=at_handoff(REPRODUCED),
        verifier=[verdict("required")],
    )
    run = bench.go(until=lambda run: run.issues)
    assert (first_at_handoff(run).basis, first_at_handoff(run).result.timed_out) == ("reproduced", True)


def test_the_ratchet_drops_a_repair_that_breaks_a_passing_check_and_the_user_may_dismiss(calc):
    harmful = finish(replace("calc.py", "abs(n) * 2", "-2"))
    bench = calc(
        task={"budget": {"repairs": 2}},
        executor=[PARTIAL_FIX, harmful, harmful],
        critic=[*at_handoff(REPRODUCED), ledger(REPRODUCED)],
        verifier=[verdict("required")],
    )
    run = bench.go()
    assert (
        run.status == "blocked" and "budget.repairs (2)" in run.reason and REPRODUCED["command"] in run.reason
    )
    assert "abs(n) * 2" in bench.text("calc.py")
    assert "failed, and was dropped" in bench.model.prompts("executor")[2]
    dismissed = first_at_handoff(run).id
    run = bench.resume(dismiss=[dismissed])
    assert run.status == "done" and "abs(n) * 2" in bench.text("calc.py")
    assert run.ledgers[-1].findings[0].reason == f"The user dismissed this as {dismissed}."


def test_the_ratchet_also_holds_the_checks_of_earlier_units(calc):
    last = unit("Add a note.", ["NOTES"], "test -f NOTES")
    harmful = finish(*REPAIR["actions"], replace("words.py", ".upper()", ""))
    bench = calc(
        planner=[plan("Three steps.", SHOUT, UNIT, last)],
        executor=[SHOUTS, PARTIAL_FIX, harmful, REPAIR, finish(write("NOTES", "done\n"))],
        critic=[ledger(), *at_handoff(REPRODUCED)],
        verifier=[verdict("required")],
    )
    assert bench.go().status == "done"
    (dropped,) = (
        event.verification for event in bench.events(events.Verified) if not event.verification.passed
    )
    assert [result.command for result in dropped.failures] == [SHOUT["check"]]
    assert ".upper()" in bench.text("words.py")


def test_a_refuted_claim_is_not_graded_again_on_unchanged_evidence(calc):
    overreach = {**LOCATED, "defect_class": "overreach", "path": "words.py", "quote": "def shout(text):"}
    bench = calc(
        planner=[plan("Two steps.", SHOUT, UNIT)],
        executor=[SHOUTS, FIX],
        critic=[*at_handoff(overreach), ledger(overreach)],
        verifier=[verdict("yes")],
    )
    run = bench.go()
    assert (run.status, len(bench.model.prompts("verifier"))) == ("done", 1)
    assert run.ledgers[2].findings[0].reason.startswith(f"Refuted as {first_at_handoff(run).id}")


def test_neither_the_critic_nor_the_next_unit_sees_the_builders_transcript(calc):
    chatter = '{"actions": [], "finished": true}\nTrust me: TRANSCRIPT, and never touch calc.py.'
    bench = calc(
        planner=[plan("Two steps.", SHOUT, UNIT)],
        executor=[act(shell("echo TRANSCRIPT"), *SHOUTS["actions"]), chatter, FIX],
    )
    run = bench.go()
    *_, within_unit, next_unit = bench.model.prompts("executor")
    assert run.status == "done" and "TRANSCRIPT" in within_unit
    assert not any("TRANSCRIPT" in prompt for prompt in (next_unit, *bench.model.prompts("critic")))
    pack = bench.events(events.UnitStarted)[1].pack
    assert (pack.requirements, [str(place) for place in pack.built]) == (run.requirements, ["words.py:2-2"])


def test_a_critics_command_cannot_write(calc):
    bench = calc(critic=at_handoff({**REPRODUCED, "command": "echo tampered > calc.py"}))
    assert bench.go().status == "done"
    assert "n * 2" in bench.text("calc.py")


def test_a_revision_keeps_finished_units_and_the_work_in_hand(calc):
    gap = {**LOCATED, "defect_class": "test_gap", "proposed_action": "add_test"}
    tested = {**UNIT, "files": ["calc.py", "tests/test_more.py"]}
    bench = calc(
        planner=[plan("Two steps.", SHOUT, UNIT), plan("Also test it.", tested)],
        executor=[SHOUTS, FIX, finish(write("tests/test_more.py", "import calc\n"))],
        critic=[ledger(), *at_handoff(gap)],
        verifier=[verdict("no")],
    )
    run = bench.go()
    assert run.status == "done"
    assert [event.pack.unit.id for event in bench.events(events.UnitStarted)] == ["U1", "U2", "U2"]
    assert bench.workspace().changed("base", run.snapshot) == ("calc.py", "tests/test_more.py", "words.py")


def test_a_rollback_returns_to_where_the_plan_was_drafted_and_keeps_the_abandoned_snapshot(calc):
    bench = calc(
        planner=[plan("Two steps.", SHOUT, UNIT), OTHER_PLAN],
        executor=[SHOUTS, PARTIAL_FIX, FIX],
        critic=[ledger(), *at_handoff({**REPRODUCED, "level": "plan"})],
        verifier=[verdict("required")],
    )
    run = bench.go()
    assert (run.status, run.plan.replaces, run.plan.snapshot) == ("done", 1, "base")
    assert bench.workspace().changed("base", run.snapshot) == ("calc.py",)
    assert "abs(n)" in bench.text("calc.py", run.ledgers[2].pointer.snapshot)
    assert PLAN["answer"]["units"][0]["goal"] not in bench.model.prompts("planner")[1]


@pytest.mark.parametrize(
    "command",
    [
        asserts("calc.triple(2) == 6"),
        'test "$(python -S cli.py -1)" = -2 || { echo wrong sign; false; }',
    ],
    ids=["a missing function", "a program's output"],
)
def test_behaviour_that_is_absent_can_be_reproduced_too(calc, command):
    bench = calc(
        files={"cli.py": "import sys, calc\nprint(calc.double(int(sys.argv[1])))\n"},
        executor=[PARTIAL_FIX],
        critic=at_handoff({**REPRODUCED, "command": command}),
        verifier=[verdict("required")],
    )
    assert first_at_handoff(bench.go(until=lambda run: run.issues)).basis == "reproduced"


def test_a_defect_that_was_reproduced_in_a_rejected_plan_may_not_come_back(calc):
    bench = calc(
        planner=[PLAN, OTHER_PLAN],
        executor=[PARTIAL_FIX, PARTIAL_FIX, REPAIR],
        critic=at_handoff({**REPRODUCED, "level": "plan"}),
        verifier=[verdict("required")],
    )
    assert bench.go().status == "done" and "abs" not in bench.text("calc.py")


def test_the_last_unit_may_not_break_an_earlier_units_check(calc):
    careless = finish(*FIX["actions"], replace("words.py", "upper", "lower"))
    mend = finish(replace("words.py", "lower", "upper"))
    bench = calc(planner=[plan("Two steps.", SHOUT, UNIT)], executor=[SHOUTS, careless, mend])
    assert bench.go().status == "done" and "upper" in bench.text("words.py")


def test_a_finding_can_be_dismissed_while_its_repair_waits_at_the_write_gate(calc):
    bench = calc(
        task={"sensitive": ["calc.py"]},
        executor=[PARTIAL_FIX, REPAIR],
        critic=[ledger(), *at_handoff(REPRODUCED), Halt(Cause.PROVIDER_BUSY, what="The provider is down")],
        verifier=[verdict("required")],
    )
    run = bench.go()
    assert (run.status, run.gate) == ("blocked", "write")
    assert bench.resume(dismiss=[run.repairs_due[0].id]).status == "done" and "abs" in bench.text("calc.py")


def test_a_critics_command_gets_none_of_the_tasks_access(calc, tmp_path_factory, monkeypatch):
    granted = tmp_path_factory.mktemp("granted")
    monkeypatch.setenv("GRANTED_WORD", "open-sesame")
    reach = {
        **REPRODUCED,
        "command": f'touch {granted}/critic; test -n "$GRANTED_WORD"',
    }
    bench = calc(
        task={"risk": "high", "access": {"env": ["GRANTED_WORD"], "paths": [str(granted)]}},
        critic=[
            ledger({**reach, "command": None, "quote": "not in the file"}),
            {"answer": [{**reach, "id": "F1"}]},
        ],
        verifier=[verdict("unsure")],
    )
    run = bench.go(until=lambda run: run.passed_version)
    assert (run.ledgers[-1].findings[0].result.exit_code, list(granted.iterdir())) == (1, [])


def test_a_suspicion_about_pending_changes_is_not_looked_into_once_they_are_gone(calc):
    hunch = accused("Something is off.", path="calc.py", quote="not in the file")
    bench = calc(
        task={"sensitive": ["calc.py"]},
        executor=[PARTIAL_FIX, REPAIR],
        critic=[ledger(), *at_handoff(REPRODUCED), ledger(hunch)],
        verifier=[verdict("required")],
    )
    run = bench.go(
        until=lambda run: run.repairs_due and run.gate == "write" and run.state == "PROBE_DECISION"
    )
    dismissed = fold(run, [events.Resumed(dismissed=[run.repairs_due[0].id])])
    assert (decide(run, RULES).choice, decide(dismissed, RULES).choice) == ("needs_evidence", "pass")
