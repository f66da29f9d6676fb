"""Which causes are named for tests that say nothing, and that the flags beside them work."""

import os
from types import SimpleNamespace

import pytest

from engine.core.code.comparison import Results
from engine.core.events import Options
from engine.core.guesses import Guesses
from engine.core.proof.request import EVERYTHING
from engine.core.snapshot import BASE
from engine.environment.dependencies import declared
from engine.environment.server_programs import find_server
from engine.environment.servers import Postgres
from engine.proof.withheld import withheld
from engine.proof.withheld_tests import SAMPLE
from tests.workspace.bench import write

VERIFY = "python -m unittest"
HEAD = "import os, socket, unittest\n\nclass T(unittest.TestCase):\n    def test_green(self): pass\n"


class Steps:
    """Runs commands as a step's tools do, and counts them."""

    def __init__(self, workspace, snapshot):
        task = workspace._runner.task
        self.run = SimpleNamespace(task=task, snapshot=snapshot, options=Options(), guesses=Guesses())
        self.workspace, self.calls = workspace, {}

    def test(self, purpose, snapshot, commands, *, request=EVERYTHING, seconds=60):
        key = (snapshot, *commands, request)
        if key not in self.calls:
            self.calls[key] = self.workspace.test(snapshot, commands, seconds=seconds, request=request)
        return [Results(*each) for each in self.calls[key]]


@pytest.fixture
def causes(bench, monkeypatch):
    monkeypatch.setattr("engine.proof.withheld_servers.ports_in_use", lambda: causes.ports_in_use)

    def causes(tests="", files=(), change=(), verify=VERIFY, newly_failing=(), **task):
        files = {"test_a.py": HEAD + tests, ".gitignore": ".env\n", **dict(files)}
        workspace = bench.open(files, verify=[verify], **task)
        snapshot = workspace.edit(BASE, [write(*each) for each in dict(change or {"a.py": ""}).items()])
        causes.steps = steps = Steps(workspace, snapshot)
        whole = steps.test("", snapshot, [verify])
        silent = [test for test in whole[0].tests.values() if test.outcome != "passed"]
        return {each.kind: each for each in withheld(steps, silent, whole, newly_failing)}

    def ports(*numbers):
        causes.ports_in_use = set(numbers)

    causes.ports = ports
    ports()
    return causes


def a_test(body="pass", skip_unless=None, name="it"):
    decorator = f"    @unittest.skipUnless({skip_unless}, 'not here')\n" if skip_unless else ""
    return f"{decorator}    def test_{name}(self): {body}\n"


@pytest.mark.runners
def test_only_the_variables_that_a_test_is_seen_to_need_are_named(causes, monkeypatch):
    for name, value in {"SHOP_TOKEN": "made-up-and-secret", "MODE": "full", "COLOUR": "red"}.items():
        monkeypatch.setenv(name, value)
    tests = a_test(skip_unless="os.getenv('SHOP_TOKEN') and os.getenv('MODE') == 'full'")
    tests += a_test(skip_unless="os.getenv('NOT_IN_THE_SHELL')", name="other") + "os.getenv('COLOUR')\n"
    [cause] = causes(tests).values()
    assert (cause.kind, cause.tests) == ("withheld_variable", ("test_a.py::T::test_it",))
    assert cause.flags == ("--env", "MODE", "--env", "SHOP_TOKEN")
    assert "made-up-and-secret" not in str(list(causes.steps.calls))


def test_a_test_that_a_plain_run_skips_or_fails_too_has_no_such_cause(causes, monkeypatch):
    monkeypatch.setenv("COLOUR", "red")
    monkeypatch.setenv("SLOW", "0")
    tests = a_test(skip_unless="os.getenv('SLOW') == '1'")
    tests += (
        a_test("self.fail(os.urandom(8).hex())", name="red") + "os.getenv('COLOUR'), os.path.exists('.env')"
    )
    assert causes(tests, {".env": "A=1\n"}) == {}


def test_a_skipped_test_costs_no_further_run_if_nothing_was_withheld(causes):
    assert causes(a_test(skip_unless="False")) == {} and len(causes.steps.calls) == 1


def test_the_sample_settings_of_an_installed_package_are_no_suspects(causes):
    files = {".gitignore": "node_modules\n", "node_modules/a/test/.env": "A=1\n"}
    assert causes(a_test(skip_unless="False"), files) == {} and len(causes.steps.calls) == 1


def test_a_variable_is_no_cause_for_a_test_that_passes_once_by_chance(causes, monkeypatch):
    monkeypatch.setenv("COLOUR", "red")
    run, lucky = Steps.test, []

    def with_luck_once(self, purpose, snapshot, commands, **how):
        if "COLOUR" in commands[0] and commands[0] in (lucky or [commands[0]]):
            lucky.append(commands[0])
            commands = [f"export LUCK=1\n{commands[0]}"]
        return run(self, purpose, snapshot, commands, **how)

    monkeypatch.setattr(Steps, "test", with_luck_once)
    assert causes(a_test("os.getenv('COLOUR'), os.environ['LUCK']")) == {} and lucky


