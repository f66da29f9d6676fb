"""Runs that fail by chance. One such run must neither excuse a break nor condemn a sound change."""

import pytest

from tests.proof.test_reviews import BROKEN, FIXED, problems
from tests.proof.test_reviews import review as review
from tests.support.initials import APPEND, CODE, FIX, GREEN, TESTS, UNITTEST, case, initials, short, suite
from tests.support.replies import finish, replace

CRASH = "__import__('os')._exit(70)"
CRASH_AT_EXIT = "__import__('atexit').register(__import__('os')._exit, 70)"
FAIL = "self.fail('bad luck')"
ALWAYS = range(1, 99)
WITH_LINTER = f"{UNITTEST} && ! grep -q upper names.py"
"""It fails after the tests, on the fixed code alone."""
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
    def unlucky(new_code, mishap, verify=UNITTEST, **when):
        files, access = chance(mishap, **when)
        return review({"names.py": new_code}, files, verify, access=access)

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


def test_the_test_that_crashes_the_base_hides_no_other(unlucky):
    run = unlucky(BROKEN, CRASH, on_base=ALWAYS, then="assert False")
    assert (problems(run), short(run.proof.preexisting)) == (REGRESSION, ["test_moody"])


def test_a_crash_on_the_base_excuses_no_new_test(review, chance):
    files, access = chance(CRASH, on_base=ALWAYS)
    run = review({"names.py": FIXED, TESTS: files[TESTS] + case("wrong", "assert 0")}, files, access=access)
    assert [each[:2] for each in problems(run)] == [("new_test_fails", ["test_wrong"])]


@pytest.mark.parametrize("error", ["bad luck", "another"])
def test_a_chance_failure_on_the_base_excuses_no_steady_one(unlucky, error):
    run = unlucky(FIXED, FAIL, on_base=[1], then=f"names.initials('a') == 'a' or self.fail({error!r})")
    assert problems(run) == [("regression", ["test_moody"], "names.py:2")]


def test_a_mishap_on_the_base_excuses_no_linter(unlucky):
    run = unlucky(FIXED, CRASH_AT_EXIT, WITH_LINTER, on_base=[1])
    assert problems(run) == [("command_fails", [], "names.py:2")]


def test_a_command_that_fails_for_no_test_on_both_sides_is_named(review):
    run = review({"names.py": FIXED}, verify=f"{UNITTEST} && false")
    assert (problems(run), run.proof.preexisting) == ([], (f"{UNITTEST} && false",))


def test_a_test_that_varies_on_the_base_gets_many_chances_on_the_change(unlucky):
    run = unlucky(FIXED, "self.fail(names.initials('a'))", on_base=[1], on_change=range(1, 7))
    assert (problems(run), short(run.proof.flaky)) == ([], ["test_moody"])


@pytest.mark.parametrize(
    ("mishap", "on_base", "on_change"),
    [(CRASH, [1], [1, 2, 3]), (CRASH, [4], [1]), (CRASH_AT_EXIT, [2], [1])],
)
def test_a_mishap_that_the_base_has_too_is_listed_and_accuses_nothing(unlucky, mishap, on_base, on_change):
    run = unlucky(FIXED, mishap, on_base=on_base, on_change=on_change)
    assert (problems(run), run.proof.flaky) == ([], (UNITTEST,))


@pytest.mark.parametrize("linter", ["true", "grep -q upper names.py"], ids=["green base", "red base"])
def test_a_mishap_that_the_base_never_has_is_a_problem(unlucky, linter):
    (issue,) = unlucky(FIXED, CRASH, f"{UNITTEST} && {linter}", on_change=[1]).issues
    assert issue.finding.claim.endswith(
        "ended badly in one run of the change, and in no run before it: "
        "unittest stopped before it had run all of its tests."
    )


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


def test_a_code_run_must_end_a_crash_that_the_base_always_has(tmp_path, chance):
    files, access = chance(CRASH, on_base=ALWAYS, on_change=[1])
    check = f"{UNITTEST} -k lower"
    run = initials(tmp_path, FIX, APPEND, files=files, check=check, task={"access": access}).go()
    assert (run.status, "stopped before it had run all of its tests" in run.reason) == ("blocked", True)


@pytest.mark.parametrize(
    ("edits", "faults"), [((), []), ((replace("names.py", "())", "())  # BAD"),), ["command_fails"])]
)
def test_dismissing_a_mishap_forgives_its_command_nothing_else(tmp_path, chance, edits, faults):
    files, access = chance(CRASH, on_change=[1])
    bench = initials(
        tmp_path,
        files=files,
        verify=f"{UNITTEST} && ! grep -q BAD names.py",
        check=f"{UNITTEST} -k lower",
        task={"access": access},
        executor=[finish(FIX, APPEND), finish(*edits)],
    )
    (issue,) = bench.go().issues
    assert issue.finding.fault.kind == "unreliable"
    run = bench.resume(lambda run: run.failed and run.failed.failures, dismiss=[issue.finding.id])
    assert ([fault.kind for fault in run.verification.faults], run.status == "done") == (faults, not faults)
