"""A review that is cancelled still shows the failures that it has seen."""

from contextlib import suppress

import pytest

from engine.core.machine import State
from engine.errors import Interrupted
from engine.store.progress import announce
from states import announcing
from states.tools import Tools
from tests.support.branches import BROKEN, MENDED, TESTS, commit, started
from tests.support.cli import here
from tests.support.leases import open_log
from workers.in_process import services_for, take_steps

FAILING = "test_pages.py::Pages::test_full_pages"
WAITS = "\n    def test_waits(self):\n        __import__('time').sleep(60)\n"


def interrupt(*_, **__):
    raise Interrupted


def work_on(client, run_id):
    with open_log(client.store, run_id) as log, suppress(Interrupted):
        take_steps(log, services_for(log, client.settings, client.store.redis, log.stop))


def failures(client, run_id):
    review = client.cancel(run_id).review
    assert (review.verdict, review.problems) == ("unfinished", ())
    return [(each.kind, each.tests) for each in review.failures_so_far]


def test_a_cancel_in_the_middle_of_the_suite_keeps_the_tests_that_have_failed(client, tmp_path, monkeypatch):
    project = commit(started(tmp_path, {"test_pages.py": TESTS + WAITS}), {"pages.py": BROKEN})
    run_id = client.review(repo=project, no_model=True)

    def stop_at_a_failure(tools, progress):
        announce(tools.services.redis, run_id, progress)
        if progress.failing:
            tools.services.stop.set()

    monkeypatch.setattr(announcing, "EVERY_SECONDS", 0.05)
    monkeypatch.setattr(Tools, "_announce", stop_at_a_failure)
    work_on(client, run_id)
    assert failures(client, run_id) == [("not_compared", (FAILING,))]


@pytest.mark.parametrize(("code", "seen"), [(BROKEN, [("not_compared", (FAILING,))]), (MENDED, [])])
def test_a_cancel_before_the_base_has_run_keeps_the_suites_failures(
    client, tmp_path, monkeypatch, code, seen
):
    run_id = client.review(repo=commit(started(tmp_path), {"pages.py": code}), no_model=True)
    monkeypatch.setattr("engine.proof.trial.ask_base", interrupt)
    work_on(client, run_id)
    assert failures(client, run_id) == seen


def test_every_format_shows_a_broken_test_of_a_review_that_was_cancelled_later(client, tmp_path, monkeypatch):
    run_id = client.review(repo=commit(started(tmp_path), {"pages.py": BROKEN}), no_model=True)
    monkeypatch.setattr("states.probe.assumed_defect_probe.detected", interrupt)
    work_on(client, run_id)
    assert client.load(run_id).state is State.ASSUMED_DEFECT_PROBE
    assert failures(client, run_id) == [("regression", (FAILING,))]
    printed = [
        here("review", "--run", run_id, "--format", form, code=3).stdout
        for form in ("text", "markdown", "sarif", "github")
    ]
    here("report", run_id, "-o", tmp_path / "page.html")
    for text in (*printed, (tmp_path / "page.html").read_text(), here("show", run_id, code=None).stdout):
        assert "passed before the change, and fails now." in " ".join(text.split())
