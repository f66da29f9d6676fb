"""Branches with a real break that the sandbox could hide. Each printed remedy is pasted, and must show it."""

import json
import os
import shlex
import subprocess
import sys
import zipfile

import pytest

from engine.environment.server_programs import find_server
from engine.environment.servers import Postgres
from tests.support.bench import write_files
from tests.support.branches import commit, git, started
from tests.support.cli import here

SETTINGS = "budget: {mutant_seconds: 0}\n"
HEAD = "import os, subprocess, unittest\nimport shop\n\nclass Shop(unittest.TestCase):\n"
IN_NODE = "require('node:test')('price', () => require('assert').equal(require('./dist/price'), 1))\n"


@pytest.fixture
def project(client, tmp_path, monkeypatch):
    def project(files, change, settings=""):
        usual = {".gitignore": "dist\n.env\n.venv\n.last-run\n", "engine.yaml": settings or SETTINGS}
        monkeypatch.chdir(folder := commit(started(tmp_path, usual | files), change))
        return folder

    return project


def review(*flags, code):
    return json.loads(here("review", "--no-model", "--json", *flags, code=code).stdout)["review"]


def cause_and_then_the_break(kind, *flags):
    """The review is inconclusive for this one cause, and fails once its flags are added."""
    [cause] = review(*flags, code=3)["causes"]
    assert cause["kind"] == kind
    assert review(*flags, *cause["flags"], code=1)["verdict"] == "problems"
    return cause


@pytest.mark.parametrize(
    "built",
    ["on main", *(pytest.param(each, marks=pytest.mark.runners) for each in ("on the branch", "by setup"))],
)
def test_an_ignored_dist_is_built_for_each_side(project, built):
    make = "mkdir -p dist && cp src/price.js dist/"
    manifest = {"name": "shop", "scripts": {"build": make, "prepare": "npm run build", "test": "node --test"}}
    files = {
        "package.json": json.dumps(manifest),
        "src/price.js": "module.exports = 1\n",
        "a.test.js": IN_NODE,
    }
    folder = project(files, {"src/price.js": "module.exports = 2\n"})
    if built != "by setup":
        write_files(folder, {"dist/price.js": f"module.exports = {1 if built == 'on main' else 2}\n"})
    setup = ["--setup", make] if built == "by setup" else []
    [problem] = review("--verify", "node --test", *setup, code=1)["problems"]
    assert problem["label"] == "regression"


def test_a_change_that_does_not_build_is_a_problem_and_a_base_that_does_not_blocks(project, client):
    project({"a.txt": "sound\n"}, {"a.txt": "broken\n"})
    [problem] = review("--build", "grep sound a.txt", code=1)["problems"]
    assert "build" in problem["claim"]
    blocked = here("review", "--no-model", "--build", "no-such-compiler", code=3)
    assert "no-such-compiler: command not found" in blocked.stdout
    here("resume", "last", "--build", "", code=0)


@pytest.mark.parametrize("with_a_new_test", [False, True])
def test_a_build_that_goes_on_from_a_stale_ignored_file_neither_passes_nor_accuses(project, with_a_new_test):
    old = HEAD + "    def test_price(self): self.assertTrue(shop.PRICE)\n"
    new = old + "    def test_rise(self): self.assertEqual(shop.PRICE, 2)\n"
    files = {".gitignore": "shop.c\nshop.py\n", "shop.pyx": "PRICE = 1\n", "test_shop.py": old}
    change = (
        {"shop.pyx": "PRICE = 2\n", "test_shop.py": new} if with_a_new_test else {"shop.pyx": "PRICE = 0\n"}
    )
    write_files(project(files, change), {"shop.c": "PRICE = 1\n"})
    [cause] = review("--build", "cp shop.c shop.py", code=3)["causes"]
    assert (cause["kind"], cause["names"]) == ("stale_build", ["shop.c"])
    review("--build", "cp shop.pyx shop.c && cp shop.c shop.py", code=int(not with_a_new_test))


def test_a_hidden_dotenv(project):
    code = "def price():\n    return {} * int(open('.env').read().partition('=')[2])\n"
    tests = HEAD + "    def test_price(self): self.assertEqual(shop.price(), 20)\n"
    folder = project({"shop.py": code.format(1), "test_shop.py": tests}, {"shop.py": code.format(2)})
    write_files(folder, {".env": "RATE=20\n"})
    assert cause_and_then_the_break("withheld_file")["names"] == [".env"]


def test_a_test_that_is_skipped_without_a_variable_of_the_users(project, monkeypatch):
    tests = HEAD + "    @unittest.skipUnless(os.getenv('SHOP_KEY'), 'no key')\n"
    tests += "    def test_price(self): self.assertEqual(shop.PRICE, 1)\n"
    project({"shop.py": "PRICE = 1\n", "test_shop.py": tests}, {"shop.py": "PRICE = 2\n"})
    assert review(code=0)["causes"] == []
    monkeypatch.setenv("SHOP_KEY", "made-up-for-this-test")
    assert cause_and_then_the_break("withheld_variable")["flags"] == ["--env", "SHOP_KEY"]


