import ast
from string import Formatter

from engine.causes import Cause
from engine.view import RunView
from tests.support.cli import ROOT


def facts_of(call, module):
    """Its keywords, and the keys of each dict that it spreads."""
    for keyword in call.keywords:
        if keyword.arg:
            yield keyword.arg
            continue
        start = f"{keyword.value.id} = {{"
        assignments = (node for node in ast.walk(module) if isinstance(node, ast.Assign))
        [spread] = (node.value for node in assignments if ast.unparse(node).startswith(start))
        yield from (key.value for key in spread.keys)


def test_each_halt_gives_the_facts_that_its_wording_needs():
    halts = [
        (call, module)
        for package in ("engine", "states", "workers")
        for file in (ROOT / package).rglob("*.py")
        if "Cause." in (text := file.read_text())
        for module in [ast.parse(text)]
        for call in ast.walk(module)
        if isinstance(call, ast.Call) and ast.unparse(call).startswith(("Halt(Cause.", "NoAnswer(Cause."))
    ]
    assert len(halts) > 20
    for call, module in halts:
        needed = {name for _, name, _, _ in Formatter().parse(Cause[call.args[0].attr].value) if name}
        assert set(facts_of(call, module)) - {"afresh"} == needed, ast.unparse(call)


def test_a_blocked_run_names_its_cause(calc):
    view = RunView.of(calc(task={"budget": {"tokens": 1}}).go())
    assert (view.cause, view.reason[:26]) == ("limit", "budget.tokens (1) is spent")
