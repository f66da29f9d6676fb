import json
from pathlib import Path

import pytest

from engine.core.task import Access, Task
from engine.environment.discovery.guess import guess
from tests.discovery.projects import PYTEST, guessed, inside, package, project, with_virtualenv, workflow

UNITTEST = "class A(TestCase): ..."


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"pyproject.toml": "[tool.pytest.ini_options]"}, "python3 -m pytest -q"),
        ({"tests/unit/test_a.py": "def test(): ..."}, "python3 -m pytest -q"),
        ({"test_a.py": UNITTEST}, "python3 -m unittest"),
        ({"tests.py": UNITTEST, "requirements.txt": "flask"}, "python3 -m unittest"),
        ({"tests/test_a.py": UNITTEST}, "python3 -m unittest discover -s tests"),
        ({"manage.py": ""}, "python3 manage.py test"),
        ({"package.json": package()}, "npm test"),
        ({"package.json": package(), "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"package.json": package(), "yarn.lock": ""}, "yarn test"),
        ({"package.json": package(), "bun.lock": ""}, "bun run test"),
        ({"package.json": package(packageManager="pnpm@9.1.0")}, "pnpm test"),
        ({"package.json": package(), "node_modules/test/test_a.py": ""}, "npm test"),
        ({"package.json": package(scripts={"test": "echo no test specified"})}, None),
        ({"package.json": "{broken", "Makefile": "all:\ntest: all\n"}, "make test"),
        ({"package.json": '{"scripts": 3, "workspaces": 1}', "pyproject.toml": "project = 3"}, None),
        ({"Cargo.toml": ""}, "cargo test"),
        ({"Cargo.toml": "[workspace]", "core/Cargo.toml": ""}, "cargo test --workspace"),
        ({"go.mod": "", "examples/demo/go.mod": ""}, "go test ./..."),
        ({"my app/go.mod": ""}, "cd 'my app' && go test ./..."),
        ({}, None),
    ],
)
def test_the_manifests_name_the_test_command(files, command):
    assert guessed(files).verify == ((command,) if command else ())


@pytest.mark.parametrize(
    ("steps", "commands"),
    [
        (["uv run --group dev pytest --cov app --cov-fail-under=90 -v"], ["python3 -m pytest -q"]),
        (["coverage run -m pytest tests -m 'not slow'"], ["python3 -m pytest -q tests -m 'not slow'"]),
        (["MODE=test python -W error -m pytest"], ["MODE=test python3 -m pytest -q"]),
        (["pytest -m a", "pytest -m b"], ["python3 -m pytest -q -m a", "python3 -m pytest -q -m b"]),
        (["pytest -m a", "pytest"], ["python3 -m pytest -q"]),
        (["pytest -m a", "pytest tests/${{ matrix.part }}"], ["python3 -m pytest -q"]),
        (["python -m unittest discover -s tests"], ["python3 -m unittest discover -s tests"]),
        (["tox -e py"], ["python3 -m pytest -q"]),
        ([{"run": "pytest -k other", "working-directory": "elsewhere"}], ["python3 -m pytest -q"]),
        ([{"run": "pytest -k windows", "if": "runner.os == 'Windows'"}], ["python3 -m pytest -q"]),
    ],
)
def test_ci_says_which_python_tests_run(steps, commands):
    assert list(guessed(PYTEST | workflow(*steps)).verify) == commands


@pytest.mark.parametrize(
    "text", ["", "[", "- a", "on: push\njobs: {a: 1, b: {steps: [1, {run: [2]}]}}", "? [a]\n: b"]
)
def test_a_ci_file_that_makes_no_sense_is_passed_over(text):
    names = (".github/workflows/test.yml", ".gitlab-ci.yml", ".circleci/config.yml")
    assert guessed(PYTEST | dict.fromkeys(names, text)).verify == ("python3 -m pytest -q",)


def test_ci_says_which_package_scripts_run():
    scripts = {"test": "npm run lint", "test:unit": "mocha", "test:e2e": "playwright test", "build": "tsc"}
    files = {"package.json": package(scripts=scripts)}
    task = guessed(files | workflow("npm ci", "npm run build", "npm run test:unit", "npm run test:e2e"))
    assert (task.build, task.verify) == (("npm run build",), ("npm run test:unit",))


