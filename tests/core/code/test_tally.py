import pytest

from engine.core.code.tally import failing_tests, hidden_tests, tally


@pytest.mark.parametrize(
    ("output", "counts"),
    [
        ("1 failed, 247 passed, 37 skipped in 3.84s", (247, 1, 37)),
        ("\x1b[32m===== 3 passed, 1 xfailed, 2 warnings in 61.20s (0:01:01) =====\x1b[0m", (3, 0, 1)),
        ("282 passed, 29 subtests passed in 1.2s", (282, 0, 0)),
        ("Ran 5 tests in 0.1s\n\nFAILED (failures=1, errors=1, skipped=1)", (2, 2, 1)),
        ("Ran 2 tests in 0.1s\n\nOK (expected failures=1)", (1, 0, 1)),
        ("# tests 4\n# pass 2\n# fail 1\n# skipped 1\n# todo 0", (2, 1, 1)),
        ("Test Suites: 1 failed, 1 total\nTests:       1 failed, 1 skipped, 4 passed, 6 total", (4, 1, 1)),
        (
            "test result: ok. 3 passed; 0 failed; 1 ignored\ntest result: FAILED. 1 passed; 2 failed",
            (4, 2, 1),
        ),
        ("  4 passing (9ms)\n  1 pending\n  2 failing", (4, 2, 1)),
        ("The user said that 3 passed the exam", None),
    ],
)
def test_summaries_of_common_runners(output, counts):
    assert tally(output) == counts


def test_the_names_of_failing_tests():
    output = "FAILED t.py::A::test_one[2]\nERROR: test_two (t.T)\n--- FAIL: TestThree\nnot ok 4 - adds up"
    assert failing_tests(output) == {"test_one", "test_two", "TestThree", "adds up"}


@pytest.mark.parametrize(
    ("before", "after", "hidden"),
    [
        ("1 failed, 9 passed in 1s", "10 passed in 1s", False),
        ("1 failed, 9 passed in 1s", "12 passed in 1s", False),
        ("1 failed, 9 passed in 1s", "9 passed in 1s", True),
        ("1 failed, 9 passed in 1s", "10 passed, 1 skipped in 1s", True),
        ("1 failed, 9 passed in 1s", "1 failed, 10 passed in 1s", True),
        ("1 failed, 9 passed in 1s", "", True),
        ("10 passed in 1s", "8 passed in 1s", False),
        ("10 passed in 1s", "8 passed, 2 skipped in 1s", True),
        ("10 passed in 1s", "no tests ran in 1s", True),
        ("1 error in 1s", "3 passed in 1s", False),
        ("1 error in 1s", "no tests ran in 1s", True),
        ("broken", "fine", False),
    ],
)
def test_whether_a_passing_run_hides_tests(before, after, hidden):
    assert bool(hidden_tests(before, after)) is hidden
