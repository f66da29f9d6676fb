"""Breaks that only a right guess can show, reviewed with no settings in a real sandbox."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from engine.environment.server_programs import find_server
from engine.environment.servers import Postgres, Redis
from tests.discovery.projects import workflow
from tests.support import branches
from tests.support.bench import write_files
from tests.support.cli import here

TESTS = """\
from unittest import TestCase

from shop import price


class Price(TestCase):
    def test_price(self):
        assert price() == 1
"""
IN_NODE = """\
const price = require('./dist/price')
require('node:test')('price', () => require('assert').equal(price, 1))
"""
PRICE = "def price():\n    return {}\n"
FROM_REDIS = """\
import os, socket

def price():
    with socket.create_connection(("127.0.0.1", os.environ["SHOP_PORT"])) as server:
        server.sendall(b"{}\\r\\n")
        return int(server.recv(99)[1:])
"""
FROM_POSTGRES = """\
import subprocess

def price():
    return int(subprocess.check_output(["psql", "shop", "-Atc", "select {} from prices"]))
"""
IN_C = """\
#include <Python.h>
static PyObject *price(PyObject *self, PyObject *none) { return PyLong_FromLong(%d); }
static PyMethodDef methods[] = {{"price", price, METH_NOARGS, 0}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "shop", 0, -1, methods};
PyMODINIT_FUNC PyInit_shop(void) { return PyModule_Create(&module); }
"""


def review(project, changes, *flags, code=1):
    folder = branches.commit(project, changes) if changes else project
    done = here("review", "--repo", folder, "--no-model", "--json", *flags, code=code)
    return json.loads(done.stdout)["review"], done.stderr


def with_empty_virtualenv(parent, files):
    files = {
        "test_shop.py": TESTS,
        ".gitignore": ".venv\n*.so\n",
        "engine.yaml": "budget: {mutant_seconds: 0}",
    } | files
    project = branches.started(parent, files)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    return project


def test_an_installed_copy_does_not_hide_a_break(tmp_path):
    files = {"pyproject.toml": '[project]\nname = "shop"', "src/shop.py": PRICE.format(1)}
    project = with_empty_virtualenv(tmp_path, files)
    [site] = project.glob(".venv/lib/python*/site-packages")
    write_files(site, {"shop.py": PRICE.format(1), "shop-1.dist-info/RECORD": "shop.py,,"})
    result, said = review(project, {"src/shop.py": PRICE.format(2)})
    assert "test_price" in json.dumps(result["problems"])
    assert "PYTHONPATH=" in said


def test_a_source_that_lacks_what_its_installation_generates_excuses_no_test(tmp_path):
    source = "from . import _version\n\n" + PRICE
    files = {"pyproject.toml": '[project]\nname = "shop"', "src/shop/__init__.py": source.format(1)}
    project = with_empty_virtualenv(tmp_path, files)
    [site] = project.glob(".venv/lib/python*/site-packages")
    write_files(site, {"shop/__init__.py": PRICE.format(1), "shop-1.dist-info/RECORD": "shop/__init__.py,,"})
    result, _ = review(project, {"src/shop/__init__.py": source.format(2)}, code=3)
    [cause] = result["causes"]
    assert cause["kind"] == "unbuilt_source"
    assert cause["flags"][-1].endswith(" -e .")


@pytest.fixture
def with_redis_in_ci(tmp_path, monkeypatch):
    server = find_server(Redis.wanted, None, tmp_path, for_container=False)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{server.path.parent}")
    ci = workflow("python -m unittest", job="services: {cache: {image: redis}}\nenv: {SHOP_PORT: 6379}")
    return lambda code: with_empty_virtualenv(tmp_path, ci | {"shop.py": code})


def test_the_server_that_ci_starts_is_started_and_named(with_redis_in_ci):
    project = with_redis_in_ci(FROM_REDIS.format("INCRBY a 1"))
    result, said = review(project, {"shop.py": FROM_REDIS.format("INCRBY a 2")})
    assert "test_price" in json.dumps(result["problems"])
    assert "redis (a guess" in said and "SHOP_PORT=6379 (a guess" in said


def test_a_test_that_a_guessed_server_does_not_satisfy_is_not_excused(with_redis_in_ci):
    project = with_redis_in_ci(FROM_REDIS.format("MODULE.COMMAND 1"))
    result, _ = review(project, {"shop.py": FROM_REDIS.format("MODULE.COMMAND 1") + "X = 1\n"}, code=3)
    assert [cause["kind"] for cause in result["causes"]] == ["guessed_service"]


def test_a_test_that_passes_only_without_the_guessed_server_is_not_excused(with_redis_in_ci):
    code = "import os\n\ndef price():\n    return 0 if 'REDIS_URL' in os.environ else {}\n"
    project = with_redis_in_ci(code.format(1))
    result, _ = review(project, {"shop.py": code.format(2)}, code=3)
    review(project, None, *result["causes"][0]["flags"], code=1)


def test_a_test_that_passes_on_the_change_without_the_guessed_server_hides_nothing(with_redis_in_ci):
    code = "import os\n\ndef price():\n    return 0 if 'REDIS_URL' in os.environ else {}\n"
    review(with_redis_in_ci(code.format(1)), {"shop.py": code.format("2 - 1")}, code=0)


def skipping_unless(condition):
    """A test of `price` that may skip itself, beside one that always passes."""
    head = "import os, socket\nfrom unittest import skipUnless\n"
    head += "def answers(port): return not socket.socket().connect_ex(('127.0.0.1', port))\n"
    tests = TESTS.replace("    def test_price", f"    @skipUnless({condition}, 'no')\n    def test_price")
    return {"test_shop.py": f"{head}{tests}\n    def test_green(self): pass\n", "shop.py": PRICE.format(1)}


BREAK = {"shop.py": PRICE.format(2)}


def test_the_variables_of_a_job_with_no_servers_are_set(tmp_path):
    ci = workflow("python -m unittest", job="env: {SLOW: '1'}")
    _, said = review(with_empty_virtualenv(tmp_path, ci | skipping_unless("os.getenv('SLOW')")), BREAK)
    assert "SLOW=1 (a guess" in said


def test_a_test_that_one_of_two_commands_skips_is_no_cause(tmp_path):
    files = workflow("python -m unittest", "PURE=1 python -m unittest")
    files |= skipping_unless("not os.getenv('PURE')") | {"pyproject.toml": '[project]\nname = "shop"'}
    project = with_empty_virtualenv(tmp_path, files)
    [site] = project.glob(".venv/lib/python*/site-packages")
    write_files(site, {"shop.py": PRICE.format(1), "shop-1.dist-info/RECORD": "shop.py,,"})
    result, _ = review(project, {"shop.py": PRICE.format("2 - 1")}, code=0)
    assert len(result["verify"]) == 2


@pytest.mark.parametrize("tests", [TESTS.replace("== 1", "== int(open('expected').read())"), None])
@pytest.mark.parametrize(("change", "code"), [(BREAK, 1), ({"shop.py": PRICE.format("2 - 1")}, 0)])
def test_a_step_of_ci_that_the_tests_need_is_named(tmp_path, tests, change, code):
    steps = "pip install .", "python greet.py", "echo $ONE > expected", "python -m unittest"
    files = workflow(*steps, job="env: {ONE: '1'}") | skipping_unless("os.path.exists('expected')")
    files |= {"greet.py": ""} | (
        {"test_shop.py": f"{tests}\n    def test_green(self): pass\n"} if tests else {}
    )
    project = with_empty_virtualenv(tmp_path, files)
    [cause] = review(project, change, code=3)[0]["causes"]
    assert (cause["kind"], cause["tests"]) == ("missing_step", ["test_shop.py::Price::test_price"])
    assert cause["names"] == ["echo $ONE > expected"]
    review(project, None, *cause["flags"], code=code)


def test_a_break_in_the_step_that_the_tests_wait_for_is_not_passed(tmp_path):
    files = workflow("python prepare.py", "python -m unittest") | skipping_unless("os.path.exists('ready')")
    project = with_empty_virtualenv(tmp_path, files | {"prepare.py": "open('ready', 'w')\n"})
    [cause] = review(project, {"prepare.py": "open('ready')\n"}, code=3)[0]["causes"]
    review(project, None, *cause["flags"], code=1)


def test_a_variable_of_ci_that_switches_a_test_off_hides_no_break(tmp_path):
    ci = workflow("python -m unittest", job="env: {QUICK: '1'}")
    project = with_empty_virtualenv(tmp_path, ci | skipping_unless("not os.getenv('QUICK')"))
    [cause] = review(project, BREAK, code=3)[0]["causes"]
    assert (cause["kind"], cause["names"]) == ("guessed_variable", ["QUICK"])
    review(project, None, *cause["flags"], code=1)


@pytest.mark.parametrize(
    ("files", "condition", "flags"),
    [
        ({"compose.yaml": "services: {a: {image: redis, ports: ['6390:6379']}}"}, "answers(6390)", []),
        (
            workflow("make all", "python -m unittest", job="services: {a: {image: redis}}\nenv: {AT: 6379}"),
            "os.getenv('AT') and answers(int(os.environ['AT']))",
            ["--verify", "python -m unittest"],
        ),
        ({}, "answers(6379)", []),
    ],
    ids=["in the compose file", "behind a variable of CI", "declared nowhere"],
)
@pytest.mark.usefixtures("with_redis_in_ci")
def test_a_skip_for_want_of_a_server_hides_no_break_and_the_remedy_works(tmp_path, files, condition, flags):
    project = with_empty_virtualenv(tmp_path, files | skipping_unless(condition))
    [cause] = review(project, BREAK, *flags, code=3)[0]["causes"]
    assert (cause["kind"], cause["names"]) == ("no_service", ["redis"])
    review(project, None, *flags, *cause["flags"], code=1)


@pytest.mark.usefixtures("with_redis_in_ci")
def test_a_skip_for_want_of_a_server_that_nobody_has_is_no_cause_for_a_sound_change(tmp_path):
    project = with_empty_virtualenv(tmp_path, skipping_unless("answers(6379)"))
    review(project, {"shop.py": PRICE.format("2 - 1")}, code=0)


def test_a_server_that_the_engine_cannot_start_by_name_is_a_cause_unless_none_is_wanted(tmp_path):
    ci = workflow("python -m unittest", job="services: {a: {image: 'mongo:7'}}")
    project = with_empty_virtualenv(tmp_path, ci | skipping_unless("answers(27017)"))
    [cause] = review(project, BREAK, code=3)[0]["causes"]
    assert (cause["kind"], cause["names"], cause["flags"]) == ("no_service", ["mongo"], [])
    (config := tmp_path / "none.yaml").write_text("services: []\nbudget: {mutant_seconds: 0}")
    review(project, None, "--config", config, code=0)


def test_a_break_beside_tests_that_lack_their_server_is_still_a_problem(tmp_path):
    files = skipping_unless("answers(27017)") | {"compose.yaml": "services: {a: {image: mongo}}"}
    files["test_shop.py"] += "    def test_cheap(self): assert price() < 2\n"
    result, _ = review(with_empty_virtualenv(tmp_path, files), BREAK)
    assert "test_cheap" in json.dumps(result["problems"])


@pytest.mark.usefixtures("with_redis_in_ci")
def test_a_test_that_waits_for_a_variable_of_ci_beside_a_running_server_is_not_excused(tmp_path):
    ci = workflow("python -m unittest", job="services: {a: {image: redis}}\nenv: {WITH_REDIS: 'yes'}")
    project = with_empty_virtualenv(tmp_path, ci | skipping_unless("os.getenv('WITH_REDIS')"))
    [cause] = review(project, BREAK, "--service", "redis", code=3)[0]["causes"]
    assert cause["flags"] == ["--env", "WITH_REDIS=yes"]


def test_the_database_is_prepared_once_as_in_ci_and_its_other_databases_are_named(tmp_path, monkeypatch):
    server = find_server(Postgres.wanted, None, tmp_path, for_container=False)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{server.path.parent}")
    steps = ("createdb shop", "psql shop < prices.sql", "make test")
    files = workflow(
        *steps, job="services: {a: {image: postgres}}\nstrategy: {matrix: {db: [sqlite, postgres]}}"
    )
    files |= {
        "Makefile": "test:\n\tpython -m unittest test_first\n\tpython -m unittest test_shop\n",
        "prices.sql": "create table prices as select 1 as price;",
        "test_first.py": TESTS.replace("price() == 1", "price()"),
        "shop.py": FROM_POSTGRES.format("price"),
    }
    project = with_empty_virtualenv(tmp_path, files)
    result, _ = review(project, {"shop.py": FROM_POSTGRES.format("price + 1")})
    [problem] = result["problems"]
    assert "test_shop" in json.dumps(problem) and not result["causes"]
    assert "several databases (sqlite, postgres)" in " ".join(result["not_checked"])


@pytest.mark.skipif(not shutil.which("cc"), reason="It needs a C compiler.")
def test_a_break_in_an_extension_module_is_seen_without_setuptools(tmp_path):
    files = {"setup.py": 'setup(ext_modules=[Extension("shop", ["shop.c"])])', "shop.c": IN_C % 1}
    result, said = review(with_empty_virtualenv(tmp_path, files), {"shop.c": IN_C % 2})
    assert "test_price" in json.dumps(result["problems"])
    assert "cc -shared" in said


@pytest.mark.skipif(not shutil.which("npm"), reason="It needs Node.js.")
def test_a_stale_build_and_a_stray_python_test_do_not_hide_a_break(tmp_path):
    scripts = {"build": "mkdir -p dist && cp src/price.js dist", "test": "node --test price.test.js"}
    files = {
        "package.json": json.dumps({"scripts": scripts}),
        "src/price.js": "module.exports = 1\n",
        "price.test.js": IN_NODE,
        ".gitignore": "dist\n",
        "dist/price.js": "module.exports = 1\n",
        "engine.yaml": "budget: {mutant_seconds: 0}",
    }
    result, said = review(branches.started(tmp_path, files), {"src/price.js": "module.exports = 2\n"})
    assert result["verify"] == ["npm test"]
    assert "npm run build (a guess" in said


@pytest.mark.runners
@pytest.mark.skipif(not shutil.which("pnpm"), reason="It needs pnpm.")
def test_pnpm_runs_the_tests_without_installing_first(tmp_path):
    scripts = {"preinstall": "exit 9", "test": "node --test price.test.js"}
    files = {
        "package.json": json.dumps({"scripts": scripts, "dependencies": {"local": "link:dist"}}),
        "pnpm-lock.yaml": "",
        "dist/price.js": "module.exports = 1\n",
        "price.test.js": IN_NODE,
        "engine.yaml": "budget: {mutant_seconds: 0}",
    }
    result, _ = review(branches.started(tmp_path, files), {"dist/price.js": "module.exports = 2\n"})
    assert result["verify"] == ["pnpm test"]
    assert "price" in json.dumps(result["problems"])
