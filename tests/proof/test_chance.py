"""Runs that fail by chance. One such run must neither excuse a break nor condemn a sound change."""

import pytest

from tests.proof.test_reviews import BROKEN, FIXED, problems
from tests.proof.test_reviews import review as review
from tests.support.initials import APPEND, CODE, FIX, GREEN, TESTS, UNITTEST, case, initials, short, suite

CRASH = "__import__('os')._exit(70)"
CRASH_AT_EXIT = "__import__('atexit').register(__import__('os')._exit, 70)"
FAIL = "self.fail('bad luck')"
ALWAYS = range(1, 99)
REGRESSION = [("regression", ["test_upper"], "names.py:2")]


@pytest.fixture
def chance(tmp_path_factory):
    counters = tmp_path_factory.mktemp("counters")

    def chance(mishap, *, on_base=(), on_change=(), then="pass"):
        """The files and the access for a test whose mishap strikes in the numbered runs of each side."""
        statements = (
            f"old = open('names.py').read() == {CODE!r}",
            f"runs = open(f'{counters}/{{old}}', 'a'); runs.write('.'); runs.flush()",
            f"runs.tell() in ({on_base} if old else {on_change}) and {mishap}",
            then,
        )
        tests = suite(case("first", "pass"), case("moody", "; ".join(statements)), GREEN)
        return {TESTS: tests}, {"paths": [str(counters)]}

    return chance


@pytest.fixture
def unlucky(review, chance):
    def unlucky(new_code, mishap, **when):
        files, access = chance(mishap, **when)
        return review({"names.py": new_code}, files, access=access)

    return unlucky


@pytest.mark.parametrize(
    "when",
    [{"on_base": [1]}, {"on_base": ALWAYS}, {"on_base": [1], "on_change": [1]}],
    ids=["once", "always", "on both sides"],
)
def test_a_crash_on_the_base_excuses_no_test_that_it_never_came_to(unlucky, when):
    run = unlucky(BROKEN, CRASH, **when)
    assert (problems(run), run.proof.preexisting) == (REGRESSION, ())


def test_a_test_that_the_base_never_came_to_may_still_be_red_there(review, chance):
    files, access = chance(CRASH, on_base=ALWAYS)
    files[TESTS] += case("wrong", "assert False")
    run = review({"names.py": FIXED}, files, access=access)
    assert (problems(run), short(run.proof.preexisting)) == ([], ["test_wrong"])


def test_a_chance_failure_on_the_base_excuses_no_steady_one(unlucky):
    run = unlucky(FIXED, FAIL, on_base=[1], then="assert names.initials('a') == 'a'")
    assert problems(run) == [("regression", ["test_moody"], "names.py:2")]


def test_a_test_that_varies_on_the_base_gets_many_chances_on_the_change(unlucky):
    run = unlucky(FIXED, "self.fail(f'old is {old}')", on_base=[1], on_change=range(1, 7))
    assert (problems(run), short(run.proof.flaky)) == ([], ["test_moody"])


@pytest.mark.parametrize(("mishap", "run_of_base"), [(CRASH, 1), (CRASH, 4), (CRASH_AT_EXIT, 2)])
def test_a_mishap_that_the_base_has_too_is_listed_and_accuses_nothing(unlucky, mishap, run_of_base):
    run = unlucky(FIXED, mishap, on_change=[1], on_base=[run_of_base])
    assert (problems(run), run.proof.flaky) == ([], (UNITTEST,))


def test_a_mishap_that_the_base_never_has_is_a_problem(unlucky):
    run = unlucky(FIXED, CRASH, on_change=[1])
    assert [each[:2] for each in problems(run)] == [("unreliable", [UNITTEST])]


def test_a_crash_in_every_run_is_the_commands_failure(unlucky):
    assert problems(unlucky(FIXED, CRASH, on_change=ALWAYS)) == [("command_fails", [], "names.py:2")]


@pytest.mark.parametrize("on_change", [(), [1]], ids=["on the base", "on both sides"])
def test_a_code_run_is_proved_though_its_runner_crashes_at_times(tmp_path, chance, on_change):
    files, access = chance(CRASH, on_base=[1], on_change=on_change)
    check = f"{UNITTEST} -k lower"
    run = initials(tmp_path, FIX, APPEND, files=files, check=check, task={"access": access}).go()
    assert (run.status, short(run.proof.requirements[0].witnesses)) == ("done", ["test_lower"])


def test_a_code_run_may_not_make_a_flaky_test_fail_every_time(tmp_path, chance):
    files, access = chance(FAIL, on_base=[1], on_change=ALWAYS)
    run = initials(tmp_path, FIX, APPEND, files=files, task={"access": access}).go()
    assert "test_moody passed before the change, and fails now" in run.reason
