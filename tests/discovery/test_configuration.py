import pytest

from engine.core.service import Service
from engine.core.task import Task
from engine.environment.discovery.configuration import configuration
from tests.discovery.projects import PYTEST, package, project, workflow

SHOP = Service(name="postgres", version="16", port=5433, user="shop", password="letmein", database="orders")
GITHUB = """\
services:
  db:
    image: postgres:16-alpine
    env: {POSTGRES_USER: shop, POSTGRES_PASSWORD: letmein, POSTGRES_DB: orders}
    ports: ['5433:5432']
  cache: {image: 'redis:7'}
  mail: {image: axllent/mailpit}
env:
  DATABASE_URL: postgres://shop:letmein@db:5433/db
  DEBUG: true
  STRIPE_KEY: ${{ secrets.STRIPE_KEY }}
  FORCE_COLOR: 1
"""
GITLAB = """\
variables: {POSTGRES_DB: orders, DB_HOST: postgres}
.python: &python
  before_script: [pip install -r requirements.txt]
.database:
  services: ['postgres:15']
tests:
  <<: *python
  extends: .database
  script:
    - pytest -m unit
"""
CIRCLE = """\
jobs:
  test:
    docker:
      - {image: 'cimg/python:3.12', environment: {MODE: test}}
      - {image: 'cimg/mysql:8.0.36', environment: {MYSQL_ROOT_PASSWORD: root, MYSQL_DATABASE: orders}}
    steps: [checkout, run: {command: pytest -m unit}]
"""
COMPOSE = """\
services:
  app: {build: ., image: shop}
  db:
    image: postgres:${PG:-17}
    environment: ['POSTGRES_DB=${DB_NAME?unset}', 'POSTGRES_PASSWORD=${DB_PASSWORD}']
  cache: {image: valkey/valkey}
"""


def found(files, given=(), with_setup=True):
    return configuration(project(files), Task(goal="", **dict(given)), with_setup=with_setup)


def test_a_github_job_gives_its_services_and_variables():
    result = found(PYTEST | workflow("pytest", job=GITHUB))
    assert result.task.services == (SHOP, Service(name="redis"))
    assert result.task.env == {"DATABASE_URL": "postgres://shop:letmein@127.0.0.1:5433/db", "DEBUG": "true"}
    assert result.sources["services"] == (".github/workflows/test.yml",)
    assert ["mailpit" in result.notes[0], "STRIPE_KEY" in result.notes[1]] == [True, True]


def test_the_combination_on_a_database_server_stands_for_a_matrix():
    start = {"run": "sudo systemctl start mysql", "if": "matrix.db == 'mysql'"}
    tests = {"run": "python manage.py test", "env": {"DB": "${{ matrix.db }}"}}
    matrix = "strategy: {matrix: {db: [sqlite, mysql]}}"
    result = found({"manage.py": ""} | workflow(start, tests, job=matrix))
    assert (result.task.env, result.task.services) == ({"DB": "mysql"}, (Service(name="mysql"),))
    assert result.notes == [
        "CI runs the tests on several databases (sqlite, mysql), and these settings on one."
    ]


def test_otherwise_the_first_combination_for_linux_does():
    matrix = "strategy: {matrix: {include: [{os: windows, mode: a}, {os: ubuntu, mode: b}, {mode: c}]}}"
    result = found(PYTEST | workflow({"run": "pytest", "env": {"MODE": "${{ matrix.mode }}"}}, job=matrix))
    assert (result.task.env, result.notes) == ({"MODE": "b"}, [])


