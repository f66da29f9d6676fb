"""Reports unittest's results, by listening to whichever result object the outermost suite is given."""

import os
import re
import sys
from functools import partial, wraps

from probe_engine_board import board, note_test
from probe_engine_report import HAS_BATCH, REQUEST, Wanted, claim

_OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addSubTest": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def install(unittest):
    start, run = unittest.TestProgram.__init__, unittest.TestSuite.run
    load = unittest.TestLoader.loadTestsFromName
    waiting = []  # A program's report, opened before the tests are imported and not yet used by a suite.

    @wraps(start)
    def start_program(*args, **kwargs):
        report = claim("unittest")
        waiting.extend([report] if report else [])
        try:
            start(*args, **kwargs)
        finally:
            if report in waiting:
                waiting.pop().close(False)

    @wraps(load)
    def load_name(loader, name, module=None):
        try:
            return load(loader, name, module)
        except Exception as error:  # unittest itself goes on only after an ImportError.
            if not waiting:
                raise
            return loader.suiteClass([unittest.loader._FailedTest(name, error)])

    @wraps(run)
    def run_suite(suite, result, *args, **kwargs):
        report = waiting.pop() if waiting else claim("unittest")
        if not report:
            return run(suite, result, *args, **kwargs)
        # To run no tests is an error, which would keep the command from its next runner.
        wanted = None if report.only is None else Wanted(report.only)
        if wanted and any(_is_wanted(test, wanted) for test in _tests_in(suite)):
            _narrow(suite, wanted)
        if HAS_BATCH and _has_plain_suites(suite, unittest):
            from probe_engine_batch import try_batch

            tests = [(test, *_place(test)[:2]) for test in _tests_in(suite) if hasattr(test, "id")]
            try_batch(report, tests, partial(_run_in_fork, unittest))
        report.expect(sum(1 for _ in _tests_in(suite)))
        result.failfast = report.stop_at_failure
        listeners = _Listener(result, report).methods()
        vars(result).update(listeners)
        finished = False
        try:
            returned = _list(suite, result) if report.list_only else run(suite, result, *args, **kwargs)
            finished = not result.shouldStop
            return returned
        finally:
            for name in listeners:
                vars(result).pop(name, None)
            report.close(finished)

    unittest.TestProgram.__init__ = start_program
    unittest.TestLoader.loadTestsFromName = load_name
    unittest.TestSuite.run = run_suite


def install_in_django(module):
    """To list the tests, Django needs neither workers nor its databases, which take long to migrate.

    A batch of mutants does need the databases.
    """
    runner = module.DiscoverRunner
    build_suite = runner.build_suite

    @wraps(build_suite)
    def build_suite_to_list(self, *args, **kwargs):
        self.parallel = 1
        # A project's own version of these steps may write to a database, which must then be the tests' one.
        steps = ("run_tests", "setup_databases", "run_suite", "teardown_databases")
        if not HAS_BATCH and all(getattr(type(self), step) is getattr(runner, step) for step in steps):
            self.get_databases = lambda suite: {}
        return build_suite(self, *args, **kwargs)

    if REQUEST["list_only"]:
        runner.build_suite = build_suite_to_list


def _list(suite, result):
    for test in _tests_in(suite):
        if type(test).__module__ == "unittest.loader":  # It stands for a module that did not load.
            test(result)
        else:
            result.startTest(test)
            result.addSkip(test, "")
            result.stopTest(test)
    return result


def _has_plain_suites(suite, unittest):
    """A fork takes the tests out of their suites, which would lose whatever a suite does around them."""
    inner = (test for test in suite._tests if hasattr(test, "_tests"))
    return type(suite) is unittest.TestSuite and all(_has_plain_suites(each, unittest) for each in inner)


def _run_in_fork(unittest, tests, tell):
    class Result(unittest.TestResult):
        is_passing = False

        def addSuccess(self, test):
            self.is_passing = True

        def stopTest(self, test):
            if self.is_passing and self.wasSuccessful():
                tell("passed")
            else:
                self.stop()
            self.is_passing = False

    result = Result()
    result.failfast = True
    unittest.TestSuite(tests).run(result)
    if not result.wasSuccessful():
        tell("failed")


