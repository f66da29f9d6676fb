"""However the mutants of a review are run, the tests notice the same ones."""

import pytest

from engine.proof import batches, experiments, first_round
from tests.proof.test_reviews import review as review
from tests.support.initials import CODE, GREEN, PYTEST, TESTS, UNITTEST, case, suite

ADDED = """

LIMIT = 3


def shortened(name, mark="."):
    if len(name) > LIMIT:
        name = name[:LIMIT] + mark
    count = 0
    return name


def shouting(function):
    def wrapper(name):
        loud = function(name).upper()
        unused = "never read"
        return loud
    return wrapper


loud_initials = shouting(initials)
"""
NEW_TESTS = suite(
    GREEN,
    case("short", "self.assertEqual(names.shortened('Grace'), 'Gra.')"),
    case("loud", "with self.subTest(): self.assertEqual(names.loud_initials('ada'), 'A')"),
)


def verdicts(run):
    return run.proof.mutants_run, run.proof.mutants_left_out, [each.line for each in run.proof.untested]


def calls(run):
    return [ran for ran in run.tested.values() if ran.purpose == "mutant"]


@pytest.mark.parametrize("verify", [UNITTEST, pytest.param(PYTEST, marks=pytest.mark.runners)])
def test_forks_and_fresh_starts_agree(review, monkeypatch, verify):
    def reviewed():
        return review({"names.py": CODE + ADDED, TESTS: NEW_TESTS}, verify=verify, mutants=True)

    monkeypatch.setattr(experiments, "LEAST_SECONDS", 600)
    monkeypatch.setattr(batches, "MUTANTS_FOR_TWO_BATCHES", 2)
    warm = reviewed()
    monkeypatch.setattr(batches, "can_batch", lambda run: False)
    cold = reviewed()
    assert warm.proof.untested == cold.proof.untested
    assert verdicts(warm) == verdicts(cold) == (11, 0, [11, 18])
    in_forks = [each for ran in calls(warm) for each in ran.reports[0].mutants]
    assert (len(in_forks), len(calls(cold))) == (7, 11)


@pytest.mark.parametrize("needs_others", [False, True])
def test_the_changed_test_files_are_tried_first_if_they_pass_by_themselves(review, monkeypatch, needs_others):
    monkeypatch.setattr(first_round, "LONG_RUN_SECONDS", 0)
    old = suite(*(case(name, "names.is_ready = True") for name in "abcd"))
    new = suite(case("limit", "assert names.is_ready" if needs_others else "assert names.LIMIT == 3"))
    changes = {"names.py": CODE + "LIMIT = 3\n", "tests/test_new.py": new}
    run = review(changes, {TESTS: old}, mutants=True)
    assert verdicts(run) == (1, 0, [3] if needs_others else [])
    assert max(len(ran.reports[0].tests) for ran in calls(run)) == (5 if needs_others else 1)