@pytest.mark.parametrize(
    ("step", "service"),
    [
        (
            {"uses": "someone/redis-github-action@1", "with": {"redis-port": "6380"}},
            {"name": "redis", "port": 6380},
        ),
        (
            {"uses": "someone/setup-postgres@v1", "with": {"database": "a"}},
            {"name": "postgres", "database": "a"},
        ),
        ("docker run -d --name redis -e POSTGRES_USER=a postgres", {"name": "postgres", "user": "a"}),
        ("docker compose up -d cache", {"name": "redis"}),
    ],
)
def test_a_step_may_start_a_server(step, service):
    files = PYTEST | {"compose.yaml": COMPOSE} | workflow(step, "pytest")
    assert found(files).task.services == (Service(**service),)


def test_gitlab():
    task = found(PYTEST | {".gitlab-ci.yml": GITLAB, "requirements.txt": ""}).task
    assert task.setup[-1] == ".venv/bin/python -m pip install -r requirements.txt pytest"
    assert task.verify == (".venv/bin/python -m pytest -q -m unit",)
    assert task.services == (Service(name="postgres", version="15", database="orders"),)
    assert task.env["DB_HOST"] == "127.0.0.1"


def test_circleci():
    task = found(PYTEST | {".circleci/config.yml": CIRCLE}).task
    assert task.services == (Service(name="mysql", version="8.0", password="root", database="orders"),)
    assert (task.env, task.verify) == ({"MODE": "test"}, ("python3 -m pytest -q -m unit",))


def test_the_compose_file_speaks_only_where_ci_does_not():
    files = PYTEST | {"compose.yaml": COMPOSE}
    task = found(files).task
    assert task.services == (Service(name="postgres", version="17"), Service(name="redis"))
    assert task.env == {"DB_NAME": "postgres"}
    assert found(files | workflow("pytest")).task.services == ()


def test_a_sample_that_ci_copies_gives_variables_but_no_real_key():
    token = "ghp_" + "Zx81Kq4LmN7pR2sT5vW9yB3dF6hJ0aC1eG4i"
    sample = f'MODE="dry run"\nPORT=8000 # The usual one.\nTOKEN={token}\n'
    result = found(PYTEST | {".env.example": sample} | workflow("cp .env.example .env", "pytest"))
    assert result.task.env == {"MODE": "dry run", "PORT": "8000"}
    assert token not in str(result)


@pytest.mark.parametrize(
    ("files", "setup"),
    [
        (
            PYTEST | {"uv.lock": ""} | workflow("uv sync --all-extras", "uv run pytest"),
            "uv sync --all-extras",
        ),
        (
            PYTEST | workflow("uv sync -p ${{ matrix.python }} --all-extras $FLAGS --locked", "pytest"),
            "uv sync --all-extras --locked",
        ),
        (
            PYTEST | {"uv.lock": "", "pyproject.toml": "[project.optional-dependencies]\ntest = ['pytest']"},
            "uv sync --extra test",
        ),
        (PYTEST | {"poetry.lock": ""}, "poetry install"),
        (PYTEST | {"pyproject.toml": "[tool.poetry]\nname = 'My-Shop'"}, "poetry install --no-root"),
        (
            PYTEST | {"pyproject.toml": "[tool.poetry]\nname = 'My-Shop'", "src/my_shop/a.py": ""},
            "poetry install",
        ),
        (
            PYTEST | workflow("pip install -U pip '.[test]'", "pytest"),
            ".venv/bin/python -m pip install -e '.[test]' pytest",
        ),
        ({"package.json": package(), "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile"),
        ({"package.json": package(), "yarn.lock": "", ".yarnrc.yml": ""}, "yarn install --immutable"),
        (
            {"package.json": package(workspaces=["a"]), "package-lock.json": "", "a/package.json": package()},
            "npm ci",
        ),
    ],
)
def test_the_setup_is_the_package_managers(files, setup):
    assert found(files).task.setup[-1] == setup
    assert found(files, with_setup=False).task.setup == ()


def test_what_the_user_has_set_stays():
    result = found(PYTEST | workflow("pytest", job=GITHUB), {"verify": ["pytest -x"], "services": []})
    assert (result.task.verify, result.task.services, list(result.sources)) == (("pytest -x",), (), ["env"])