def test_a_script_whose_file_drives_a_browser_is_named_as_left_out():
    scripts = {"test": "mocha", "test:page": "node ./test/page.cjs", "test:browser": "node test/dom.cjs"}
    files = {"test/page.cjs": "require('puppeteer')", "test/dom.cjs": "require('jsdom')"}
    files |= {"package.json": package(scripts=scripts)} | workflow(*(f"npm run {name}" for name in scripts))
    task, guesses = guess(Task(goal=""), project(files), ["a.js"])
    assert (task.verify, guesses.left_out) == (("npm test", "npm run test:browser"), ("npm run test:page",))


BACKEND_AND_FRONTEND = {
    "package.json": package(
        "all", workspaces=["frontend"], scripts={"test": "bun run --filter frontend test"}
    ),
    "bun.lock": "",
    "pyproject.toml": '[tool.uv.workspace]\nmembers = ["backend"]',
    "uv.lock": "",
    "frontend/package.json": package("frontend", scripts={"test": "playwright test"}),
    "backend/scripts/prepare.sh": "#!/bin/bash\nset -e\nalembic upgrade head\n",
    "backend/scripts/check.sh": 'coverage run -m pytest tests/ "$@"\ncoverage report\n',
    **inside("backend", PYTEST),
    **workflow(
        "docker compose up -d db",
        {"run": "uv run bash scripts/prepare.sh", "working-directory": "backend"},
        {"run": "uv run bash scripts/check.sh", "working-directory": "backend"},
    ),
}


@pytest.mark.parametrize(
    "changed", ["backend/app/crud.py", "backend/app/query.sql", "uv.lock", "compose.yml"]
)
def test_a_change_to_the_backend_runs_the_backends_tests(changed, tmp_path):
    task = guessed(BACKEND_AND_FRONTEND, [changed], with_virtualenv(tmp_path))
    assert task.verify == ("cd backend && ../.venv/bin/python -m pytest -q tests/",)


def test_a_uv_workspace_has_one_environment():
    [command] = guessed(BACKEND_AND_FRONTEND, ["backend/a.py"], setup=["cd backend && uv sync"]).verify
    assert command == "cd backend && ../.venv/bin/python -m pytest -q tests/"


def test_migrations_run_only_on_a_database_of_the_engines():
    [plain] = guessed(BACKEND_AND_FRONTEND, ["backend/a.py"]).verify
    [served] = guessed(BACKEND_AND_FRONTEND, ["backend/a.py"], services=["postgres"]).verify
    assert "alembic" not in plain
    assert served == f"(cd backend && python3 -m alembic upgrade head) && {plain}"


BUILT = {"build": "tsc", "test": "vitest run"}
WORKSPACE = {
    "package.json": package("all", workspaces=["src/*"], scripts={"test": "npm test --workspaces"}),
    "package-lock.json": "",
    "src/core/package.json": package("core", main="dist/index.js", scripts=BUILT),
    "src/files/package.json": package("files", dependencies={"core": "*"}, scripts=BUILT),
    "src/files/test/server.test.ts": "spawn('../dist/index.js')",
    "src/clock/package.json": package("clock", scripts=BUILT),
    **inside("src/git", PYTEST),
    **workflow({"run": "npm test --if-present", "working-directory": "src/${{ matrix.package }}"}),
}


@pytest.mark.parametrize(
    ("changed", "tested", "built"),
    [
        (["src/files/index.ts", "README.md"], ["files"], ["core", "files"]),
        (["src/clock/index.ts"], ["clock"], []),
        (["src/core/index.ts"], ["core", "files"], ["core", "files"]),
        (["package-lock.json"], ["clock", "core", "files"], ["core", "files"]),
    ],
)
def test_a_workspace_tests_what_changed_and_what_depends_on_it(changed, tested, built):
    task = guessed(WORKSPACE, changed)
    assert task.verify == tuple(f"cd src/{name} && npm test" for name in tested)
    assert task.build == tuple(f"cd src/{name} && npm run build" for name in built)


def test_a_change_in_two_languages_gets_two_commands():
    task = guessed(WORKSPACE, ["src/git/server.py", "src/clock/index.ts"])
    assert task.verify == ("cd src/git && python3 -m pytest -q", "cd src/clock && npm test")


