"""A test file counts as only extended if none of its old tests can have changed."""

import pytest

from engine.syntax.added_tests import added_tests

OLD = """\
from shop import total


def test_empty():
    assert total([]) == 0


class TestCart:
    def test_one(self):
        assert total([1]) == 1
"""
FUNCTION = "\n\ndef test_two():\n    assert total([1, 1]) == 2\n"
METHOD = "\n    @mark.slow\n    async def test_many(self):\n        pass\n"


@pytest.mark.parametrize(
    ("after", "added"),
    [
        (OLD + FUNCTION, ["test_two"]),
        (OLD + METHOD + FUNCTION, ["TestCart::test_many", "test_two"]),
        (OLD + "\n\nclass TestTax:\n    rate = 2\n" + METHOD, ["TestTax"]),
        ("import math\n" + OLD + FUNCTION + "    # A note.\n    assert math.pi\n", ["test_two"]),
        (OLD.replace("total\n", "tax, total\n", 1) + FUNCTION + "    assert tax\n", ["test_two"]),
    ],
)
def test_whole_tests_and_their_imports_are_additions(after, added):
    assert added_tests(OLD, after) == added


@pytest.mark.parametrize(
    "other_change",
    [
        OLD.replace("== 0", "== 1"),
        OLD.replace("def test_empty", "@skip\ndef test_empty"),
        OLD.replace("test_empty():\n", "test_empty():\n    return\n"),
        OLD.replace("test_empty", "test_nothing"),
        OLD + "\n    def setup_method(self):\n        pass\n",
        OLD + "\n\ndef test_empty():\n    pass\n",
        OLD + "\n\nclass total:\n    def test_it(self): ...\n",
        OLD + "\npytestmark = skip\n",
        OLD + "\nfrom fakes import total\n",
        OLD + "\nfrom fakes import *\n",
        OLD + "\nfrom fixtures import legacy_rounding\n",
        "from __future__ import annotations\n" + OLD,
        OLD + METHOD + "\n\nclass TestHeir(TestCart):\n    def test_own(self): ...\n",
        OLD + "\ndef (",
    ],
)
def test_anything_else_leaves_the_whole_file_to_be_run(other_change):
    assert added_tests(OLD, other_change + FUNCTION) == []
