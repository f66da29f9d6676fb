"""The line at which a broken test is placed."""

import pytest

from tests.proof.test_reviews import problems
from tests.proof.test_reviews import review as review

WORDS = "    words = name.split()\n"
SAME_WORDS = "    words = name.strip().split()\n"
LETTERS = "    letters = [word[0] for word in words]\n"
WRONG_LETTERS = "    letters = [word.title() for word in words]\n"


def initials(*body):
    return {"names.py": "def initials(name):\n" + "".join(body) + "    return ''.join(letters)\n"}


@pytest.mark.parametrize(
    ("body", "line"),
    [
        pytest.param([WORDS, WRONG_LETTERS], 3, id="alone"),
        pytest.param([SAME_WORDS, WRONG_LETTERS], 3, id="below a harmless edit"),
        pytest.param([WORDS, "    words = list(words)\n", WRONG_LETTERS], 4, id="below a harmless new line"),
        pytest.param([SAME_WORDS, "    words = sorted(words, key=len)[:1]\n", LETTERS], 3, id="a new line"),
    ],
)
def test_a_break_in_the_middle_of_a_function_is_placed_on_its_own_line(review, body, line):
    run = review(initials(*body), initials(WORDS, LETTERS))
    assert problems(run) == [("regression", ["test_upper"], f"names.py:{line}")]
