import re

import pytest

from engine.causes import Cause
from engine.core import events
from engine.core.chat import Price, Reply, Usage
from engine.errors import Halt, Interrupted
from engine.llm.context import estimate_tokens
from tests.support.calc import FIX, PLAN, VERIFY
from tests.support.replies import act, look, shell


@pytest.mark.parametrize("command", ["no-such-runner", "python -S -m no_such_module", "python -S absent.py"])
def test_a_check_that_cannot_run_blocks_before_any_model_call(calc, command):
    bench = calc(task={"verify": [command]})
    run = bench.go()
    assert (run.status, bench.model.requests) == ("blocked", [])
    assert f"`{command}` cannot run, even before the change" in run.reason


@pytest.mark.parametrize("command", ["python -S tool.py", "python -S -m tool"])
def test_a_check_may_run_a_program_that_the_task_is_to_write(calc, command):
    bench = calc(task={"verify": [command], "write_scope": ["tool.py"]})
    assert bench.go(until=lambda run: run.baseline).status == "running"


def test_the_planner_is_shown_what_fails_on_the_base(calc):
    bench = calc()
    bench.go(until=lambda run: run.plans)
    assert f"$ {VERIFY}\nexit 1" in bench.model.prompts("planner")[0]


def test_the_token_budget_is_checked_before_a_call_and_a_resume_always_makes_progress(calc):
    bench = calc(task={"budget": {"tokens": 10}})
    run = bench.go()
    assert (run.status, bench.model.requests) == ("blocked", [])
    assert run.reason.startswith("budget.tokens (10) is spent")
    assert [bench.resume().total_usage.calls for _ in range(4)] == [1, 2, 3, 4]
    assert bench.run.status == "done"


def test_the_time_budget_blocks_the_run(calc):
    run = calc(task={"verify": ["sleep 0.1; false"], "budget": {"minutes": 0.001}}).go()
    assert (run.status, run.reason) == ("blocked", "budget.minutes (0.001) is spent.")


def test_an_unknown_price_is_never_counted_as_zero(calc):
    assert "the price of fake is not known" in calc(task={"budget": {"usd": 5}}).go().reason


def test_the_money_budget_blocks_the_run(calc):
    costly = Reply(text='{"look": [{"tool": "list"}]}', model="fake", usage=Usage(calls=1, usd=5))
    bench = calc(task={"budget": {"usd": 5}}, planner=[costly], price=Price(input=1, output=1))
    assert bench.go().reason.startswith("budget.usd (5) is spent")


def test_a_role_that_only_looks_is_made_to_answer(calc):
    bench = calc(
        task={"budget": {"looks": 2}}, planner=[look("calc.py"), look("", "search", regex="shout"), PLAN]
    )
    assert bench.go().status == "done"
    last = [request for request in bench.model.requests if request.role == "planner"][-1]
    assert "words.py:1" in last.messages[-1].text and "look" not in last.json_schema["properties"]


def test_no_prompt_exceeds_a_small_context_in_a_large_repository(calc):
    files = {f"pkg{n % 20}/module_{n}.py": f"VALUE = {n}\n" * 400 for n in range(200)}
    reads = [look(path) for path in list(files)[:6]]
    noisy = [act(shell("seq 100000"))] * 6
    bench = calc(files=files, planner=[*reads, PLAN], executor=[*noisy, FIX], context_tokens=4096)
    assert bench.go().status == "done"
    sizes = [sum(estimate_tokens(m.text) for m in request.messages) for request in bench.model.requests]
    assert max(sizes) <= 4096 - 1000


@pytest.mark.parametrize("stop", [Interrupted(), Halt(Cause.PROVIDER_BUSY, what="The provider is down")])
def test_a_step_that_is_taken_up_again_repeats_no_reply_and_no_command(calc, stop):
    bench = calc(executor=[act(shell("date +%N")), stop, FIX])
    if isinstance(stop, Halt):
        assert bench.go().reason.startswith("The provider is down.")
        run = bench.resume()
    else:
        with pytest.raises(Interrupted):
            bench.go()
        run = bench.go()
    _, interrupted, repeated = bench.model.prompts("executor")
    assert (run.status, run.usage["executor"].calls, repeated) == ("done", 2, interrupted)
    assert [event.purpose for event in bench.events(events.CommandsRan)].count("executor") == 1


def test_a_granted_variable_reaches_commands_but_neither_the_log_nor_the_model(calc, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://user:hunter2@localhost/test")
    bench = calc(
        task={"access": {"env": ["DATABASE_URL"]}}, executor=[act(shell("echo at $DATABASE_URL.")), FIX]
    )
    bench.go()
    assert "```\nat $DATABASE_URL.\n```" in bench.model.prompts("executor")[1]
    assert "hunter2" not in repr(bench.events())


def test_a_long_read_is_cut_at_its_end_and_gets_the_room_that_short_ones_leave(calc):
    looks = [{"tool": "read", "path": path} for path in ("long.txt", "calc.py", "words.py")]
    bench = calc(
        files={"long.txt": "some words\n" * 400}, planner=[{"look": looks}, PLAN], context_tokens=6000
    )
    bench.go(until=lambda run: run.plans)
    seen = bench.model.requests[1].messages[-1].text
    shown = [int(number) for number in re.findall(r"(\d+)\| some words", seen)]
    assert 120 < len(shown) < 400 and shown == list(range(1, len(shown) + 1))
    assert "def half" in seen and "def shout" in seen