def test_a_runner_at_the_root_of_a_workspace_stands_for_its_members():
    files = {"package.json": package("all", workspaces=["a"]), "a/package.json": package("a")}
    assert guessed(files, ["a/index.ts"]).verify == ("npm test",)


@pytest.mark.parametrize(
    ("changed", "command"),
    [
        (["src/index.js"], "npm test"),
        (["src/rates.json"], "npm test"),
        (None, "npm test"),
        (["tools/release.py"], "python3 -m pytest -q"),
    ],
)
def test_a_stray_python_test_does_not_stand_for_a_javascript_project(changed, command):
    files = {"package.json": package(), "tools/test_release.py": "def test(): ..."}
    assert guessed(files, changed).verify == (command,)


@pytest.mark.parametrize(
    ("test", "is_built"),
    [
        ("import { a } from '../dist/index.js'", True),
        ("const a = require('..')", True),
        ("import { a } from 'app'", True),
        ("execFile('../bin/app.js')", True),
        ("spawn(join(root, 'dist', 'cli.js'))", True),
        ("expect(scripts).toEqual(['dev', 'build'])", False),
        ("import { a } from '../src/index.ts'", False),
    ],
)
def test_a_package_is_built_only_if_its_tests_load_the_build(test, is_built):
    manifest = package(main="dist/index.js", bin="bin/app.js", scripts=BUILT)
    files = {"package.json": manifest, "bin/app.js": "import '../dist/cli.js'", "test/a.js": test}
    assert guessed(files).build == ("npm run build",) * is_built


def test_the_build_is_guessed_beside_a_given_test_command():
    scripts = BUILT | {"pretest": "npm run build"}
    files = {"package.json": package(scripts=scripts), "test/a.js": "require('../dist/a')"} | PYTEST
    assert guessed(files, verify=["npx mocha"]).build == ("npm run build",)
    assert guessed(files, verify=["npm test"]).build == ()
    assert guessed(files, verify=["pytest"]).build == ()
    assert guessed(files, verify=["npx mocha"], build=[]).build == ()


EXTENSION = PYTEST | {
    "setup.py": 'setup(ext_modules=[Extension("app._fast", ["src/app/_fast.c"])])',
    "src/app/__init__.py": "",
}


def test_an_extension_module_is_built_again_when_its_source_changes(tmp_path):
    with_virtualenv(tmp_path, installed={"setuptools/__init__.py": ""})
    (tmp_path / "src/app").mkdir(parents=True)
    (tmp_path / "src/app/_fast.so").touch()
    build = (".venv/bin/python setup.py build_ext --inplace --force",)
    assert guessed(EXTENSION, ["src/app/_fast.c"], tmp_path).build == build
    assert guessed(EXTENSION, None, tmp_path).build == build
    assert guessed(EXTENSION, ["src/app/__init__.py"], tmp_path).build == ()


@pytest.mark.parametrize("is_link", [True, False])
def test_the_source_comes_before_an_installed_copy(is_link, tmp_path):
    origin = json.dumps({"url": tmp_path.as_uri(), "dir_info": {"editable": is_link}})
    with_virtualenv(tmp_path, installed={"my_app-1.0.dist-info/direct_url.json": origin})
    files = PYTEST | {"pyproject.toml": '[project]\nname = "My-App"', "src/my_app/__init__.py": ""}
    expected = {} if is_link else {"PYTHONPATH": str(tmp_path / "src")}
    assert guessed(files, checkout=tmp_path, verify=["pytest"]).env == expected


@pytest.mark.parametrize(
    ("setup", "python"),
    [
        ("uv sync", ".venv/bin/python"),
        ("python3 -m venv env && env/bin/pip install -r requirements.txt", "env/bin/python"),
        ("poetry install", "poetry run python"),
        ("pip install -r requirements.txt", "python3"),
    ],
)
def test_the_tests_run_in_the_environment_that_setup_makes(setup, python):
    assert guessed(PYTEST | {"poetry.lock": ""}, setup=[setup]).verify == (f"{python} -m pytest -q",)


