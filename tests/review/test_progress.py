"""What someone who follows a review sees while its tests run."""

import json
from itertools import pairwise

from engine.cli import progress as cli_progress
from engine.runners.reading import Project
from engine.runners.tally import Tally
from engine.store.progress import announce
from tests.support.branches import BROKEN, TESTS, commit, started
from tests.support.cli import here

WAITS = "\n    def test_waits(self):\n        __import__('time').sleep(1.2)\n"


def test_a_failing_test_and_the_count_are_known_before_the_suite_ends(client, tmp_path, monkeypatch):
    project = commit(started(tmp_path, {"test_pages.py": TESTS + WAITS}), {"pages.py": BROKEN})
    run_id = client.review(repo=project, no_model=True)
    listening = cli_progress.Progress(client, run_id)
    monkeypatch.setattr(cli_progress, "LINE_EVERY_SECONDS", 0)
    heard = []

    def hear(redis, run_id, progress):
        announce(redis, run_id, progress)
        heard.extend(listening.news(has_live_line=False, has_moved_on=False))

    monkeypatch.setattr("states.tools.announce", hear)
    here("review", "--run", run_id, code=1)
    assert [row.text for row in heard if row.label == "failing"] == ["test_pages.py::Pages::test_full_pages"]
    assert any(row.text.startswith("Testing the change: 1 ") for row in heard)
    steps = [row.text for row in heard if not row.label]
    assert all(earlier != later for earlier, later in pairwise(steps))


def test_a_line_that_is_half_written_is_counted_once_it_is_whole(tmp_path):
    tally, report = Tally(), tmp_path / "a.pytest"
    tally.follow(tmp_path, Project("/repo", (), lambda _: None))
    line = json.dumps({"file": "/repo/t.py", "name": "a", "outcome": "failed"}) + "\n"
    report.write_text('{"total": 3}\nnot json\n' + line[:9])
    first = tally.read("verify")
    report.write_text('{"total": 3}\nnot json\n' + line)
    second = tally.read("verify")
    assert [(each.done, each.total, each.failing) for each in (first, second)] == [
        (0, 3, ()),
        (1, 3, ("t.py::a",)),
    ]
