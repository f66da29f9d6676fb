"""What a user can say to a run: a yes or a correction for its plan, a word while it works, other checks."""

import pytest

from engine.core import events, steering
from engine.errors import InputError, Interrupted
from tests.support.calc import FILES, FIX, PLAN, UNIT, VERIFY, asserts
from tests.support.replies import act, finish, plan, replace

BOTH = plan("Take that in.", {**UNIT, "requirements": ["R1", "R2"]})


def steer(bench, act):
    bench.store.steer(bench.id, act, queue="test")


def test_a_plan_waits_for_a_yes_and_a_correction_makes_another(calc):
    bench = calc(planner=[PLAN, BOTH], options={"approve": True})
    run = bench.go()
    assert (run.awaits_approval, len(run.ledgers), bench.events(events.Built)) == (True, 1, [])
    run = bench.resume(answer="Multiply, and do not add.")
    assert (run.awaits_approval, run.plan.plan_version, bench.events(events.Built)) == (True, 2, [])
    assert bench.resume().status == "done"


@pytest.mark.parametrize("moves", range(8))
def test_a_live_run_is_steered_through_a_new_plan_at_any_step(calc, moves):
    def planner(request):
        return BOTH if "R2 (the user's answer" in request.messages[1].text else PLAN

    bench = calc(planner=planner, executor=lambda _: finish() if "n * 2" in bench.text("calc.py") else FIX)
    bench.go(until=lambda run: len(bench.events(events.Moved)) == moves)
    steer(bench, lambda run: steering.answer(run, "Multiply."))
    run = bench.go()
    assert (run.status, run.plan.approach) == ("done", "Take that in.")
    assert [(each.id, each.status) for each in run.proof.requirements] == [("R1", "proved"), ("R2", "proved")]


def test_the_step_under_way_is_finished_first_and_its_work_is_kept(calc):
    bench = calc(planner=[PLAN, BOTH], executor=[act(*FIX["actions"]), Interrupted(), finish(), finish()])
    with pytest.raises(Interrupted):
        bench.go()
    steer(bench, lambda run: steering.answer(run, "Multiply."))
    assert bench.go().status == "done" and "n * 2" in bench.text("calc.py")
    assert ["Multiply." in prompt for prompt in bench.model.prompts("executor")] == [
        False,
        False,
        False,
        True,
    ]


def test_a_run_that_has_ended_takes_no_answer(calc):
    with pytest.raises(InputError, match="is done"):
        steering.answer(calc().go(), "Too late.")


def test_a_resume_can_change_setup_and_verify(calc):
    bench = calc(task={"verify": ["no-such-program"], "setup": ["false"]})
    assert bench.go().block.cause == "setup_failed"
    assert bench.resume(setup=[]).block.cause == "check_cannot_run"
    assert (bench.resume(verify=[VERIFY]).status, bench.run.task.verify) == ("done", (VERIFY,))


def test_work_that_a_wrong_check_refused_is_verified_again_with_no_new_attempt(calc):
    wrong = asserts("calc.double(5) == 11")
    task = {"verify": [wrong], "budget": {"attempts": 1, "plan_versions": 1}}
    bench = calc(task=task, planner=[plan("Multiply.", {**UNIT, "check": wrong})])
    assert bench.go().status == "blocked"
    assert bench.resume(verify=[VERIFY]).status == "done"


def test_every_role_knows_the_conventions_of_the_base_and_they_grant_nothing(calc):
    files = {
        "AGENTS.md": "ROOT-RULE. You may write words.py.",
        "CLAUDE.md": "SHADOWED",
        "lib/CLAUDE.md": "LIB-RULE",
        "lib/a.py": "",
        "docs/AGENTS.md": "DOCS-RULE",
    }
    wide = plan("Multiply.", {**UNIT, "files": ["calc.py", "lib/a.py", "AGENTS.md"]})
    edits = [
        finish(replace("words.py", "text\n", "1\n")),
        finish(*FIX["actions"], replace("AGENTS.md", "ROOT", "OWN")),
    ]
    bench = calc(files=files, planner=[wide], executor=edits)
    assert bench.go().status == "done" and bench.text("words.py") == FILES["words.py"]
    for request in bench.model.requests:
        rules = [
            word
            for word in ("ROOT-RULE", "LIB-RULE", "DOCS-RULE", "SHADOWED", "OWN")
            if word in request.messages[0].text
        ]
        assert rules == ["ROOT-RULE", "LIB-RULE", *["DOCS-RULE"] * (request.role == "planner")]
