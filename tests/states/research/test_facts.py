"""A report is true to its sources, and a memory stays so."""

import json
import re
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from engine.core.research.conclusions import Lesson, Statement
from engine.core.research.events import ConclusionsRechecked, LookedUp, ResearchEvent
from engine.intake.earlier_run import what_stands
from engine.present.research import told
from engine.present.run_info import RunInfo
from engine.research.report import report_text
from engine.research.staleness import FOREIGN, check_memory
from engine.research.transfer import restore, saved
from engine.settings import load_settings
from tests.support.bench import write_files
from tests.support.research import PASS, Lab, Study, found, report, rework, site, verifier, weighed

MAPS = "The archive holds 4,200 maps."
MORE = "The archive holds 5,000 maps."
HOURS = "The archive opens at nine."
LOANS = "The archive lends globes to schools."
GOAL = "What does the archive hold, and lend?"
RIGHT = report("It holds 4200 maps [E1].")


def study(lab, text, *executor, **more):
    return lab.study(text if isinstance(text, dict) else {"a.md": text}, list(executor), goal=GOAL, **more)


def remember(lab, origin, *quotes, run="earlier", **more):
    said = (Statement(claim=each, source="old", origin=str(origin), quote=each, **more) for each in quotes)
    lab.memory.learn(run, [Lesson(statement=each) for each in said])


def fates(**verdicts):
    rows = ({"conclusion": name, "reason": "So it reads now.", **each} for name, each in verdicts.items())
    return {"conclusions": list(rows)}


@pytest.mark.parametrize(
    ("wrong", "why"),
    [
        ("It holds 42,000 maps [E1].", "42,000 is not in the quoted evidence"),
        ('It is "a priceless treasure" [E1].', "“a priceless treasure” is in no source"),
        ("It has sold its maps [E1].", "The source says otherwise."),
    ],
)
def test_a_false_sentence_goes_back_before_the_text_is_reviewed(lab, wrong, why):
    run = study(lab, MAPS, found(("a.md", MAPS)), report(wrong), RIGHT, verifier=verifier(false=["sold"]))
    assert run.go().status == "done" and wrong not in report_text(run.run)
    assert why in run.asked("Manuscript")[1] and len(run.asked("Reading")) == 1
    assert run.asked("Audit")[1].endswith("# Statements\n1. It holds 4200 maps [E1]."), "nothing twice"


def test_a_writer_who_keeps_a_wrong_figure_is_stopped_and_nothing_is_remembered(lab):
    drafts = [report("It holds 42,000 maps [E1].", title) for title in "ABC"]
    run = study(lab, MAPS, found(("a.md", MAPS)), *drafts)
    assert run.go().status == "blocked" and "S1: 42,000" in run.run.reason
    assert lab.statuses() == {}
    assert "**S1**" in report_text(run.resume(dismiss=["S1"])) and lab.statuses() == {MAPS: "current"}


def test_a_rewrite_for_the_facts_leaves_the_text_its_own(lab):
    drafts = report("It holds 42 [E1]."), report("Muddled [E1]."), RIGHT
    more = {"task": {"budget": {"max_rewrites": 1}}, "readings": [rework("Muddled"), PASS]}
    assert study(lab, MAPS, found(("a.md", MAPS)), *drafts, **more).go().status == "done"


@pytest.mark.parametrize(
    ("source", "quote", "claim", "why"),
    [
        (MAPS, MAPS, "It holds 42,000 maps.", "42,000 is not in"),
        ("The archive holds 4,200 maps.", "The archive holds 4", "It holds 4 maps.", "4 is not in"),
        ("It does not support loans abroad.", "support loans abroad", "It supports loans.", "a negation"),
        ("It doesn't support loans abroad.", "support loans abroad", "It supports loans.", "a negation"),
        ("档案馆不支持海外借阅服务。", "支持海外借阅服务", "档案馆支持海外借阅。", "a negation"),
    ],
)
def test_a_quote_is_no_evidence_for_a_claim_that_its_sentence_denies(lab, source, quote, claim, why):
    executor = found(("a.md", quote, claim)), found(("a.md", source)), report("So it is [E1].")
    run = study(lab, source, *executor)
    assert run.go().status == "done" and why in run.asked("Round")[1]
    assert lab.statuses() == {source: "current"}


