"""Tries a batch of mutants, each in a fork of a runner that has already collected its tests.

It gives a result only where it is sure of it. The engine starts the runner afresh for any other mutant.
"""

import json
import os
import random
import select
import signal
from collections import namedtuple
from contextlib import suppress
from os import _exit, write  # By name, so that a test which mocks the module does not catch our calls.
from time import monotonic

from probe_engine_board import PLUGINS
from probe_engine_leftovers import Surroundings
from probe_engine_swaps import LiveFile, NeedsFreshStart

_MARKS = {"passed": b"+", "failed": b"-", "skipped": b"?"}
_LEAST_PATIENCE_SECONDS = 4
_PATIENCE_WITHOUT_MUTANT_SECONDS = 60
_SLOW_SECONDS = 0.25

_Run = namedtuple("_Run", "passed ending")
"""How many tests passed. The ending is `passed`, `failed`, `stalled` or `unclear`."""


def try_batch(report, tests, run_tests):
    """`tests` pairs each of the runner's tests with its file and name.

    `run_tests(tests, tell)` is called in a fork. It calls `tell` with the outcome of each test in turn, and
    stops after the first that has not passed.
    """
    with open(os.path.join(PLUGINS, "batch.json")) as file:
        batch = json.load(file)
    with suppress(NeedsFreshStart, OSError):
        trials = _Trials(batch, tests, run_tests)
        for position, mutant in enumerate(batch["mutants"]):
            result = trials.result_of(mutant)
            if result:
                report.add_mutant(dict(result, position=position))


class _Trials:
    """A test is known here by its position in the runner's own order."""

    def __init__(self, batch, tests, run_tests):
        self._tests, self._run_tests = [test for test, _, _ in tests], run_tests
        real = {file: os.path.realpath(file) for file in {file for _, file, _ in tests} if file}
        self._ids = ["{}::{}".format(real.get(file), name) for _, file, name in tests]
        self._asked = batch["tests"]
        likeliest = set(batch["likeliest_files"])
        self._likeliest = {test for test, (_, file, _) in enumerate(tests) if real.get(file) in likeliest}
        self._surroundings = Surroundings(batch["folders"], batch["has_own_network"])
        self._files = {}
        self._have_noticed = set()
        self._seconds = {}
        self._sound_orders = []
        self._patience = _LEAST_PATIENCE_SECONDS

    def result_of(self, mutant):
        ids = {self._asked[position] for position in mutant["tests"]}
        order = sorted((test for test, name in enumerate(self._ids) if name in ids), key=self._rank)
        if not order:
            return None
        try:
            if mutant["path"] not in self._files:
                self._files[mutant["path"]] = LiveFile(mutant["path"])
            file = self._files[mutant["path"]]
            text, replacements = file.swap_for(mutant)
        except (NeedsFreshStart, SyntaxError, ValueError, RecursionError):
            return None
        while True:
            patience = self._patience
            with file.reading(text):
                run = self._fork(order, replacements)
            self._surroundings.restore()
            if run.ending == "passed":
                return {"noticed": False, "passed": len({self._ids[test] for test in order})}
            if run.ending == "unclear" or not self._passes_without_mutant(order[: run.passed + 1]):
                return None
            if run.ending == "failed":
                self._have_noticed.add(order[run.passed])
            # A test that has turned out to be slow by itself now gets more time.
            if run.ending == "failed" or self._patience == patience:
                return {"noticed": True, "passed": run.passed}

    def _rank(self, test):
        """Tests of one rank keep their order, so that they still share their fixtures."""
        is_slow = self._seconds.get(test, 0) > _SLOW_SECONDS
        return test not in self._have_noticed, test not in self._likeliest, is_slow

    def _passes_without_mutant(self, order):
        """The tests before the failing one run too, since it may fail only because it comes after them."""
        if any(sound[: len(order)] == order for sound in self._sound_orders):
            return True
        run = self._fork(order, None)
        self._surroundings.restore()
        if run.ending == "stalled":
            raise NeedsFreshStart("the tests hang in a fork")
        if run.ending == "passed":
            self._sound_orders.append(order)
        return run.ending == "passed"

    def _fork(self, order, replacements):
        """`replacements` is None for a fork without a mutant."""
        reading, writing = os.pipe()
        randomness = random.getstate()
        child = os.fork()
        if not child:
            try:
                os.setpgid(0, 0)
                os.close(reading)
                random.setstate(randomness)  # Python seeds it anew in a fork, but the project may have.
                for function, code in replacements or ():
                    function.__code__ = code
                tests = [self._tests[test] for test in order]
                self._run_tests(tests, lambda outcome: write(writing, _MARKS[outcome]))
            finally:
                _exit(0)
        os.close(writing)
        try:
            return self._follow(reading, order, has_mutant=replacements is not None)
        finally:
            for kill in (os.killpg, os.kill):
                with suppress(OSError):
                    kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            os.close(reading)

    def _follow(self, pipe, order, has_mutant):
        """Waits for each test, and then for the fork to tear its fixtures down."""
        patience = self._patience if has_mutant else _PATIENCE_WITHOUT_MUTANT_SECONDS
        run = _Run(len(order), "passed")
        for count, test in enumerate(order):
            started = monotonic()
            if not select.select([pipe], [], [], patience)[0]:
                return _Run(count, "stalled")
            mark = os.read(pipe, 1)
            if mark != _MARKS["passed"]:
                run = _Run(count, "failed" if mark == _MARKS["failed"] else "unclear")
                break
            seconds = monotonic() - started
            if not has_mutant:
                self._patience = max(self._patience, 4 * seconds)
            if count:  # The first one bears the time of the shared fixtures.
                self._seconds[test] = seconds
        has_ended = select.select([pipe], [], [], patience)[0] and not os.read(pipe, 1)
        return run if has_ended or run.ending != "passed" else _Run(run.passed, "unclear")