@pytest.mark.parametrize("verify", [VERIFY, "sh check.sh"])
@pytest.mark.runners
def test_a_hidden_file_is_named_and_its_values_stay_hidden(causes, bench, verify):
    files = {".env": "RATE=20\nKEY='made-up-and-secret'\n", "other/.env": "B=2\n"}
    files["check.sh"] = '. ./.env && [ "$RATE" = 20 ]'
    [cause] = causes(a_test("self.assertIn('RATE=20', open('.env').read())"), files, verify=verify).values()
    assert (cause.kind, cause.flags) == ("withheld_file", ("--path", str(bench.repo / ".env")))
    assert "made-up-and-secret" not in str(list(causes.steps.calls))


def test_a_file_outside_the_project_is_named(causes, bench):
    (data := bench.user / "rates.csv").touch()
    assert causes(a_test(f"open('{data}')"))["withheld_file"].flags == ("--path", str(data))


@pytest.mark.runners
def test_the_server_that_a_test_calls_is_named(causes):
    assert causes(a_test("socket.create_connection(('localhost', 6379))"))["no_service"].flags == (
        "--service",
        "redis",
    )


@pytest.mark.parametrize(
    ("port", "in_use", "flags"),
    [(6379, [], []), (6379, [6379], [("--service", "redis")]), (8123, [8123], [("--network",)])],
)
def test_a_skip_for_want_of_a_server_counts_only_if_the_user_has_that_server(causes, port, in_use, flags):
    causes.ports(*in_use)
    found = causes(a_test(skip_unless=f"not socket.socket().connect_ex(('127.0.0.1', {port}))"))
    assert [each.flags for each in found.values()] == flags


def test_a_variable_that_names_the_users_database_is_answered_with_a_service(causes, monkeypatch):
    monkeypatch.setenv("TEST_DB", "postgresql+psycopg://me:made-up@localhost/mine")
    [cause] = causes(a_test(skip_unless="os.getenv('TEST_DB')")).values()
    address = "TEST_DB=postgresql+psycopg://postgres:postgres@127.0.0.1:5432/postgres"
    assert cause.flags == ("--service", "postgres", "--env", address)


def many_failing(body):
    return "".join(a_test(body, name=f"many_{number:02}") for number in range(30))


def test_in_a_slow_suite_a_few_tests_of_each_complaint_show_the_cause(causes, monkeypatch):
    monkeypatch.setattr("engine.proof.withheld_tests.QUICK_SECONDS", 0)
    monkeypatch.setenv("SHOP_TOKEN", "made-up-and-secret")
    tests = many_failing("socket.create_connection(('127.0.0.1', 6379))")
    tests += a_test("os.environ['SHOP_TOKEN']", name="other")
    found = causes(tests, newly_failing=["test_a.py::T::test_many_29"])
    assert found["withheld_variable"].tests == ("test_a.py::T::test_other",)
    assert found["no_service"].flags == ("--service", "redis")
    assert "test_a.py::T::test_many_29" in found["no_service"].tests
    assert {len(request.only) for *_, request in list(causes.steps.calls)[1:]} == {SAMPLE + 1}


def test_the_rest_is_looked_into_if_the_sample_shows_no_cause(causes, monkeypatch):
    monkeypatch.setattr("engine.proof.withheld_tests.QUICK_SECONDS", 0)
    monkeypatch.setenv("SHOP_TOKEN", "made-up-and-secret")
    tests = many_failing("self.fail()") + a_test("os.getenv('SHOP_TOKEN') or self.fail()", name="other")
    assert causes(tests)["withheld_variable"].tests == ("test_a.py::T::test_other",)


def test_the_network_is_named_for_a_test_that_looks_up_a_name(causes):
    assert causes(a_test("socket.gethostbyname('shop.invalid')"))["no_network"].flags == ("--network",)


@pytest.mark.runners
def test_the_remedy_for_postgres_has_the_user_and_the_database_that_the_tests_ask_for(
    causes, bench, monkeypatch
):
    program = find_server(Postgres.wanted, None, bench.home, for_container=False).path
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    verify = "psql -h localhost -U app shop -c 'select * from orders'"
    wanted = ("--service", "postgres://app@localhost/shop")
    assert causes(verify=verify)["no_service"].flags == wanted
    assert causes(verify=verify, services=["postgres"])["no_service"].flags == wanted
    [cause] = causes(verify=verify, services=[wanted[1]]).values()
    assert (cause.kind, cause.names) == ("empty_database", ("orders",))