def test_the_verifier_sees_around_the_quote_and_a_claim_that_it_rejects_is_not_remembered(lab):
    executor = found(("a.md", LOANS)), report("It once lent globes [E1].")
    run = study(lab, f"# Myths\n\n{LOANS} That ended long ago.", *executor, verifier=verifier(false=[LOANS]))
    assert run.go().status == "done" and lab.statuses() == {}
    assert "Under: Myths" in run.asked("Audit")[0] and "That ended long ago." in run.asked("Audit")[0]


@pytest.mark.parametrize(
    ("verdict", "kept", "believed"), [("superseded", MORE, "E2"), ("upheld", MAPS, "E1")]
)
def test_two_sources_that_disagree_are_weighed_and_only_one_is_remembered(lab, verdict, kept, believed):
    run = study(
        lab,
        {"a.md": f"A leaflet.\n\n{MAPS}", "b.md": f"The census.\n\n{MORE}"},
        found(("a.md", MAPS), ("b.md", MORE)),
        RIGHT,
        found(),
        report(f"{kept} [{believed}]", E1="One says 4,200 [E1], and the other 5,000 [E2]."),
        verifier=verifier(weighed(verdict, ["E2"]), between=[("E1", "E2"), ("E2", "E1")]),
    )
    assert f"### E1: {verdict}\n\n> One source (docs/a.md)" in report_text(run.go())
    (weighing,) = run.asked("Weighing")
    assert "A leaflet." in weighing and "The census." in weighing
    assert run.run.status == "done" and lab.statuses() == {kept: "current"}


def test_of_two_sources_that_stay_in_dispute_neither_is_remembered(lab):
    executor = found(("a.md", MAPS), ("b.md", MORE)), report("It is 4,200 [E1] or 5,000 [E2].")
    more = {"verifier": verifier(between=[("E1", "E2")]), "task": {"budget": {"max_re_research": 0}}}
    run = study(lab, {"a.md": MAPS, "b.md": MORE}, *executor, **more)
    assert run.go().status == "blocked"
    assert run.resume(dismiss=["E1"]).status == "done" and lab.statuses() == {}


def test_the_weighing_sees_an_old_source_that_the_task_does_not_name(lab, tmp_path):
    write_files(tmp_path, {"old.md": f"A rumour from the pub.\n\n{MAPS}"})
    remember(lab, tmp_path / "old.md", MAPS)
    drafts = report(f"{MORE} [E1]"), found(), report(f"{MORE} [E1]", C1="It was 4,200, and is 5,000 [E1].")
    judge = verifier(weighed("superseded", ["E1"]), conflicts=["5,000"])
    run = study(lab, MORE, found(("a.md", MORE)), *drafts, verifier=judge)
    assert run.go().status == "done" and "A rumour from the pub." in run.asked("Weighing")[0]
    assert len(run.run.research.sources) == 1


