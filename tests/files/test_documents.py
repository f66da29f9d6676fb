import json
from contextlib import suppress
from typing import Any, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.core.frozen import Frozen
from engine.core.task import Task
from engine.errors import InputError
from engine.files.documents import Document
from engine.files.task import PROSE


def read(text):
    return Document(text if text.startswith(("goal", "{")) else f"goal: g\n{text}", "t", PROSE).read(Task)


@pytest.mark.parametrize(
    "typed",
    [
        *["no", "On", "1.10", "010", "0x1F", "1e3", "12:30", "2025-01-31", "null", "~", "=", "C# stays"],
        *["Refunds: never twice", 'Returns: "ok"', "Default: [1, 2]", "Ends with:", "Note: it's 1.10"],
    ],
)
def test_a_requirement_is_the_text_as_typed(typed):
    assert read(f"requirements:\n  - {typed}\n  - next\n").requirements == (typed, "next")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("verify: true", {"verify": ["true"]}),
        ('verify:\n  - grep -q "a: b" out', {"verify": ['grep -q "a: b" out']}),
        ("verify: make test # the fast ones", {"verify": ["make test"]}),
        ("verify: make\n  test", {"verify": ["make test"]}),
        ("verify: >\n  make\n  test\n", {"verify": ["make test"]}),
        ("goal: Fix it   # required", {"goal": "Fix it"}),
        ("goal: Fix it. # required", {"goal": "Fix it."}),
        ("goal: 'Fix #12: now'", {"goal": "Fix #12: now"}),
        ("goal: !!str 12", {"goal": "12"}),
        ("requirements:\n- Limit: at most\n    ten", {"requirements": ["Limit: at most ten"]}),
        ("requirements: # none yet\nplan: ~\nbudget:\nrisk: HIGH", {"risk": "high"}),
        (
            "budget: {tokens: 1_000, turns: 010, looks: 2.0}",
            {"budget": {"tokens": 1000, "turns": 10, "looks": 2}},
        ),
        ("budget:\n  tokens: 250,000\n  usd: '.5'", {"budget": {"tokens": 250000, "usd": 0.5}}),
        ("budget: {tokens: 2e5}", {"budget": {"tokens": 200000}}),
        ("access: {network: Yes, env: HOME}", {"access": {"network": True, "env": ["HOME"]}}),
        ("access: {network: on}", {"access": {"network": True}}),
        ("access:\n  network: OFF # for now", {"access": {"network": False}}),
        ("setup: &a [x]\nverify: *a", {"setup": ["x"], "verify": ["x"]}),
        ("budget: {<<: {turns: 1, looks: 1}, turns: 2}", {"budget": {"turns": 2, "looks": 1}}),
        ("risk: low\n---\n", {"risk": "low"}),
        ('{\n\t"$schema": "s",\n\t"goal":"\\ud83d\\ude00 a\\/b"\n}', {"goal": "😀 a/b"}),
    ],
)
def test_a_value_is_read_as_it_was_meant(text, expected):
    assert read(text) == Task.model_validate({"goal": "g"} | expected)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("verfy: x", 2, "unknown key 'verfy'. Did you mean 'verify'?"),
        ("Write-Scope: x", 2, "Did you mean 'write_scope'?"),
        ("budget:\n  token: 5", 3, "budget: unknown key 'token'. Did you mean 'tokens'?"),
        ("budget:\ntokens: 5", 3, "It belongs under 'budget'"),
        ("verify: a\nverify: b", 3, "'verify' is given twice, first on line 2"),
        ("goal: Fix bug #12", 1, "cut short at the #"),
        ("goal: #12 is wrong", 1, "cut short at the #"),
        ("goal: Fix the bug in\n  #12 too\nrisk: low", 1, "cut short at the #"),
        ("requirements:\n  - Count the # of rows", 3, "cut short at the #"),
        ("requirements:\n  - See: bug #12", 3, "cut short at the #"),
        ("requirements:\n  - a\n  - #12 is fixed\n  - b", 4, "item 2: is empty"),
        ("requirements:\n  - a\n    - b", 3, "runs on into a list item"),
        ("requirements:\n  - Handles:\n    - a", 3, "must be text"),
        ('verify: grep "a # b" f', 2, "cut short at the #"),
        ("verify: ! grep TODO f", 2, "a leading !"),
        ("verify: !!python/name:os.getcwd", 2, "a leading !"),
        ("verify:\n  ruff check\n  pytest", 3, "join these lines"),
        ("verify:\n  - run: pytest", 3, "must be text"),
        ('verify: "grep \\bword f"', 2, "control character"),
        ('verify: "grep \\d f"', 2, "Use single quotes"),
        ('verify: "$PY" -m pytest', 2, "single quotes"),
        ("verify: “make test”", 2, "curly quote"),
        ("verify: make\u00a0test", 2, "no-break"),
        ("verify: 'make test\nrisk: low", 2, "never closed"),
        ("write_scope: *.py", 2, "a leading *"),
        ("write_scope: [src/**\nrisk: low", 2, "brackets"),
        ("goal: Fix: the bug", 1, "single quotes"),
        ("goal: `f` is slow", 1, "single quotes"),
        ("goal: [WIP]", 1, "not a list"),
        ("goal：修复\nverify: x", 1, "full-width colon"),
        ("goal:fix\nverify: x", 1, "needs a space"),
        ("goal = fix", 1, "not by ="),
        ("budget:\n\ttokens: 5", 3, "tab"),
        ("budget:\n\u00a0\u00a0tokens: 5", 3, "no-break"),
        ("budget: 5", 2, "must be `key: value` lines"),
        ("budget:\n  - tokens: 5", 3, "without dashes"),
        ("budget: {tokens: 400,000}", 2, "write numbers without one"),
        ("budget: {tokens: 400.000}", 2, "whole number"),
        ("budget: {minutes: 1:30}", 2, "plain number"),
        ("budget: {minutes: .inf}", 2, "plain number"),
        ("budget:\n  turns: 3\n  minutes: 0", 4, "budget.minutes: must be greater than 0"),
        ("access: {network: maybe}", 2, "true or false"),
        ("risk: hihg", 2, "Did you mean 'high'?"),
        ("---\ngoal: h", 3, "second document"),
        ("verify: a\x1b", 2, "U+001B"),
        ("goal:\nverify: x", 1, "goal: is required"),
    ],
)
def test_what_yaml_would_lose_or_misread_is_refused_with_line_and_cause(text, line, cause):
    with pytest.raises(InputError) as caught:
        read(text)
    assert str(caught.value).startswith(f"t:{line}: ") and cause in str(caught.value)


