"""Reports pytest's results, and names the running test. PYTEST_DONT_REWRITE"""

import os
import re
from functools import lru_cache

from pluggy import HookimplMarker
from probe_engine_board import WATCH, board, note_test
from probe_engine_report import HAS_BATCH, Wanted, claim, real_path

hook = HookimplMarker("pytest")
_NO_TESTS = 5
_ONLY_SUBTESTS_FAILED = re.compile(r"contains \d+ failed subtest", re.IGNORECASE)


@hook(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config):
    """The first hook to run, so that the report is open before any of the project's code can exit."""
    report = claim("pytest")
    if report:
        reporter = _Reporter(report, early_config)
        early_config.pluginmanager.register(reporter, "probe-engine-reporter")
        early_config.add_cleanup(reporter.close)
    if report and report.list_only:
        early_config.pluginmanager.register(_Lister(reporter))
        early_config.known_args_namespace.no_cov = (
            True  # With no test run, pytest-cov's threshold would fail.
        )
    error = ((yield).excinfo or (None, None))[1]
    if report and hasattr(error, "path"):
        cause = getattr(error, "cause", None) or error.excinfo[1]
        report.add(str(error.path), None, "failed", type(cause).__name__ + ": " + str(cause), loads=False)


@hook(tryfirst=True)
def pytest_configure(config):
    reporter = config.pluginmanager.get_plugin("probe-engine-reporter")
    from_xdist = getattr(config, "workerinput", {})
    if not reporter and "probe_engine_only" not in from_xdist:
        return
    only = reporter.report.only if reporter else from_xdist["probe_engine_only"]
    if only is not None:
        config.pluginmanager.register(_Narrower(only, config))
    if WATCH:
        config.pluginmanager.register(_TestNamer(config))
    config.option.continue_on_collection_errors = True
    config.option.maxfail = 1 if reporter and reporter.report.stop_at_failure else 0
    config.option.stepwise = False


def _place(config, nodeid):
    path, _, name = nodeid.partition("::")
    return _file_at(config, path), name or None


@lru_cache(maxsize=64)
def _file_at(config, path):
    return os.path.join(str(getattr(config, "rootpath", None) or config.rootdir), path)


def _gist(result):
    crash = getattr(result.longrepr, "reprcrash", None)
    if crash:
        return crash.message
    lines = str(result.longrepr).splitlines()
    errors = [line[1:].strip() for line in lines if line.startswith("E  ")]
    raised = [line.split("EXCEPTION: ", 1)[1] for line in lines if line.startswith("UNEXPECTED EXCEPTION: ")]
    return "\n".join(raised or errors or lines[-12:])


def _reason(result):
    if hasattr(result, "wasxfail"):
        return ("It is expected to fail. " + result.wasxfail).strip()
    reason = result.longrepr[2] if isinstance(result.longrepr, (tuple, list)) else ""
    return re.sub(r"^Skipped:? ?", "", reason)


def _shown(value, result):
    if not type(result).__module__.startswith("_pytest"):  # It is from the plugin pytest-subtests.
        return repr(value)
    # pytest has called `repr` already, and calls it once more on a result that comes from an xdist worker.
    return value[1:-1] if hasattr(result, "node") and value[:1] in ("'", '"') else value


def _description(result):
    """As unittest describes a subtest."""
    subtest = result.context
    values = ", ".join(name + "=" + _shown(value, result) for name, value in subtest.kwargs.items())
    parts = ["[{}]".format(subtest.msg) if subtest.msg is not None else "", values and "(" + values + ")"]
    return " ".join(filter(None, parts)) or "(<subtest>)"


class _Reporter:
    def __init__(self, report, config):
        self.report, self._config = report, config
        self._seen = set()
        self._finished = False
        self._runs_tests = True
        self._has_total = False

    @hook(tryfirst=True)
    def pytest_cmdline_main(self, config):
        listings = ("help", "version", "collectonly", "markers", "showfixtures", "setuponly", "setupplan")
        self._runs_tests = not any(getattr(config.option, name, False) for name in listings)

    @hook(optionalhook=True)
    def pytest_configure_node(self, node):
        node.workerinput["probe_engine_only"] = self.report.only

    def pytest_collection_finish(self, session):
        self._expect(len(session.items))

    @hook(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids):
        self._expect(len(ids))

    def _expect(self, total):
        if not self._has_total:  # Every worker of xdist collects all of the tests.
            self._has_total = True
            self.report.expect(total)

    def add_listed(self, item):
        self.report.add(*_place(self._config, item.nodeid), "skipped")
        self._seen.add(item.nodeid)

    def pytest_collectreport(self, report):
        file, name = _place(self._config, report.nodeid)
        if report.failed:
            self.report.add(file, name, "failed", _gist(report), loads=False)
        elif report.skipped:
            self.report.add(file, name, "skipped", _reason(report))

    def pytest_runtest_logreport(self, report):
        if report.when != "call" and report.outcome == "passed" and not hasattr(report, "wasxfail"):
            return
        file, name = _place(self._config, report.nodeid)
        is_subtest = hasattr(getattr(report, "context", None), "kwargs")
        if is_subtest:
            name = self.report.subtest_name(file, name, _description(report))
        verdict = report.longrepr if isinstance(report.longrepr, str) else ""
        if report.failed and _ONLY_SUBTESTS_FAILED.match(verdict):
            self.report.add(file, name, "passed")
        elif report.failed:
            self.report.add(file, name, "failed", _gist(report))
        elif report.skipped or hasattr(report, "wasxfail"):
            self.report.add(file, name, "skipped", _reason(report))
        elif report.passed and report.when == "call":
            self.report.add(file, name, "passed")
        else:
            return
        if not is_subtest:
            self._seen.add(report.nodeid)

    @hook(hookwrapper=True)
    def pytest_runtestloop(self, session):
        stopped = (yield).excinfo
        # With xdist, only the workers hold the items.
        expected = len({item.nodeid for item in getattr(session, "items", ())}) or session.testscollected
        self._finished = not stopped and len(self._seen) >= expected

    def pytest_sessionfinish(self, session):
        # The tests asked for may be those of the command's next runner, which must still be reached.
        if self.report.only is not None and session.exitstatus == _NO_TESTS:
            session.exitstatus = 0

    def close(self):
        if self._runs_tests:
            self.report.close(self._finished)
        else:
            self.report.discard()


