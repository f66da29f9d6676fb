"""A review's page and its actions, in Chromium."""

import json

from selenium.webdriver import Keys

from engine.present import pages
from engine.present.run_info import RunInfo
from engine.review.dismissals import own_list
from engine.review.revisions import repository_around
from tests.cli import scenes
from tests.review.scenes import NO_MUTANTS, with_proof
from tests.review.test_verdicts import lines
from tests.support import replies
from tests.support.branches import BROKEN, commit, started
from tests.web import support
from tests.web.test_using import CUT_OFF

RARE = "python3 - <<'END'\nfrom pages import count\nassert count(0, 2) == 0\nEND"
QUOTE = "return total // size + 1"


corrected = scenes.shared(lambda _: scenes.example("research-after", after=scenes.example("research-before")))


def broken(folder):
    return commit(started(folder, NO_MUTANTS), {"pages.py": BROKEN})


def with_a_problem_and_a_minor_fault(folder):
    command = "python3 -c 'import pages; assert pages.count(6, 3) == 2'"
    claims = replies.ledger(
        replies.accused("An extra page.", path="pages.py", quote=QUOTE, command=command),
        replies.accused("An empty list has a page.", path="pages.py", quote=QUOTE, command=RARE),
    )
    holds = ({"answer": replies.verdict("required")["answer"] | {"hold": hold}} for hold in (9, 2))
    script = [{"role": "critic", "reply": claims}, *({"role": "verifier", "reply": each} for each in holds)]
    (replay := folder / "replies.jsonl").write_text("\n".join(map(json.dumps, script)))
    return support.reviewed(broken(folder), verify="true", replay=replay)


def test_findings_stand_at_their_line_and_are_dismissed_and_restored_there(site, tab, tmp_path):
    site.open(scene := with_a_problem_and_a_minor_fault(tmp_path))
    review = site.client.show("last").review
    tab.find("#index a", "pages.py:2 An extra page.").click()
    comment = tab.find(".comment:target", "Before the change, it passes")
    line_above = "return arguments[0].previousElementSibling.querySelector('tr:last-child').innerText"
    assert QUOTE in tab.script(line_above, comment)
    link = tab.find(".comment a[download]")
    assert RARE in tab.script("return fetch(arguments[0].href).then(reply => reply.text())", link)

    listed = own_list(repository_around(scene.run.base.path), scene.settings.home)
    for each in (*review.minor, *review.problems):
        tab.find(f"#problem-{each.id} button", "Dismiss").send_keys(Keys.ENTER)
        tab.find(f"#problem-{each.id} .pill", "dismissed")
        assert tab.browser.switch_to.active_element.text == "Undo"
    tab.find("#outcome .lead", "No problem found")
    assert len(listed.read_text().splitlines()) == 2 and not tab.all("#mend")

    tab.browser.switch_to.active_element.send_keys(Keys.ENTER)
    tab.find("#outcome .bad .lead", "1 problem found. 1 dismissed.")
    site.client.dismiss(scene.id, review.minor[0].id, undo=True)
    tab.find(".comment .pill", "minor")

    tab.emulate(375, "dark")
    tab.script("for (const each of document.querySelectorAll('details')) each.open = true")
    assert tab.script(CUT_OFF) == [] and tab.browser.get_log("browser") == []
    summary = tab.find("#checks summary")
    assert tab.find("#checks summary code").size["width"] > 0.85 * summary.size["width"]


def test_a_review_is_mended_from_its_page_and_the_list_shows_those_with_open_problems(site, tab, tmp_path):
    site.open(scene := support.reviewed(broken(tmp_path), no_model=True))
    tab.find("button", "Mend the problem").send_keys(Keys.ENTER)
    link = tab.find("#mending a", "Mending run")
    assert not tab.all("#mend") and tab.browser.switch_to.active_element.get_attribute("id") == "next"
    link.click()
    tab.find("#related a", f"Mends review {scene.id}").click()
    tab.find("#outcome .lead", "1 problem found")

    tab.find("a.brand").click()
    tab.find("#runs a", "Mend what review")
    tab.find("input[value=problems]").click()
    tab.until(lambda: [row.get_attribute("id") for row in tab.all("#runs tbody tr")] == [f"run-{scene.id}"])
    site.client.dismiss(scene.id, site.client.show(scene.id).review.problems[0].id)
    tab.find("#found", "No run matches.")


def test_a_blocked_reviews_command_is_corrected_on_its_page(site, tab, tmp_path):
    site.open(scene := support.reviewed(broken(tmp_path), no_model=True, verify="no-such-runner"))
    box = tab.find("#verify-1")
    assert box.get_attribute("value") == "no-such-runner"
    box.clear()
    tab.find("#retry").click()
    tab.find("#refusal", "The test command is empty.")
    tab.write("#verify-1", "python3 -m unittest")
    tab.find("#retry").click()
    tab.find("[data-status=running]")
    support.advance(scene)
    tab.find("#outcome .lead", "1 problem found")
    assert scene.run.task.verify == ("python3 -m unittest",)


def test_the_report_marks_each_changed_line_and_has_no_button(tab, tmp_path):
    added = {"pages.py": f"{BROKEN}A = 1\nB = 2\n"}
    scene = support.reviewed(commit(started(tmp_path, NO_MUTANTS), added), no_model=True)
    unnoticed = [{"path": "pages.py", "line": 3, "mutation": "`1` to `2`"}]
    info = RunInfo.of(support.Client(scene.settings.home, scene.store), scene.id)
    info = with_proof(info, reached=lines(2, 3), unreached=lines(4), untested=unnoticed)
    (tmp_path / "report.html").write_text(pages.report(info))
    tab.browser.get((tmp_path / "report.html").as_uri())
    assert [each.text for each in tab.all(".added .mark")] == ["run", "unnoticed", "not run"]
    assert tab.all(".comment", "3 != 2") and not tab.all("button")


def test_the_two_runs_of_a_correction_link_to_each_other(site, tab, corrected):
    site.open(corrected, f"/runs/{corrected.id}")
    tab.find("#related a", "Corrects run").click()
    tab.find("#related a", f"Corrected by run {corrected.id}")


def test_a_jobs_page_leads_to_its_run_and_says_that_delete_does_not_cancel(site, tab, tmp_path):
    site.start(scene := scenes.bench(tmp_path, {}))
    site.go(f"/runs/{scene.id}")
    tab.browser.get(f"{tab.browser.current_url}/job")
    tab.find("#run-of-job", "Delete does not cancel the run")
    tab.find("#run-of-job a").click()
    tab.find("#heading", scene.id)