class _Listener:
    def __init__(self, result, report):
        self._result, self._report = result, report
        self._names_tests = board.claim()
        board.settle()
        self._has_outcome = self._has_subtests = False
        self._class, self._class_slots, self._module_slots = None, 0, 0

    def methods(self):
        """Each one tells us, and then the result object."""
        ours = {name: partial(self._add, name) for name in _OUTCOMES}
        ours.update(startTest=self._start, stopTest=self._stop)
        return {name: self._method(name, ours[name]) for name in ours if hasattr(self._result, name)}

    def _method(self, name, ours):
        original = getattr(self._result, name)

        def method(test, *details, **options):
            ours(test, *details, *options.values())
            return original(test, *details, **options)

        return method

    def _start(self, test):
        self._has_outcome = self._has_subtests = False
        slots = board.settle() if self._names_tests else 0
        # What ran just before the first test of a class or module has set it up for all of its tests.
        if type(test).__module__ != getattr(self._class, "__module__", None):
            self._module_slots = (
                slots if hasattr(sys.modules.get(type(test).__module__), "setUpModule") else 0
            )
        if type(test) is not self._class:
            self._class, self._class_slots = type(test), slots

    def _stop(self, test):
        file, name, _ = _place(test)
        if self._has_subtests and not self._has_outcome:  # unittest says nothing of their parent.
            self._report.add(file, name, "passed")
        if self._names_tests:
            note_test(file, name, board.take() | self._class_slots | self._module_slots)

    def _add(self, method, test, *details):
        error = details[-1] if details and isinstance(details[-1], tuple) else None
        outcome = _OUTCOMES[method]
        if method == "addSubTest":
            test, outcome = details[0], "failed" if error else "passed"
        file, name, is_test = _place(test)
        if hasattr(test, "_subDescription"):
            self._has_subtests = True
            name = self._report.subtest_name(file, name, test._subDescription())
        else:
            self._has_outcome = True
        if outcome == "skipped":
            message = str(details[0]) if method == "addSkip" else "It is expected to fail."
        else:
            message = _gist(error, is_test) if outcome == "failed" else ""
        self._report.add(file, name, outcome, message, loads=is_test or outcome != "failed")


def _gist(error, is_test):
    if not error:
        return "It passed, but is marked as an expected failure."
    from traceback import format_exception_only

    text = "".join(format_exception_only(*error[:2])).strip()
    # A failed import is raised again with the first traceback as its text.
    return text.splitlines()[-1] if not is_test and "Traceback" in text else text


def _place(test):
    """The file, the name in it, and whether this is a test rather than a stand-in for a module or class."""
    kind = type(test)
    if kind.__name__ == "_SubTest":
        return _place(test.test_case)
    if kind.__module__ == "unittest.loader":
        # Loaded by name, a module is known only by its last part, but the error has the file.
        file = _file_in_error(test)
        return (file, None, False) if file else (*_find(test._testMethodName), False)
    if kind.__name__ == "_ErrorHolder":
        fixture, dotted = re.match(r"(\w*) ?\(?([^)]*)", test.description).groups()
        file, name = _find(dotted)
        if fixture.startswith("tearDown"):
            return file, "::".join(filter(None, (name, fixture))), True
        return file, name, False
    if hasattr(test, "_dt_test"):
        return test._dt_test.filename and os.path.abspath(test._dt_test.filename), test.id(), True
    file, prefix = _file_of(kind.__module__), kind.__module__ + "."
    if not file or not test.id().startswith(prefix):
        return None, test.id(), True
    return file, test.id()[len(prefix) :].replace(".", "::", 1), True


def _file_in_error(test):
    frame = r'File "([^"]*/' + re.escape(test._testMethodName) + r'\.py)"'
    found = re.search(frame, str(getattr(test, "_exception", "")))
    return found and found.group(1)


def _file_of(module):
    file = getattr(sys.modules.get(module), "__file__", None)
    return file and os.path.abspath(file)


def _find(dotted):
    """The file of the longest start of a dotted name, and the rest. The module may have failed to import."""
    parts = dotted.split(".")
    for end in range(len(parts), 0, -1):
        stems = [os.path.join(folder, *parts[:end]) for folder in sys.path]
        files = [_file_of(".".join(parts[:end]))] + [
            stem + e for stem in stems for e in (".py", "/__init__.py")
        ]
        for file in filter(os.path.isfile, filter(None, files)):
            return os.path.abspath(file), "::".join(parts[end:]) or None
    return None, dotted


def _tests_in(suite):
    for test in suite._tests:
        yield from _tests_in(test) if hasattr(test, "_tests") else [test]


def _is_wanted(test, wanted):
    file, name, is_test = _place(test) if hasattr(test, "id") else (None, None, True)
    return not file or wanted.has(file, name if is_test else None)


def _narrow(suite, wanted):
    suite._tests = [test for test in suite._tests if hasattr(test, "_tests") or _is_wanted(test, wanted)]
    for inner in suite._tests:
        if hasattr(inner, "_tests"):
            _narrow(inner, wanted)
