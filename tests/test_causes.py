import ast
from string import Formatter

from engine.causes import Cause
from engine.view import RunView
from tests.support.cli import ROOT


def test_each_halt_gives_the_facts_that_its_wording_needs():
    halts = [
        call
        for package in ("engine", "states", "workers")
        for file in (ROOT / package).rglob("*.py")
        if "Cause." in (text := file.read_text())
        for call in ast.walk(ast.parse(text))
        if isinstance(call, ast.Call) and ast.unparse(call).startswith(("Halt(Cause.", "NoAnswer(Cause."))
    ]
    assert len(halts) > 20
    for call in halts:
        needed = {name for _, name, _, _ in Formatter().parse(Cause[call.args[0].attr].value) if name}
        assert {keyword.arg for keyword in call.keywords} - {"afresh"} == needed, ast.unparse(call)


def test_a_blocked_run_names_its_cause(calc):
    view = RunView.of(calc(task={"budget": {"tokens": 1}}).go())
    assert (view.cause, view.reason[:26]) == ("limit", "budget.tokens (1) is spent")