def test_several_problems_are_reported_together():
    with pytest.raises(InputError) as caught:
        read("verfy: x\nrisk: hihg")
    assert [line[:4] for line in str(caught.value).split("\n")] == ["t:2:", "t:3:"]


def multiplying(first, levels):
    rows = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(levels))
    return "\n".join([f"a0: &a0 {first}", *rows])


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("verify: " + "[" * 500, "20 levels"),
        ("verify:\n" + "- " * 50_000, "20 levels"),
        (multiplying("x", 15), "10,000 values"),
        (multiplying("x" * 5000, 3), "1 MiB"),
        ("verify: &a [*a]", "alias"),
        ("#" * 300_000, "256 KiB"),
    ],
    ids=["brackets", "dashes", "aliases", "aliased text", "cycle", "size"],
)
def test_a_document_over_a_limit_is_refused(text, limit):
    with pytest.raises(InputError, match=limit):
        read(text)


PIECES = [
    *"[]{}:,-#&*!|>'\"%?\\\t\n ",
    "\n  ",
    ": ",
    "- ",
    "a",
    "1",
    "<<",
    "verify",
    "budget",
    "requirements",
]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_typing_gives_a_task_or_a_message(text):
    for start in ("", "verify: ", "requirements:\n- ", "budget:\n  "):
        with suppress(InputError):
            assert read(start + text).goal.startswith("g")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1).map(str.strip))
def test_json_is_read_as_json(text):
    assert read(json.dumps({"goal": text, "verify": [text]})) == Task(goal=text, verify=(text,))


def test_other_models_may_have_unions_maps_and_free_values():
    class Command(Frozen):
        kind: Literal["command"]
        line: str

    class Service(Frozen):
        kind: Literal["service"]
        port: int

    class Config(Frozen):
        steps: list[Command | Service]
        names: dict[str, str]
        extra: Any

    text = (
        "steps: [{kind: command, line: 1}, {kind: service, port: 1}]\nnames: {no: no}\nextra: [1, 1.10, true]"
    )
    assert Document(text, "c").read(Config).model_dump() == {
        "steps": [{"kind": "command", "line": "1"}, {"kind": "service", "port": 1}],
        "names": {"no": "no"},
        "extra": [1, "1.10", True],
    }
