"""A runner tries mutants in forks, and says nothing of those for which a fork could mislead it."""

import zlib

import pytest

from engine.core.proof.batch import Batch, BatchedMutant

SHOP = """
import functools, pathlib, time

def numbers():
    yield 1
    yield 2

started = numbers()

def doubled(function):
    @functools.wraps(function)
    def wrapper(n, times=2):
        return function(n) * times
    return wrapper

@doubled
def price(n):
    unused = 0
    return n + 1

def save():
    pathlib.Path("saved").write_text("yes")

def tax():
    return 20
"""
TESTS = """
import os, subprocess, sys, unittest
import shop

seen, data = [], open("data.txt")

class Shop(unittest.TestCase):
    def test_price(self):
        with self.subTest():
            self.assertEqual(shop.price(1), 4)
    def test_save(self):
        shop.save()
        self.assertTrue(os.path.exists("saved"))
    def test_child(self):
        subprocess.run([sys.executable, "-Bc", "import shop; assert shop.tax() == 20"], check=True)
    def test_numbers(self):
        self.assertEqual(list(shop.started), [1, 2])
    def test_reads(self):
        self.assertEqual(data.read(), "data")
    def test_needs_another(self):
        self.assertTrue(seen)
    def test_skips(self):
        self.skipTest("no")
    def test_appends(self):
        with open("data.txt", "a") as file:
            file.write("more")
"""
COMMANDS = ["PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest", "python -m unittest"]
HARMLESS = "unused = 0", "unused = 1"


def tried(trial, command, edits, *, start="", shop=SHOP):
    """For each (old, new, test): whether it was noticed, or None if it needs a fresh start."""
    tests = sorted({test for _, _, test in edits})
    mutants = [
        BatchedMutant(
            path="shop.py",
            checksum=zlib.crc32(SHOP.encode()),
            start=SHOP.index(old),
            end=SHOP.index(old) + len(old),
            replacement=new,
            tests=(tests.index(test),),
        )
        for old, new, test in edits
    ]
    report = trial.run(
        command,
        {"shop.py": shop, "test_shop.py": start + TESTS, "data.txt": "data"},
        only=[f"test_shop.py::Shop::test_{test}" for test in tests],
        list_only=True,
        batch=Batch(mutants=tuple(mutants)),
    )
    assert trial.code == 0 and report.flaw is None
    assert (trial.root / "shop.py").read_bytes() == shop.encode()
    noticed = {each.position: each.noticed for each in report.mutants}
    return [noticed.get(position) for position in range(len(edits))]


@pytest.mark.parametrize("command", [*COMMANDS, pytest.param("pytest -n 2", marks=pytest.mark.runners)])
def test_a_fork_gives_the_verdict_of_a_fresh_start_or_none(trial, command):
    expected = {
        ("n + 1", "n - 1", "price"): True,
        (*HARMLESS, "price"): False,
        ("* times", "- times", "price"): True,  # In a closure that the import has made.
        ("unused = 0", "unused = 0\n    longer = [n for n in ()]", "price"): False,
        ("return 20", "return 21", "child"): True,
        ('"yes"', '"no"', "save"): False,
        ('.write_text("yes")', "", "save"): True,  # The fork before it has left that file.
        (*HARMLESS, "reads"): False,
        ("unused = 0", "unused = 2", "reads"): False,  # The fork before it has read to the end.
        ("times=2", "times=3", "price"): None,
        ("@doubled", "", "price"): None,
        ("started = numbers()", "started = []", "numbers"): None,
        ("yield 2", "yield 3", "numbers"): None,
        ("unused = 0", "yield", "price"): None,
        ("unused = 0", "unused = (", "price"): None,
        ("unused = 0", "__import__('os')._exit(0)", "price"): None,
        (*HARMLESS, "needs_another"): None,
        (*HARMLESS, "skips"): None,
        (*HARMLESS, "is_missing"): None,
    }
    assert dict(zip(expected, tried(trial, command, list(expected)), strict=True)) == expected


def test_a_batch_ends_once_a_test_has_changed_a_file(trial):
    edits = [(*HARMLESS, "reads"), (*HARMLESS, "appends"), (*HARMLESS, "reads")]
    assert tried(trial, COMMANDS[1], edits) == [False, None, None]


@pytest.mark.parametrize(
    "start",
    [
        "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()",
        "import socket; pair = socket.socketpair()",
    ],
)
def test_a_runner_with_a_thread_or_a_connection_does_not_fork(trial, start):
    assert tried(trial, COMMANDS[1], [(*HARMLESS, "price")], start=start) == [None]


@pytest.mark.parametrize(
    ("shop", "noticed"), [("\ufeff" + SHOP.replace("\n", "\r\n"), True), ("# Rewritten.\n" + SHOP, None)]
)
def test_the_file_must_have_the_text_that_was_mutated(trial, shop, noticed):
    edits = [("n + 1", "n - 1", "price"), ("return 20", "return 21", "child")]
    assert tried(trial, COMMANDS[1], edits, shop=shop) == [noticed, noticed]


@pytest.mark.runners
def test_a_mutant_that_hangs_is_noticed_and_does_not_hold_up_the_others(trial):
    edits = [("unused = 0", "time.sleep(1000)", "price"), ("n + 1", "n - 1", "price")]
    assert tried(trial, COMMANDS[1], edits) == [True, True]
