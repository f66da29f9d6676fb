"""The pages in Chromium, on runs that are advanced in this process."""

import re
import sys

from selenium.webdriver import ActionChains

from engine.core import events, steering
from engine.present import pages
from engine.present.run_info import RunInfo
from tests.cli import scenes
from tests.support.bench import Bench, Script
from tests.web import support

rolled_back = scenes.shared(lambda _: scenes.example("multi-unit"))
proved = scenes.shared(support.proved)
researched = scenes.shared(lambda _: scenes.example("research-before"))
no_model = scenes.shared(support.without_a_model)

TYPED = "No <b>never</b>.\nIt counts."
CUT_OFF = """
return [...document.querySelectorAll('html, table, pre, button, input')]
  .filter(e => e.checkVisibility())
  .filter(e => {
    const frame = e.parentElement?.closest('.card, .section') ?? document.documentElement;
    return e.getBoundingClientRect().right > frame.getBoundingClientRect().right + 1
      || (e.tagName === 'HTML' && e.scrollWidth > e.clientWidth);
  })
  .map(e => e.outerHTML.slice(0, 80))
"""


def test_a_run_s_page_shows_its_path_evidence_diff_checks_and_cost(site, tab, rolled_back):
    site.open(rolled_back)
    for kind, state in (("now", "DONE"), ("taken", "UNIT_DECOMPOSITION"), ("untaken", "FAILED")):
        tab.find(f".state.{kind}[data-state={state}]")
    tab.find("#probes .quoted", "return [text for text, archived in rows")
    tab.find("#changes .added", "ALTER TABLE")
    assert "FAILED (failures=1)" in tab.find("#checks").get_property("textContent")
    assert [cell.text for cell in tab.all("#cost td:first-child")] == list(rolled_back.run.usage)


def test_a_rolled_back_plan_names_the_finding_that_rejected_it(site, tab, rolled_back):
    [rollback] = [event for event in rolled_back.events(events.Decided) if event.rollback]
    site.open(rolled_back)
    [cause] = tab.all("#v2 > .cause")
    assert cause.text == "Rolled back. Because of " + rollback.reason.partition(": ")[2]
    assert not any(f"{name}:" in cause.text for name in rolled_back.run.plans[1].caused_by)


def test_the_list_is_filtered_and_searched_and_a_refresh_keeps_focus_and_scroll(site, tab, tmp_path):
    scene = scenes.asking(tmp_path)
    others = [support.queued(scene, f"Größe number {number}") for number in range(110)]
    site.open(scene, "/")
    link = tab.find(f"#run-{others[60]} a")
    place = "return Math.round(arguments[0].getBoundingClientRect().top)"
    tab.script("arguments[0].focus()", link)
    before = tab.script(place, link)
    tab.find(f"#run-{support.queued(scene, 'The newest')}")
    assert tab.browser.switch_to.active_element == link and abs(tab.script(place, link) - before) <= 1
    assert tab.script("return scrollY") > 0 and not tab.all(f"#run-{scene.id}")

    def listed(*run_ids):
        rows = "return [...document.querySelectorAll('tbody tr')].map(row => row.id.slice(4))"
        tab.until(lambda: tab.script(rows) == list(run_ids), f"not just {run_ids}")

    tab.script("scrollTo(0, 0)")
    tab.find("[value=blocked]").click()
    listed(scene.id)
    tab.browser.refresh()
    listed(scene.id)
    search = tab.write("#search", "GRÖSSE 109")
    tab.find("#found", "No run matches.")
    tab.find("[value='']").click()
    search.click()
    listed(others[109])
    listed(support.queued(scene, "größe 109 again"), others[109])
    assert (tab.browser.switch_to.active_element, search.get_property("value")) == (search, "GRÖSSE 109")


def test_a_double_click_acts_once_and_a_dismissal_keeps_the_draft_and_the_finding(site, tab, tmp_path):
    scene = scenes.played(tmp_path, scenes.ASKING)
    site.open(scene)
    tab.write("#answer", TYPED)
    tab.script("const f = fetch; sent = 0; fetch = (url, how) => (sent += Boolean(how), f(url, how))")
    ActionChains(tab.browser, duration=0).double_click(tab.find("button", "Dismiss F1")).perform()
    tab.find("[data-status=running]")
    assert tab.script("return sent") == 1 and not tab.all("#refusal")
    assert tab.find("#answer").get_property("value") == TYPED

    scene.go()
    tab.find("[data-status=done]")
    assert tab.find("#unsent textarea").get_property("value") == TYPED
    assert scenes.DOUBT["claim"] in tab.find("#dismissed-F1", "dismissed").text
    gate = tab.find("#probe-1", "You dismissed F1.").text
    assert "1 dismissed" in gate and "No issue was confirmed" not in gate


def test_a_typed_answer_outlives_a_restart_and_a_resume_and_goes_when_it_is_taken(site, tab, tmp_path):
    scene = scenes.out_of_scope(tmp_path)
    site.open(scene)
    tab.write("#answer", TYPED)
    site.start(scene)
    tab.find("button", "Answer").click()
    tab.find("#refusal", "Open the address that engine dashboard printed")
    site.go("/runs/last")
    assert tab.find("#answer").get_property("value") == TYPED
    tab.find("button", "Resume with its budget renewed").click()
    tab.find("button", "Steer").click()
    tab.find("#steering", "No <b>never</b>.")
    assert scene.run.steering == (TYPED,)
    tab.browser.refresh()
    assert tab.find("#answer").get_property("value") == ""


