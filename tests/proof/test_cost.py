"""Which test runs a review of a sound change makes, and when."""

import threading

import pytest

from engine.errors import Interrupted
from engine.proof import first_round
from engine.workspace import Workspace
from states import rehearsing
from tests.proof.test_reviews import BROKEN, FIXED, problems
from tests.proof.test_reviews import review as review
from tests.support.initials import CODE, GREEN, PYTEST, RED, TESTS, UNITTEST, case, short, suite

OTHERS = {"tests/test_others.py": suite(*(case(name, "names.initials('A')") for name in "abcdefgh"))}


def runs(run):
    """Each run's purpose, with how many tests it ran."""
    return [
        (ran.purpose, sum(test.outcome != "skipped" for test in ran.reports[0].tests.values()))
        for ran in run.tested.values()
    ]


@pytest.mark.parametrize("verify", [UNITTEST, pytest.param(PYTEST, marks=pytest.mark.runners)])
def test_a_file_that_only_gains_a_test_is_not_run_again(review, verify):
    run = review({"names.py": FIXED, TESTS: suite(GREEN, RED)}, verify=verify)
    assert short(run.proof.witnesses) == ["test_lower"]
    assert runs(run) == [
        ("verify", 2),
        ("list of tests", 0),
        ("tests on the base", 1),
        ("witnesses alone", 1),
        ("baseline", 1),  # It shows that the old code can pass a test at all.
    ]


def test_a_new_test_that_takes_the_place_of_an_inherited_one_is_an_edit(review):
    shared = f"import names\n\n\nclass Shared:{GREEN}"
    heir = "from tests.shared import Shared\n" + suite(case("other", "pass")).replace(
        "Names(", "Names(Shared, "
    )
    changes = {"names.py": BROKEN, TESTS: heir + case("upper", "pass")}
    run = review(changes, {"tests/shared.py": shared, TESTS: heir})
    assert problems(run) == []
    assert [short(each.tests) for each in run.proof.changed_behaviour] == [["test_upper"]]


def test_subtests_with_other_ids_in_each_run_cost_no_whole_run_of_the_base(review):
    random_id = case("random", "with self.subTest(__import__('os').urandom(8).hex()): pass")
    edited = suite(GREEN.replace("Ada", "Ann"), random_id)
    run = review({"names.py": FIXED, TESTS: edited}, {TESTS: suite(GREEN, random_id), **OTHERS})
    assert problems(run) == []
    assert [ran.purpose for ran in run.tested.values() if ran.whole] == ["verify"]


def test_the_narrow_runs_are_made_while_the_whole_run_lasts(review, monkeypatch):
    def reviewed():
        return review({"names.py": FIXED, TESTS: suite(GREEN, RED)}, OTHERS, mutants=True)

    monkeypatch.setattr(first_round, "LONG_RUN_SECONDS", 0)
    monkeypatch.setattr("states.suite_runs.cores", lambda: 1)
    in_turn = reviewed()

    made, has_tried_mutants, real_test = [], threading.Event(), Workspace.test

    def test(workspace, snapshot, commands, *, request, **options):
        assert not request.is_whole or has_tried_mutants.wait(60)
        ran = real_test(workspace, snapshot, commands, request=request, **options)
        made.append(request)
        if request.batch:
            has_tried_mutants.set()
        return ran

    monkeypatch.setattr(Workspace, "test", test)
    monkeypatch.setattr(rehearsing, "DELAY_SECONDS", 0)
    for module in ("suite_runs", "head_start"):
        monkeypatch.setattr(f"states.{module}.cores", lambda: 2)
    rehearsed = reviewed()
    assert rehearsed.proof == in_turn.proof
    assert runs(rehearsed) == runs(in_turn)
    assert len(made) == len(runs(in_turn))
    assert made[-1].is_whole


def test_a_run_that_was_started_early_and_is_not_needed_is_ended(review, monkeypatch):
    monkeypatch.setattr("states.suite_runs.cores", lambda: 2)
    monkeypatch.setattr("states.head_start.cores", lambda: 2)
    ended, real_test = [], Workspace.test

    def test(workspace, snapshot, commands, *, request, **options):
        if request.list_only:
            with pytest.raises(Interrupted):
                real_test(workspace, snapshot, ["sleep 60"], request=request, **options)
            ended.append(request)
        return real_test(workspace, snapshot, commands, request=request, **options)

    monkeypatch.setattr(Workspace, "test", test)
    # The list of tests is started first, and a change that fails has no use for it.
    run = review({"names.py": "import os\n" + BROKEN})
    assert (len(problems(run)), len(ended)) == (1, 1)


def test_a_mutant_of_a_file_that_the_command_copies_first_is_still_noticed(review):
    program = "import sys, unittest; sys.path.insert(0, '/tmp/copy'); import names; unittest.main(None)"
    verify = f'mkdir /tmp/copy && cp names.py /tmp/copy && python -c "{program}"'
    run = review({"names.py": FIXED, TESTS: suite(GREEN, RED)}, verify=verify, mutants=True)
    assert (run.proof.mutants_run, run.proof.untested) == (1, ())


def test_names_for_types_and_the_list_of_exports_get_no_mutants(review):
    declared = (
        'from typing import Literal\n\n__all__ = [\n    "initials",\n]\nStyle = Literal["short"]\nLIMIT = 3\n'
    )
    run = review({"names.py": declared + CODE}, mutants=True)
    assert [each.line for each in run.proof.untested] == [7]


def test_declarations_of_types_are_no_lines_to_run(review):
    run = review({"names.pyi": "LIMIT: int = 3\n", "index.d.ts": "export const limit = 3;\n"}, mutants=True)
    assert not (run.proof.unreached or run.proof.reach_unknown or run.proof.mutants_run)
