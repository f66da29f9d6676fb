"""The two channels of the review, in English and in Chinese."""

from types import SimpleNamespace

import pytest

from engine.core.advance import Outcome, advance
from engine.core.research.events import Remembered, ReportDrafted
from engine.core.research.findings import ResearchReport
from engine.errors import IllegalMove, Interrupted
from engine.research.memory import Memory
from engine.research.report import report_text
from engine.store.log import LeasedLog
from engine.view import RunView
from tests.support.replies import ledger
from tests.support.research import PASS, found, report, rework, rulings, verifier, weighed

ENGLISH = SimpleNamespace(
    goal="What is Lantern built on?",
    old="The Lantern protocol is built on gRPC.",
    new="The Lantern protocol is built on JSON-RPC.",
    second="The last release dropped the earlier transport.",
    backing="The standard requires gRPC for every message.",
    other="The Lantern protocol has a mascot.",
    question="Did the transport change?",
    superseded="## Correction notes\n\n### C1: superseded",
    upheld="### C1: upheld",
    open_points="## Open points",
)
CHINESE = SimpleNamespace(
    goal="灯笼协议基于什么构建？",
    old="灯笼协议基于远程调用框架gRPC构建。",
    new="灯笼协议基于消息格式JSON-RPC构建。",
    second="最新版本已经移除了早期的传输方式。",
    backing="正式标准要求所有消息都使用gRPC。",
    other="灯笼协议有一个吉祥物。",
    question="传输方式是否已经改变？",
    superseded="## 更正说明\n\n### C1: 已被取代",
    upheld="### C1: 维持原结论",
    open_points="## 未决问题",
)


@pytest.fixture(params=[ENGLISH, CHINESE], ids=["English", "Chinese"])
def t(request):
    return request.param


def disputed(lab, t, later, *weighings, **more):
    """A run whose first finding contradicts what is in memory."""
    lab.remember(t.old)
    files = {"new.md": t.new, "log.md": t.second, "standard.md": t.backing, "stale.md": t.old}
    executor = [found(("new.md", t.new)), report(f"{t.new} [E1]"), *later]
    judge = verifier(*weighings, conflicts=["JSON-RPC"], question=t.question)
    return lab.study(files, executor, **{"goal": t.goal, "verifier": judge, **more})


def superseding(lab, t):
    later = [found(("log.md", t.second)), report(f"{t.new} [E1]", C1=f"{t.second} [E2]")]
    return disputed(lab, t, later, weighed("superseded", against=["E1", "E2"]))


def test_an_outdated_conclusion_is_superseded_after_research_on_that_question_alone(lab, t):
    study = superseding(lab, t)
    run = study.go()

    assert run.status == "done"
    assert [finding.claim for finding in run.research.findings] == [t.new, t.second]
    _, again = study.asked("Round")
    assert f"# Your question\n{t.question}" in again
    assert len(study.asked("Comparison")) == 1, "a settled pair is not judged again"
    assert t.superseded in report_text(run) and t.old in report_text(run)
    assert RunView.of(run).report == report_text(run)
    old, new = lab.memory.lineage("C1")
    assert (old.status, old.successors, new.claim, new.supersedes) == ("superseded", ("C2",), t.new, ("C1",))


def test_a_conclusion_is_upheld_against_a_false_new_source(lab, t):
    later = [found(("standard.md", t.backing)), report(f"{t.backing} [E2]", C1=f"{t.new} [E1] [E2]")]
    run = disputed(lab, t, later, weighed("upheld", against=["E1"], backing=["E2"])).go()

    assert run.status == "done" and t.upheld in report_text(run)
    assert lab.statuses() == {t.old: "current", t.backing: "current"}
    (change,) = lab.memory.get("C1").changes
    assert (change.kind, change.statement.claim) == ("upheld", t.new)


def stalemate(lab, t, *later, weighings=()):
    later = [found(), report(f"{t.new} [E1]"), *later]
    unresolved = weighed("unresolved", question=f"{t.question}!")
    return disputed(lab, t, later, unresolved, *weighings, task={"budget": {"max_re_research": 1}})


def test_a_conflict_unresolved_at_the_limit_blocks_and_delivers_the_report_with_the_open_point(lab, t):
    study = stalemate(lab, t)
    run = study.go()

    assert run.status == "blocked" and "budget.max_re_research (1)" in run.reason
    points = report_text(run).partition(t.open_points)[2]
    assert t.old in points and f"{t.question}!" in points and "[E1]" in points
    assert lab.statuses() == {t.old: "current"}
    assert not study.asked("Reading"), "facts come first"


def test_an_unrelated_finding_costs_no_re_research(lab, t):
    lab.remember(t.old)
    executor = [found(("a.md", t.other)), report(f"{t.other} [E1]")]
    study = lab.study({"a.md": t.other}, executor, goal=t.goal, verifier=verifier())

    assert study.go().status == "done"
    assert [each.relation for each in study.run.research.judgements] == ["unrelated"]
    assert "re_research" not in study.triggers()
    assert lab.statuses() == {t.old: "current", t.other: "current"}


def test_a_fault_in_the_text_costs_no_research(lab, t):
    executor = [found(("a.md", t.new)), report(f"{t.other} [E1]"), report(f"{t.new} [E1]")]
    task = {"budget": {"max_re_research": 0}}
    study = lab.study({"a.md": t.new}, executor, goal=t.goal, task=task, readings=[rework(t.other), PASS])

    assert study.go().status == "done"
    assert study.triggers()[-4:] == ["report_drafted", "rework", "report_drafted", "pass"]
    assert len(study.asked("Round")) == 1
    assert "It is unclear." in study.asked("Manuscript")[1]
    assert t.other not in report_text(study.run)