def test_a_run_with_no_worker_says_so_and_is_resumed(site, tab, tmp_path):
    site.open(scene := scenes.bench(tmp_path, {}), "/")
    tab.find(".pill", "no worker")
    tab.find("#runs a").click()
    tab.find("#heading .pill", "no worker")
    tab.find("button", "Resume").click()
    tab.find("#heading .pill", "queued")
    assert scene.store.served(scene.id) and not tab.all("button", "Resume")


def test_a_block_for_scope_offers_to_widen_it(site, tab, tmp_path):
    site.open(scene := scenes.out_of_scope(tmp_path))
    tab.find("button", "Let it write my cart.py").click()
    tab.find("[data-status=running]")
    assert scene.run.task.write_scope == ("price.py", "my cart.py")


def test_a_plan_is_corrected_and_approved_and_the_live_run_is_steered(site, tab, tmp_path):
    task = scenes.bench(tmp_path, {}).task
    scene = Bench(task, Script(planner=[scenes.PLAN, scenes.ANSWERED]), sandbox="none", approve=True)
    scene.go()
    site.open(scene)
    assert "a test that fails before the change" in tab.find("#proposal", "Mend total().").text
    tab.write("#answer", "The first too.")
    tab.find("button", "Send the correction").click()
    tab.find("[data-status=running]")
    scene.go()
    tab.find("#proposal", "Sum every price, the first too.")
    tab.find("button", "Approve plan v2").click()
    tab.find("[data-status=running]")
    assert (scene.run.approved_version, scene.run.requirements[-1].text) == (2, "The first too.")

    box = tab.write("#answer", "Keep it")
    scene.go(until=lambda run: run.state == "EXECUTE_OR_RESUME")
    tab.find(".facts", "EXECUTE_OR_RESUME")
    assert tab.browser.switch_to.active_element == box
    tab.write("#answer", " short.")
    scene.store.steer(scene.id, lambda run: steering.answer(run, "From a terminal."))
    tab.find("button", "Steer").click()
    tab.find("#steering", "Keep it short.")
    assert scene.run.steering == ("From a terminal.", "Keep it short.")


def test_the_advice_on_a_missing_model_keeps_its_lines(site, tab, no_model, monkeypatch):
    monkeypatch.delenv("ENGINE_MODEL")
    site.open(no_model)
    lines = "OpenAI:\n  export OPENAI_API_KEY=sk-...\n  export ENGINE_MODEL="
    tab.find("#outcome pre", lines)
    tab.find("button", "Resume").click()
    tab.find("#refusal pre", lines)


def test_a_citation_leads_to_its_quote(site, tab, researched):
    site.open(researched)
    [finding] = [each for each in researched.run.research.findings if each.id == "E2"]
    assert not tab.all("#E2 .quoted")
    tab.find("#report a", "[E2]").click()
    tab.find("#E2:target .quoted", finding.quote)


def test_nothing_is_cut_off_on_a_phone(site, tab, rolled_back):
    support.queued(rolled_back, "x" * 200)
    site.start(rolled_back)
    tab.emulate(375, "light")
    for path in ("/", f"/runs/{rolled_back.id}", f"/runs/{rolled_back.id}/log", "/rq/", "/rq/0/view/jobs"):
        site.go(path)
        tab.until(lambda: not tab.all("[data-role=loading-placeholder]"))
        tab.script("for (const each of document.querySelectorAll('details')) each.open = true")
        assert tab.script(CUT_OFF) == [], path


def test_the_rq_pages_are_dark_and_their_jobs_tab_opens_a_queue_with_jobs(site, tab, tmp_path):
    tab.emulate(1280, "dark")
    site.open(scene := scenes.bench(tmp_path, {}), "/rq/")
    tab.find(".navbar a", "Jobs").click()
    tab.find("#jobs .description", scene.id)
    grounds = "return [...document.querySelectorAll('body, div, td, th, .form-control, select')]"
    for colour in set(tab.script(grounds + ".map(e => getComputedStyle(e).backgroundColor)")):
        assert max(map(float, re.findall(r"[\d.]+", colour))) < 80, colour
    scene.store.steer(scene.id, steering.cancel)
    tab.find(".navbar a", "Jobs").click()
    tab.find("h1", "No jobs")


def test_a_done_run_has_a_short_title_and_its_proof_on_the_first_screen(site, tab, proved):
    site.open(proved, "/")
    link = tab.find("#runs a")
    assert link.text == "The last page is lost"
    link.click()
    tab.find("#proof .point", "test_last_page")
    assert tab.find("h1").text == "The last page is lost" and not tab.all("#goal pre")
    assert "excused" in tab.find("#proof .point", "test_printer").text
    assert "not run" in tab.find("#proof .point", "return 0").text
    assert tab.script("return proof.getBoundingClientRect().bottom < innerHeight")
    tab.find("#proof a", "pages.py:3").click()
    tab.find("#changes tr:has(:target)", "return 0")
    tab.find("#checks summary", "passed, apart from tests that may fail")


def test_the_html_report_holds_no_path_of_this_machine(tab, proved, tmp_path):
    (file := tmp_path / "report.html").write_text(pages.report(RunInfo.of(scenes.client_of(proved), "last")))
    tab.browser.get(file.as_uri())
    tab.find("#changes", f"No printer in {sys.prefix}")
    text = tab.script("changes.remove(); return document.body.textContent")
    assert 'File "./test_pages.py", line' in text and "No printer in …" in text
    assert not re.findall(r"""(?<=[\s"'])/\w\S*""", text)