def test_a_new_version_corrects_retires_and_renews_in_one_call_and_the_old_report_says_so(lab):
    fee, reworded = "Entry to the archive is free.", "Doors open at nine each day."
    facts = MAPS, LOANS, HOURS, fee
    first = study(lab, "\n".join(facts), found(*(("a.md", f) for f in facts)), report("So [E1][E2][E3][E4]."))
    first.go()
    new = {"source": "a.md", "quote": reworded, "claim": reworded}
    reply = fates(
        C1={"verdict": "changed", "finding": "E1"},
        C2={"verdict": "dropped"},
        C3={"verdict": "holds", "new": new},
    )
    invented = fates(**{c: {"verdict": "holds", "new": {**new, "quote": LOANS}} for c in ("C1", "C2", "C3")})
    draft = report(f"{MORE} [E1]", C1="It was 4,200, and is 5,000 [E1].")
    second = study(
        lab, f"{MORE}\n{reworded}\n{fee}", found(("a.md", MORE)), draft, verifier=verifier(invented, reply)
    )

    assert second.go().status == "done" and "re_research" not in second.triggers()
    assert "is not in a.md" in second.asked("Recheck")[1] and f"C4: {fee}" not in second.asked("Recheck")[0]
    assert list(lab.statuses().values()) == ["superseded", "retired", "current", "current", "current"]
    assert "### C2: retired" in report_text(second.run)
    assert {each.status for each in check_memory(lab.memory, load_settings())} == {"stands"}
    assert any("C2 (retired)" in told(event).text for event in second.events(ResearchEvent))

    old, latest = (
        RunInfo(SimpleNamespace(store=lab.store, settings=each.settings), each.run, []).report
        for each in (first, second)
    )
    assert f"> - {MAPS} [E1] **C1: superseded**" in old and f"C5: {MORE}" in old
    assert f"> - {LOANS} [E2] **C2: retired**" in old and "C3" not in old and "Since" not in latest


def test_a_conclusion_is_retired_though_the_run_finds_nothing_at_all(lab):
    remember(lab, lab.docs / "a.md", LOANS)
    judge = verifier(fates(C1={"verdict": "dropped"}))
    run = study(lab, HOURS, found(gap="Nothing on loans."), report("The sources do not say."), verifier=judge)
    assert run.go().status == "done" and lab.statuses() == {LOANS: "retired"}


def test_a_follow_up_rechecks_the_report_whatever_it_asks_and_the_verifier_is_not_shown_it(lab):
    first = study(lab, LOANS, found(("a.md", LOANS)), report("Globes go out [E1].")).go()
    fee, judge = "Entry is free of charge.", verifier(fates(C1={"verdict": "dropped"}))
    asked = lab.study(
        {"a.md": fee}, [found(("a.md", fee)), report("Free [E1].")], goal="Fees?", verifier=judge
    )
    run = Study(lab.store, asked.task, asked.model, what_stands(first))
    assert run.go().status == "done" and lab.statuses() == {LOANS: "retired", fee: "current"}
    assert "Globes go out." in run.asked("Manuscript")[0]
    assert "Globes go out" not in "".join(run.model.prompts("verifier"))


def test_a_stale_conclusion_that_another_source_still_asserts_is_weighed(lab):
    remember(lab, lab.docs / "a.md", MAPS)
    judge = verifier(fates(C1={"verdict": "disputed", "finding": "E1"}), weighed("superseded", ["E1"]))
    executor = found(("a.md", MORE)), found(), report(f"{MORE} [E1]", C1="See [E1].")
    run = study(lab, {"a.md": MORE, "b.md": MAPS}, *executor, verifier=judge)
    assert run.go().status == "done" and "no longer has this quote" in run.asked("Weighing")[0]


def test_a_file_named_like_a_secret_is_not_read_again_for_an_earlier_task(lab, tmp_path):
    write_files(tmp_path, {"passwords.csv": "The archive's door code is now 1234."})
    remember(lab, tmp_path / "passwords.csv", LOANS)
    run = study(lab, MAPS, found(("a.md", MAPS)), RIGHT)
    assert run.go().status == "done" and "1234" not in "".join(run.model.prompts("verifier"))
    assert lab.statuses()[LOANS] == "current"


def test_a_run_leaves_a_conclusion_alone_whose_source_is_gone_hidden_or_private(lab, tmp_path):
    write_files(tmp_path, {".hidden/a.md": "Other words."})
    with site({"/a": b"Other words."}) as server:
        for origin, claim in {"gone.md": LOANS, ".hidden/a.md": HOURS, None: "The archive is old."}.items():
            remember(lab, tmp_path / origin if origin else f"{server.url}/a", claim, run=claim)
        run = study(lab, MAPS, found(("a.md", MAPS)), RIGHT)
        assert run.go().status == "done" and not run.asked("Recheck") and not server.requests
    assert set(lab.statuses().values()) == {"current"}