class _Lister:
    def __init__(self, reporter):
        self._reporter = reporter

    @hook(hookwrapper=True)
    def pytest_cmdline_main(self, config):
        """Keeps xdist from starting workers, each of which would collect the tests again."""
        if hasattr(config.option, "numprocesses"):
            vars(config.option).update(numprocesses=0, dist="no", distload=False, tx=[])
        yield

    @hook(tryfirst=True)
    def pytest_runtestloop(self, session):
        if HAS_BATCH:
            from probe_engine_batch import try_batch

            tests = [(item, *_place(session.config, item.nodeid)) for item in session.items]
            try_batch(self._reporter.report, tests, _RunInFork(session, self._reporter).run)
        for item in session.items:
            self._reporter.add_listed(item)
        return True


class _RunInFork:
    def __init__(self, session, reporter):
        self._session, self._reporter = session, reporter
        self._outcome = None

    def run(self, items, tell):
        config = self._session.config
        config.pluginmanager.unregister(self._reporter)
        config.pluginmanager.register(self)
        config.option.tbstyle = "no"  # Nobody reads it, and it takes longer than most tests.
        for position, item in enumerate(items, 1):
            self._outcome = "skipped"
            following = items[position] if position < len(items) else None
            config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            tell(self._outcome)
            if self._outcome != "passed":
                return

    def pytest_runtest_logreport(self, report):
        is_plain_call = report.when == "call" and not hasattr(report, "wasxfail")
        if report.failed:
            self._outcome = "failed"
            self._session.shouldfail = "A test has failed."  # This makes pytest tear all fixtures down.
        elif report.passed and is_plain_call and self._outcome != "failed":
            self._outcome = "passed"


class _Narrower:
    def __init__(self, only, config):
        self._only, self._wanted, self._config = only, Wanted(only), config

    @hook(tryfirst=True)
    def pytest_make_collect_report(self, collector):
        """Spares the import of the other files."""
        file, name = _place(self._config, collector.nodeid)
        if name or not os.path.isfile(file) or file.endswith("__init__.py") or self._wanted.has(file):
            return None
        from _pytest.runner import CollectReport

        return CollectReport(collector.nodeid, "passed", None, [])

    def pytest_collection_modifyitems(self, items):
        places = [(item, *_place(self._config, item.nodeid)) for item in items]
        collected = {(real_path(file), name) for _, file, name in places}
        # The engine shortens ids and blanks parts of them. One that matches nothing means all parameters.
        loose = Wanted(
            {
                file: [name.partition("[")[0] for name in names if (file, name) not in collected]
                for file, names in self._only.items()
            }
        )
        items[:] = [
            item
            for item, file, name in places
            if self._wanted.has(file, name) or loose.has(file, name and name.partition("[")[0])
        ]


class _TestNamer:
    """A test has run what its fixtures ran, even those that an earlier test had set up."""

    def __init__(self, config):
        self._config = config
        self._shared_fixtures = {}
        self._slots = None

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item):
        if not board.claim():
            yield
            return
        board.settle()
        self._slots = 0
        request = getattr(item, "_request", None)  # pytest drops it before the test is over.
        yield
        slots, self._slots = self._slots | board.take(), None
        for fixture in getattr(request, "_fixture_defs", {}).values():
            slots |= self._shared_fixtures.get(fixture, 0)
        if slots:
            note_test(*_place(self._config, item.nodeid), slots)

    @hook(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef):
        if self._slots is None or fixturedef.scope == "function":
            yield
            return
        earlier, self._slots = self._slots | board.take(), 0
        yield
        self._shared_fixtures[fixturedef] = self._slots | board.take()
        self._slots = earlier | self._shared_fixtures[fixturedef]

    def pytest_unconfigure(self):
        board.settle()
