"""The verdict and the first line, in every view."""

import json
import shlex
from typing import get_args

from engine.cli.follow import exit_code
from engine.core.code.proof import Untested
from engine.core.proof.faults import ChangedBehaviour
from engine.core.proof.hindrances import Hindrance, HindranceKind
from engine.core.proof.reach import Place
from engine.present import annotations, hindrances, markdown, pages, sarif
from engine.view import RunView
from tests.review.scenes import sound_review, terminal, with_proof
from tests.support.branches import PAGES, commit, started
from tests.support.cli import here

NO_KEY = Hindrance(kind="withheld_variable", names=("API_KEY",), tests=("t::a",), flags=("--env", "API_KEY"))


def lines(*numbers):
    return tuple(Place(path="pages.py", line=number) for number in numbers)


def views(info):
    review = info.review
    machines = (sarif.sarif(info, review), annotations.github(info, review))
    return (terminal(info), markdown.report(info), pages.report(info), *machines)


def test_a_hindrance_makes_a_review_inconclusive_and_every_view_names_the_remedy(
    client, tmp_path, monkeypatch
):
    flags = ("--base", "main", "--verify", "python3 -m unittest", "--env", "TOKEN=hunter2")
    info = with_proof(sound_review(client, tmp_path, *flags), hindrances=(NO_KEY,))
    review = json.loads(RunView.of(info.run).model_dump_json())["review"]
    assert (review["verdict"], exit_code(info.run)) == ("inconclusive", 3)
    assert review["causes"] == [json.loads(NO_KEY.model_dump_json()) | {"key": "env"}]
    for told in views(info):
        assert "nconclusive" in told and "--no-model --env API_KEY" in told and "engine.yaml" in told
    assert "hunter2" not in markdown.report(info)
    monkeypatch.chdir(info.run.task.repo)
    again = ["engine", "review", *flags, "--no-model", "--env", "API_KEY"]
    assert shlex.split(terminal(info).splitlines()[-1]) == ["Next:", *again]


def test_every_kind_of_hindrance_has_words_and_a_key():
    for kind in get_args(HindranceKind):
        hindrance = Hindrance(kind=kind, names=("x",))
        assert "`x`" in hindrances.cause(hindrance) and "engine.yaml" in hindrances.remedy(hindrance)


def test_the_first_line_says_how_much_of_the_change_the_tests_ran(client, tmp_path):
    info = sound_review(client, tmp_path)
    for observed, said in (
        ({"reached": lines(1, 2)}, "ran all 2 changed lines."),
        ({"reached": lines(1), "unreached": lines(2, 3)}, "ran 1 of the 3 changed lines."),
        ({"unreached": lines(1, 2)}, "ran none of the 2 changed lines."),
        ({"reached": lines(1, 2), "reach_unknown": lines(3)}, "for 1 more, that is unknown."),
        ({"reach_unknown": lines(1, 2)}, "Whether the tests ran the 2 changed lines is unknown."),
    ):
        seen = with_proof(info, **observed)
        assert terminal(seen).splitlines()[0].endswith(said)
        assert all(said in told for told in views(seen)) and exit_code(seen.run) == 0


def test_changed_behaviour_fails_nothing_and_is_shown_with_its_error(client, tmp_path):
    changed = ChangedBehaviour(tests=tuple("abcde"), error="ValueError: too few", path="pages.py", line=2)
    info = with_proof(sound_review(client, tmp_path), changed_behaviour=(changed,))
    assert (RunView.of(info.run).review.changed_behaviour, exit_code(info.run)) == ((changed,), 0)
    assert terminal(info).count(changed.error) == markdown.report(info).count(changed.error) == 1


def test_fail_on_untested_counts_unreached_and_unnoticed_lines_unless_the_cause_is_ours(client, tmp_path):
    info = sound_review(client, tmp_path, "--fail-on", "untested")
    unnoticed = (Untested(path="pages.py", line=9, mutation="+ to -"),)
    gaps = with_proof(info, unreached=lines(2, 3, 4, 7), untested=unnoticed)
    assert [(each.line, each.claim) for each in gaps.review.problems] == [
        (2, "No test runs lines 2-4, 7."),
        (9, "The tests run line 9, and do not notice a mistake there."),
    ]
    hindered = with_proof(info, unreached=lines(2), hindrances=(NO_KEY,))
    tested = with_proof(info, reached=lines(2))
    assert [exit_code(each.run) for each in (gaps, hindered, tested)] == [1, 3, 0]


def test_a_finished_review_can_be_held_to_its_untested_lines_afterwards(client, tmp_path):
    project = commit(started(tmp_path), {"pages.py": f"{PAGES}\n\ndef first(size):\n    return size - 1\n"})
    assert json.loads(here("review", "--no-model", "--repo", project, "--json").stdout)["review"]
    assert "1 problem found" in here("review", "--run", "last", "--fail-on", "untested", code=1).stdout
    assert "--json" in here("review", "--run", "last", "--json", "--format", "sarif", code=2).stderr