@pytest.mark.parametrize(("quote", "pairs"), [(MAPS, 1), ("Its archive has 4,200 maps in all.", 3)])
def test_a_paraphrase_adds_a_source_and_with_the_same_quote_meets_no_other_conclusion(lab, quote, pairs):
    remember(
        lab,
        "/gone.md",
        MAPS,
        "The archive holds 4,200 old maps of Peru.",
        "The archive has 4,200 maps on show.",
    )

    def judge(request):
        if request.schema_name != "Comparison":
            return verifier()(request)
        asked = re.findall(r"Pair (\d), earlier: (.*)", request.messages[-1].text)
        said = [{"pair": int(n), "relation": "same" if old == MAPS else "consistent"} for n, old in asked]
        return {"pairs": said}

    run = study(lab, quote, found(("a.md", quote, "The archive has 4,200 maps.")), RIGHT, verifier=judge)
    assert run.go().status == "done" and lab.memory.size() == 3
    assert [each.source for each in lab.memory.get("C1").support] == ["old", "docs/a.md"]
    assert "".join(run.asked("Comparison")).count(", earlier: ") == pairs


def test_another_fact_from_a_known_quote_is_remembered_too(lab):
    remember(lab, lab.docs / "a.md", LOANS)
    executor = found(("a.md", LOANS, "The archive has globes.")), report("It has globes [E1].")
    assert study(lab, LOANS, *executor, verifier=verifier(otherwise="consistent")).go().status == "done"
    assert lab.memory.size() == 2


def test_a_source_that_only_an_import_names_is_not_read_until_a_task_names_it(lab, tmp_path):
    def checked():
        return [each[1::2] for each in check_memory(lab.memory, load_settings())][:2]

    private, other = write_files(tmp_path, {"private.md": LOANS}) / "private.md", Lab(tmp_path)
    with site({"/a": HOURS.encode()}) as server:
        remember(other, private, LOANS)
        remember(other, url := f"{server.url}/a", HOURS, run="2")
        restore(lab.store.redis, saved(other.memory))
        assert checked() == [("unknown", f"{origin}: {FOREIGN}") for origin in (private, url)]

        run = study(lab, MAPS, found(("a.md", MAPS)), RIGHT)
        assert run.go().status == "done"
        assert set(run.events(ConclusionsRechecked)[0].unknown) == {"C1", "C2"}
        assert "fetch" not in [each.kind for each in run.events(LookedUp)]

        naming = lab.study({}, [], task={"sources": [str(private)]})
        naming.go(until=lambda run: run.research.sources)
        assert [status for status, _ in checked()] == ["stands", "unknown"] and not server.requests


def test_memory_check_tells_stale_from_unknown(lab, tmp_path, monkeypatch):
    from engine.cli import memory

    def check(*flags):
        result = CliRunner().invoke(memory.commands, ["memory", "check", *flags])
        return result.exit_code, result.stdout

    monkeypatch.setattr(memory, "open_memory", lambda _: lab.memory)
    cut = "support loans abroad", "The fee is up to 100"
    write_files(tmp_path, {"a.md": f"{MAPS} They {cut[0]}. {cut[1]}."})
    pages = {"/a": HOURS.encode()}
    with site(pages) as server:
        remember(lab, tmp_path / "a.md", MAPS, *cut)
        remember(lab, tmp_path / "gone.md", LOANS, run="2")
        remember(lab, f"{server.url}/a", HOURS, run="3")
        remember(lab, f"{server.url}/b", "A search led to this.", run="4", found=True)
        code, text = check()
        assert code == 0 and "4 stand, 0 stale, 2 unknown" in text and len(server.requests) == 1

        write_files(tmp_path, {"a.md": f"The archive\nholds 4,200 maps. They do not {cut[0]}. {cut[1]}0."})
        pages["/a"] = (503, {}, b"Come back later.")
        code, text = check("--json")
    assert code == 1
    assert [each["status"] for each in json.loads(text)] == ["stands", "stale", "stale", *["unknown"] * 3]