def test_re_research_does_not_count_as_a_rewrite(lab):
    t = ENGLISH
    later = [found(), report("Muddled [E1].", C1="See [E1]."), report("Clear [E1].", C1="See [E1].")]
    limits = {"budget": {"max_re_research": 1, "max_rewrites": 1}}
    study = disputed(
        lab, t, later, weighed("superseded", ["E1"]), task=limits, readings=[rework("Muddled"), PASS]
    )
    assert study.go().status == "done"


def test_a_reviewer_who_always_objects_stops_at_the_limit_and_can_be_dismissed(lab):
    new = ENGLISH.new
    executor = [found(("a.md", new)), *(report(f"Draft {letter} [E1].") for letter in "ABC")]
    study = lab.study({"a.md": new}, executor, readings=[rework("Draft")] * 3)
    run = study.go()

    assert run.status == "blocked" and "budget.max_rewrites (2)" in run.reason
    assert "**T3** in the text: It is unclear." in report_text(run) and "not passed" in report_text(run)
    assert lab.statuses() == {}
    assert study.resume(dismiss=["T3"]).status == "done"
    assert lab.statuses() == {new: "current"}


def test_a_fault_that_is_not_in_the_report_changes_nothing(lab):
    executor = [found(("a.md", ENGLISH.new)), report("Sound [E1].")]
    study = lab.study({"a.md": ENGLISH.new}, executor, readings=[rework("Never written"), PASS])
    assert study.go().status == "done" and "rework" not in study.triggers()


def test_the_users_answer_reaches_the_weighing_of_a_blocked_conflict(lab):
    later = (found(), report("JSON-RPC [E1].", C1="You said so [E1]."))
    study = stalemate(lab, ENGLISH, *later, weighings=[weighed("superseded", ["E1"])])
    study.go()
    assert study.resume(answer="Trust new.md.").status == "done"
    assert "Trust new.md." in study.asked("Weighing")[-1]


def test_a_dismissed_conflict_stays_an_open_point_and_neither_side_changes_memory(lab):
    study = stalemate(lab, ENGLISH)
    study.go()
    run = study.resume(dismiss=["C1"])
    assert run.status == "done" and "**C1** unresolved" in report_text(run)
    assert lab.statuses() == {ENGLISH.old: "current"}


@pytest.mark.parametrize(
    ("draft", "complaint"),
    [
        (report("JSON-RPC [E1]."), "lacks the note for C1"),
        (report("JSON-RPC [E1].", C1="It changed."), "must cite the new evidence"),
        (report("It is gRPC [E2].", C1="See [E1]."), "[E2] is not a finding that may be cited"),
    ],
)
def test_a_draft_that_hides_a_correction_goes_back_to_the_writer(lab, draft, complaint):
    later = [found(("standard.md", ENGLISH.backing)), draft, report("JSON-RPC [E1].", C1="See [E1], [E2].")]
    study = disputed(lab, ENGLISH, later, weighed("superseded", ["E1"], backing=["E2"]))
    assert study.go().status == "done"
    assert complaint in study.asked("Manuscript")[-1]
    assert ENGLISH.backing not in lab.statuses()


def test_a_stale_source_that_repeats_a_superseded_conclusion_does_not_revive_it(lab):
    t = ENGLISH
    later = [found(("stale.md", t.old)), report("Once gRPC [E2], now JSON-RPC [E1].", C1="See [E1].")]
    assert disputed(lab, t, later, weighed("superseded", ["E1"])).go().status == "done"
    assert [(each.claim, each.status) for each in lab.memory] == [(t.old, "superseded"), (t.new, "current")]


def test_a_conflict_that_proves_to_be_none_keeps_both_statements(lab):
    later = [found(), report("Both hold [E1].", C1="No contradiction [E1].")]
    assert disputed(lab, ENGLISH, later, weighed("compatible")).go().status == "done"
    assert lab.statuses() == {ENGLISH.old: "current", ENGLISH.new: "current"}


def test_without_a_verifier_the_critic_compares(lab):
    lab.remember(ENGLISH.old)
    critic = [ledger(), {"pairs": [{"pair": 1, "relation": "unrelated"}]}, rulings(True, True), PASS]
    executor = [found(("a.md", ENGLISH.other)), report("A mascot [E1].")]
    assert lab.study({"a.md": ENGLISH.other}, executor, critic=critic, verifier=None).go().status == "done"


def test_a_run_killed_after_every_commit_pays_for_nothing_twice_and_is_remembered_once(lab, monkeypatch):
    append, learn, learned = LeasedLog.append, Memory.learn, []

    def append_and_die(log, events):
        append(log, events)
        raise Interrupted

    def learn_and_die_once(memory, *arguments):
        learned.append(learn(memory, *arguments))
        if len(learned) == 1:
            raise Interrupted
        return learned[-1]

    study = superseding(lab, ENGLISH)
    monkeypatch.setattr(LeasedLog, "append", append_and_die)
    monkeypatch.setattr(Memory, "learn", learn_and_die_once)
    while study.run.live:
        with pytest.raises(Interrupted):
            study.go()

    assert study.run.status == "done" and len(study.model.requests) == 10
    assert learned[0] == learned[1] == study.events(Remembered)[0]
    assert lab.memory.size() == 3 and len(lab.memory.get("C1").changes) == 1


def test_the_log_refuses_to_remember_early_or_to_drop_a_note(lab):
    run = superseding(lab, ENGLISH).go(until=lambda run: run.research.settled)
    with pytest.raises(IllegalMove, match="only from a report that passed"):
        advance(run, Outcome((Remembered(memory="default"),)))
    with pytest.raises(IllegalMove, match="needs its note"):
        advance(run, Outcome((ReportDrafted(report=ResearchReport(title="T", body="B")),)))