@pytest.mark.parametrize(
    ("path", "text", "own", "theirs"),
    [
        ("requirements.txt", "# for 1.0\nsix==2.0 \\\n --hash=sha256:a\n", "1.0", "2.0"),
        ("pyproject.toml", "[project]\nversion = '1.0'\ndependencies = ['six>=2.0']\n", "1.0", "2.0"),
        ("pyproject.toml", "[tool.poetry]\nversion = '1.0'\ndependencies = {six = '^2.0'}\n", "1.0", "2.0"),
        ("setup.py", "setup(version='1.0', install_requires=['six[a]', 'old'])", "1.0", "old"),
        ("setup.cfg", "[metadata]\nversion = 1.0\n[options]\ninstall_requires =\n six<2.0\n", "1.0", "2.0"),
        ("pyproject.toml", "[project]\nversion = '1.0'\nscripts = {shop = 'shop:old'}\n", "1.0", "old"),
        ("setup.py", "setup(version='1.0', entry_points={'a': ['shop = shop:old']})", "1.0", "old"),
        ("setup.cfg", "[metadata]\nversion = 1.0\n[options.entry_points]\na =\n b = c:old\n", "1.0", "old"),
        ("pnpm-workspace.yaml", "minimumReleaseAge: 1.0\ncatalogs: {prod: {a: ^2.0}}\n", "1.0", "2.0"),
        ("package.json", '{"version": "1.0", "workspaces": {"catalog": {"a": "^2.0"}}}', "1.0", "2.0"),
        ("package.json", '{"version": "1.0", "dependencies": {"a": "^2.0"}}', "1.0", "2.0"),
        (
            "package-lock.json",
            '{"version": "1.0", "packages": {"": {"version": "1.0"}, "node_modules/a": {"version": "2.0"}}}',
            "1.0",
            "2.0",
        ),
        (
            "uv.lock",
            "[[package]]\nname = 'own'\nversion = '1.0'\nsource = {editable = '.'}\n"
            "[[package]]\nname = 'six'\nversion = '2.0'\n",
            "1.0",
            "2.0",
        ),
    ],
)
def test_the_projects_own_version_is_no_dependency(path, text, own, theirs):
    assert declared(path, text.replace(own, "9.9")) == declared(path, text)
    assert declared(path, text.replace(theirs, "9.9")) != declared(path, text)


@pytest.mark.parametrize(
    ("path", "text", "name", "allowed", "ruled_out"),
    [
        ("requirements.txt", "Py_Rates==2.0\n", "py-rates", ["2", "2.0.0+cpu"], ["1.9", "2.1", "20"]),
        ("requirements.txt", "rates[fast] <3, >= 2.10\n", "rates", ["2.10", "2.11"], ["2.9"]),
        ("requirements.txt", "rates>=2; python_version<'3'\n", "rates", ["1"], []),
        ("requirements.txt", "rates==1; os_name=='nt'\nrates==2; os_name!='nt'\n", "rates", ["2"], []),
        ("uv.lock", "package = [{name='a', version='1'}, {name='a', version='2'}]", "a", ["1", "2"], []),
        ("pyproject.toml", "[tool.poetry.dependencies]\nRates = '^2.1'", "rates", ["2.2"], ["2.0"]),
        ("requirements.txt", "rates<2\n", "rates", ["1"], []),
        ("pyproject.toml", "[project]\ndependencies = ['rates~=2.1']", "rates", ["2.2"], ["2.0.9"]),
        ("package.json", '{"dependencies": {"@a/b": "^2.1.0"}}', "node_modules/@a/b", ["2.1.0"], ["2.0.5"]),
        ("package.json", '{"dependencies": {"a": "1.x || ^2.0"}}', "node_modules/a", ["1.0.0"], ["0.9.0"]),
        ("package.json", '{"dependencies": {"a": "workspace:*"}}', "node_modules/a", ["0.0.0"], []),
    ],
)
def test_the_versions_that_a_manifest_rules_out(path, text, name, allowed, ruled_out):
    asked = declared(path, text)
    assert [version for version in allowed + ruled_out if asked.rules_out(name, version)] == ruled_out


@pytest.mark.parametrize("before", ["(cd docs && touch a || true) && ", "unset A && ", "(true); "])
def test_packages_are_installed_for_the_python_that_runs_the_tests(causes, before):
    files = {"api/requirements.txt": "pytest==1.0\n", "api/test_b.py": HEAD, "docs/a": ""}
    found = causes("", files, {"api/requirements.txt": "pytest==2.0\n"}, f"{before}cd api && {VERIFY}")
    assert found["dependencies_differ"].flags[1].startswith("cd api && python -m pip")


def test_a_bump_counts_unless_exactly_that_version_is_installed_or_setup_installs_it(causes):
    files, bump = {"requirements.txt": "pytest==1.0\n"}, {"requirements.txt": "pytest==2.0\n"}
    assert causes("", files, bump)["dependencies_differ"].flags == (
        "--setup",
        "python -m pip install -r requirements.txt",
    )
    assert causes("", files, bump, setup=["true"]) == {}
    assert (
        causes(
            "", files, {"docs/requirements.txt": "sphinx\n", "package.json": '{"dependencies": {"a": "1"}}'}
        )
        == {}
    )
    installed = {"requirements.txt": f"pytest=={pytest.__version__}\n"}
    assert causes("", files, installed) == {}
    assert list(causes(a_test("self.fail()"), files, installed)) == ["dependencies_differ"]