def test_two_of_three_tests_need_postgres(project, client, shared_templates, monkeypatch):
    shared_templates(client.settings.home)
    programs = find_server(Postgres.wanted, None, client.settings.home, for_container=False).path.parent
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{programs}")
    code = (
        "import subprocess\n\ndef total(a, b):\n"
        "    query = f'select {{a}} {} {{b}}'\n"
        "    return int(subprocess.check_output(['psql', '-hlocalhost', '-Upostgres', '-Atc', query]))\n"
    )
    tests = HEAD + "    def test_sum(self): self.assertEqual(shop.total(2, 1), 3)\n"
    tests += "    def test_zero(self): self.assertEqual(shop.total(2, 0), 2)\n"
    project({"shop.py": code.format("+"), "test_shop.py": tests}, {"shop.py": code.format("-")})
    assert cause_and_then_the_break("no_service")["flags"] == ["--service", "postgres"]


@pytest.mark.runners
def test_a_bumped_package(project, tmp_path):
    for version in (1, 2):
        with zipfile.ZipFile(tmp_path / f"rates-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr("rates.py", f"RATE = {version}\n")
            info = f"rates-{version}.dist-info"
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: rates\nVersion: {version}\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{info}/RECORD", "")
    pins = "--no-index\n--find-links wheels\nrates=={}\n"
    tests = HEAD + "    def test_rate(self): self.assertEqual(shop.RATE, 1)\n"
    files = {"requirements.txt": pins.format(1), "shop.py": "from rates import RATE\n", "test_shop.py": tests}
    folder = project(files, {"requirements.txt": pins.format(2)})
    (folder / "wheels").mkdir()
    for wheel in tmp_path.glob("*.whl"):
        wheel.rename(folder / "wheels" / wheel.name)
    (folder / ".git/info/exclude").write_text("wheels\n")
    subprocess.run([sys.executable, "-m", "venv", ".venv"], check=True)
    subprocess.run(shlex.split(".venv/bin/pip -q install --no-index -f wheels rates==1"), check=True)
    cause_and_then_the_break("dependencies_differ")


def test_a_bump_is_inconclusive_unless_it_is_of_the_projects_own_version(project):
    manifest = "[project]\nname = 'shop'\nversion = '{}'\ndependencies = ['rates=={}']\n"
    folder = project({"pyproject.toml": manifest.format(1, 1)}, {"pyproject.toml": manifest.format(2, 1)})
    assert review(code=0)["causes"] == []
    commit(folder, {"pyproject.toml": manifest.format(2, 2)})
    assert [cause["kind"] for cause in review(code=3)["causes"]] == ["dependencies_differ"]


def test_a_script_that_watches_ends_and_a_timeout_is_reported(project):
    project({}, {"a.py": ""}, "budget: {mutant_seconds: 0, command_seconds: 3}\n")
    review("--verify", '[ "$CI" ] || sleep 60', code=0)
    assert [cause["kind"] for cause in review("--verify", "sleep 60", code=3)["causes"]] == ["out_of_time"]


def test_a_tool_that_remembers_the_users_last_run_hides_no_break(project):
    check = "[ -e .last-run ] || python3 -m unittest || exit; date >.last-run\n"
    folder = project({"check.sh": check}, {"pages.py": "def count(total, size):\n    return 0\n"})
    write_files(folder, {".last-run": "all passed\n"})
    review("--verify", "sh check.sh", code=1)


def test_a_full_disk_blocks_and_is_not_remembered(project, monkeypatch):
    project({}, {"pages.py": "def count(total, size):\n    return 0\n"})
    with monkeypatch.context() as full:
        full.setattr("engine.environment.disk.DiskWatch._free", lambda _: 0)
        assert "is full" in here("review", "--no-model", code=3).stdout
    assert "test_full_pages" in here("resume", "last", code=1).stdout


def test_an_uncommitted_engine_yaml_is_used_only_with_config_and_the_review_says_so(project):
    folder = project({}, {"a.txt": ""})
    write_files(folder, {"engine.yaml": f"{SETTINGS}verify: test ! -e a.txt\n"})
    assert "--config engine.yaml" in " ".join(review(code=0)["not_checked"])
    review("--config", "engine.yaml", code=1)


def test_a_task_file_of_a_review_needs_no_model(project, tmp_path):
    folder = project({}, {"pages.py": "def count(total, size):\n    return 0\n"})
    write_files(tmp_path, {"review.yaml": f"kind: review\ngoal: Count.\nrepo: {folder}\n"})
    here("submit", "--no-model", tmp_path / "review.yaml", code=1)
    write_files(tmp_path, {"code.yaml": "goal: Count.\nverify: make\n"})
    assert "only for a review" in here("submit", "--no-model", tmp_path / "code.yaml", code=2).stderr
    assert git(folder, "status", "--short") == ""