def test_poetrys_own_environment_is_used_with_no_poetry(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    python = tmp_path / ".cache/pypoetry/virtualenvs/my-shop-58fqC6Q1-py3.11/bin/python"
    for folder in (python.parent, python.parent.parent.with_name("my-shop-zzzzzzzz-py3.11")):
        folder.mkdir(parents=True)
    files = PYTEST | {"poetry.lock": "", "pyproject.toml": '[project]\nname = "My_Shop"'}
    assert guessed(files, checkout=Path("/srv/shop")).verify == (f"{python} -m pytest -q",)


def test_an_interpreter_that_the_repository_holds_is_not_the_users(tmp_path):
    task = guessed(PYTEST | {".venv/bin/python": ""}, checkout=with_virtualenv(tmp_path))
    assert task.verify == ("python3 -m pytest -q",)


def test_a_setup_is_suggested_and_never_taken(tmp_path):
    files = {"package.json": package(dependencies={"a": "1"}), "package-lock.json": ""}
    task, guesses = guess(Task(goal=""), project(files, tmp_path), ["index.js"])
    assert (task.setup, task.access.granted, guesses.suggested_setup) == ((), False, ("npm ci",))
    (tmp_path / "node_modules").mkdir()
    assert guess(Task(goal=""), project(files, tmp_path), ["index.js"])[1].suggested_setup == ()


def test_a_package_that_is_not_installed_is_named_as_left_out(tmp_path):
    files = {"api/go.mod": "", "web/package.json": package(dependencies={"a": "1"})}
    task, guesses = guess(Task(goal=""), project(files, tmp_path))
    assert (task.verify, guesses.left_out) == (("cd api && go test ./...",), ("cd web && npm test",))


ON_POSTGRES = PYTEST | workflow(
    "alembic upgrade head", "pytest", job="services: {db: {image: 'postgres:16'}}\nenv: {DB_HOST: db}"
)


@pytest.fixture
def servers(monkeypatch):
    """Sets the versions of the servers that this machine has."""

    def have(*versions):
        found = [(Path("postgres"), version) for version in versions]
        monkeypatch.setattr("engine.environment.services.installed_versions", lambda *_: iter(found))

    return have


@pytest.mark.parametrize(
    ("installed", "version"), [(["18.1", "16.4"], "16"), (["18.1", "17.2", "9.6"], "17"), (["15.9"], None)]
)
def test_the_server_of_ci_is_guessed_unless_only_an_older_one_is_installed(servers, installed, version):
    servers(*installed)
    task = guessed(ON_POSTGRES, ["a.py"])
    assert [each.version for each in task.services] == ([version] if version else [])
    assert task.env == ({"DB_HOST": "127.0.0.1"} if version else {})
    assert ("alembic" in task.verify[0]) == bool(version)
    guesses = guess(Task(goal=""), project(ON_POSTGRES), ["a.py"])[1]
    assert guesses.servers_not_started == (() if version else ("postgres 16",))


@pytest.mark.parametrize(
    "given",
    [
        {"services": []},
        {"verify": ["pytest"]},
        {"image": "python"},
        {"access": Access(network=True)},
        {"access": Access(env=("DATABASE_URL",))},
    ],
)
def test_no_server_is_guessed_against_the_users_choice_or_beside_their_own(servers, given):
    servers("16.4")
    assert guessed(ON_POSTGRES, ["a.py"], **given).services == ()


@pytest.mark.parametrize("step", ["uv run tox -e py${{ matrix.python }}", "nox -s tests"])
def test_the_server_of_a_job_that_tests_through_tox_or_nox_is_guessed_too(servers, step):
    servers("16.4")
    task = guessed(PYTEST | workflow(step, job="services: {db: {image: 'postgres:10'}}"), ["a.py"])
    assert ([each.name for each in task.services], task.verify) == (["postgres"], ("python3 -m pytest -q",))


def test_no_server_is_guessed_without_a_sandbox_or_from_a_compose_file_alone(servers):
    servers("16.4")
    assert guess(Task(goal=""), project(ON_POSTGRES), ["a.py"], sandboxed=False)[0].services == ()
    assert guessed(PYTEST | {"compose.yaml": "services: {db: {image: postgres}}"}, ["a.py"]).services == ()
