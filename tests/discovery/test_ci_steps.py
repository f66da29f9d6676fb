"""What the steps of a CI job give the tests: their commands, their variables and a prepared database."""

import json

import pytest

from engine.core.task import Task
from engine.environment.discovery.configuration import configuration
from engine.environment.discovery.guess import guess
from engine.environment.discovery.shell import steps_of
from tests.discovery.projects import PYTEST, package, project, workflow

POSTGRES = "services: {db: {image: postgres}}\nenv: {DATABASE_URL: 'postgres://db/shop'}"
TESTS = "python3 -m pytest -q"


def found(files, **given):
    return configuration(project(files), Task(goal="", **given), with_setup=False).task


def made(makefile, call="make test", **files):
    """The steps behind a call of make, each with its folder."""
    steps = steps_of(call, "", project({"Makefile": makefile} | files))
    return [f"{step.folder}:{' '.join(step.words)}" for step in steps if step.program != "make"]


@pytest.mark.parametrize(
    ("makefile", "steps"),
    [
        (
            "test: lint db\n\t@pytest\nlint: db\n\t-ruff .\ndb:\n\tcreatedb a\n",
            [":createdb a", ":ruff .", ":pytest"],
        ),
        ("RUN = uv run\nPYTEST := $(RUN) pytest\ntest:\n\t${PYTEST} -m a $(ARGS)\n", [":pytest -m a"]),
        ("A = -x\nA += -q # Quietly.\nA ?= -v\ntest:\n\tpytest $(A)\n", [":pytest -x -q"]),
        ("test:\n\tcd api && \\\n\t  pytest\n\t# A comment.\n\tnpm test\n", ["api:pytest", ":npm test"]),
        ("test:\r\n\tpytest \\\r\n\t  -x\r\n", [":pytest -x"]),
        ("test:\n\t$(MAKE) unit\nunit: ; pytest\n", [":pytest"]),
        ("test:\n\tpytest $(shell ls $(DIR)) $$HOME\n", [":pytest $UNKNOWN $HOME"]),
        ("ifdef CI\nA = -x\nelse\nA = -v\nendif\ntest:\n\tpytest $(A)\n", [":pytest $UNKNOWN"]),
        ("define HELP\ntest: all\n\trm a\nendef\ntest:\n\tpytest\n", [":pytest"]),
        ("A = $(A)\ntest: test\n\tpytest $(A)\n", [":pytest $UNKNOWN"]),
        ("A = $(A) $(A) $(A)\ntest:\n\tpytest $(A)\n", [":pytest $UNKNOWN $UNKNOWN $UNKNOWN"]),
        ("test:\n\tpytest -c $(CURDIR)/a.ini -m $(MARK)\n", [":pytest -c ./a.ini -m ${MARK}"]),
        ("other:\n\tpytest\n", []),
    ],
)
def test_a_makefile_is_read_as_make_would_run_it(makefile, steps):
    assert made(makefile) == steps


def test_makes_own_arguments_count():
    assert made(".PHONY: a\na:\n\tpytest\nb:\n\truff\n", "make -j 2") == [":pytest"]
    assert made("A = -v\ntest:\n\tpytest $(A)\n", "make test A=-x") == [":pytest -x"]
    assert made("", "make -C api test", **{"api/Makefile": "test:\n\tpytest\n"}) == ["api:pytest"]


def test_a_job_that_calls_make_gives_the_command_the_server_and_the_variables():
    makefile = """\
export DATABASE_URL ?= postgres://localhost/mine
export REGION ?= north
test: export MODE = strict
test: schema
\tpytest -m 'not slow'
schema:
\tpsql -f schema.sql
"""
    task = found(PYTEST | {"Makefile": makefile} | workflow("make test", job=POSTGRES))
    assert task.verify == (f"(psql -f schema.sql) && {TESTS} -m 'not slow'",)
    assert task.env == {"DATABASE_URL": "postgres://127.0.0.1/shop", "REGION": "north", "MODE": "strict"}
    assert [each.name for each in task.services] == ["postgres"]


@pytest.mark.parametrize(
    ("files", "step"),
    [
        (PYTEST, "just test"),
        (PYTEST, "hatch run test:all"),
        ({"package.json": package()}, "task test"),
        ({"package.json": package()}, "npx vitest run"),
    ],
)
def test_a_job_whose_test_command_is_not_taken_still_gives_its_server(files, step):
    task = found(files | workflow(step, job=POSTGRES))
    assert ([each.name for each in task.services], list(task.env)) == (["postgres"], ["DATABASE_URL"])


@pytest.mark.parametrize(
    "steps",
    [
        ["export SLOW='a b'\ngo test ./..."],
        ["SLOW='a b' go test ./..."],
        ['echo "SLOW=a b" >> "$GITHUB_ENV"', "go test ./..."],
        ['{ echo "SLOW=a b"; echo HOME=/x; } >> $GITHUB_ENV', "go test ./..."],
        ["echo \"export SLOW='a b'\" >> $BASH_ENV", "go test ./..."],
        ['export SLOW="${UNSET:-a} b"; (export OTHER=1); go test ./...'],
        ["export OTHER=1", "echo OTHER=1 > notes", {"run": "go test ./...", "env": {"SLOW": "a b"}}],
    ],
)
def test_a_step_may_give_the_tests_a_variable(steps):
    assert found({"go.mod": ""} | workflow(*steps)).env == {"SLOW": "a b"}


def test_a_variable_that_is_for_one_step_or_for_cis_machine_is_kept_from_the_others():
    steps = ("export GOPATH=/go TMPDIR=/big; go test ./...", "GOOS=js GOARCH=wasm go test ./wasm")
    assert found({"go.mod": ""} | workflow(*steps)).env == {}
    task = found(PYTEST | workflow("A=1 pytest -m a", "pytest -m b"))
    assert (task.env, task.verify) == ({}, (f"A=1 {TESTS} -m a", f"{TESTS} -m b"))


def test_a_suite_that_ci_runs_again_with_another_variable_is_run_again():
    assert found(PYTEST | workflow("pytest", "PURE=1 pytest")).verify == (TESTS, f"PURE=1 {TESTS}")


def test_a_variable_may_be_made_of_others():
    env = {"URL": "postgres://${{ env.USER_NAME }}@db/$USER_NAME", "NOW": "`date`"}
    job = "services: {db: {image: postgres}}\nenv: {USER_NAME: shop}"
    task = found(PYTEST | workflow({"run": "pytest", "env": env}, job=job))
    assert task.env == {"USER_NAME": "shop", "URL": "postgres://shop@127.0.0.1/shop"}


def test_of_two_jobs_with_one_command_the_one_with_a_server_counts():
    plain = {"steps": [{"run": "pytest"}]}
    served = plain | {"services": {"db": {"image": "postgres"}}, "env": {"WITH_DB": "1"}}
    text = json.dumps({"on": "push", "jobs": {"unit": plain, "database": served}})
    task = found(PYTEST | {".github/workflows/test.yml": text})
    assert ([each.name for each in task.services], task.env) == (["postgres"], {"WITH_DB": "1"})


@pytest.mark.parametrize(
    ("settings", "second", "is_run"),
    [
        ("addopts = \"-m 'not slow'\"", "-m slow", True),
        ('addopts = ["-q", "--ignore=tests/slow"]', "tests/slow", True),
        ('testpaths = ["tests/unit"]', "tests/slow", True),
        ('addopts = """\n-q\n-m "not slow"\n"""', "-m slow", True),
        ('norecursedirs = ["slow"]', "tests/slow", True),
        ("", "--runslow", True),
        ('testpaths = ["tests"]', "tests/slow", False),
        ('addopts = "--strict-markers"', "-m slow", False),
    ],
)
def test_a_second_step_is_run_if_the_first_leaves_its_tests_out(settings, second, is_run):
    files = {"pyproject.toml": f"[tool.pytest.ini_options]\n{settings}", "tests/slow/test_a.py": ""}
    files["conftest.py"] = "parser.addoption('--runslow')"
    task = found(files | workflow("pytest", f"pytest {second}"))
    assert task.verify == (TESTS, *[f"{TESTS} {second}"] * is_run)


@pytest.mark.parametrize(
    ("steps", "commands"),
    [
        (["go test -v -race -coverprofile ./cover.out ./pkg/..."], ["go test ./..."]),
        (["go test -tags integration -p 1 ./..."], ["go test -tags=integration -p=1 ./..."]),
        (["gotestsum -- -tags=a,b ./..."], ["go test -tags=a,b ./..."]),
        (["go test ./...", "go test -tags=db ./..."], ["go test ./...", "go test -tags=db ./..."]),
        (["go test -tags=db ./store/..."], ["go test ./...", "go test -tags=db ./store/..."]),
        (["go test -tags=${{ matrix.tag }} ./..."], ["go test ./..."]),
        (["go test ./...", "go test -c -tags e2e ./e2e"], ["go test ./..."]),
        (["cargo test -p part --features a", "cargo test --no-default-features -F b"], ["cargo test"]),
        (["cargo test --verbose --all-features"], ["cargo test --all-features"]),
        (["cargo test --features 'a b'"], ["cargo test '--features=a b'"]),
        (
            ["cargo test -F a", "cargo test", "cargo test --all-features", "cargo +nightly test -F b"],
            ["cargo test", "cargo test --all-features"],
        ),
    ],
)
def test_build_tags_and_features_are_kept(steps, commands):
    manifest = "Cargo.toml" if "cargo" in steps[0] else "go.mod"
    assert list(found({manifest: ""} | workflow(*steps)).verify) == commands


@pytest.mark.parametrize(
    ("step", "command"),
    [
        ('psql "$DATABASE_URL" -f db/schema.sql', 'psql "$DATABASE_URL" -f db/schema.sql'),
        ("PGHOST=db psql -c 'drop table a' > log", "PGHOST=127.0.0.1 psql -c 'drop table a' || true"),
        ("psql -h db -f - > log < a.sql", "psql -h 127.0.0.1 -f - < a.sql"),
        ("psql -f db/*.sql || echo no", "psql -f db/*.sql || true"),
        ("psql -c \"create user a password 'b'\"", "psql -c \"create user a password 'b'\" || true"),
        ("psql -h staging.example -f a.sql", None),
        ("psql postgres://a:b@staging.example/c -f a.sql", None),
        ("psql -h localhost -p 6432 -c 'show help'", None),
        ("mysql -e 'create database a'", None),
        ("sudo -u postgres createdb --host=db db", "createdb --host=127.0.0.1 db || true"),
        ("cd db && psql < schema.sql", "cd db && psql < schema.sql"),
        ("cat 'my schema.sql' | psql", "psql < 'my schema.sql'"),
        ("psql <<END\ncreate table a ();\nEND", "{ psql <<END\ncreate table a ();\nEND\n} || true"),
        ("npx prisma migrate deploy", "npx prisma migrate deploy"),
        ("psql ${{ secrets.LIVE }} -f schema.sql", None),
        ('psql "$ELSEWHERE" -f schema.sql', None),
        ("pg_isready", None),
    ],
)
def test_what_ci_does_to_its_database_comes_before_the_tests(step, command):
    task = found(PYTEST | workflow(step, "pytest", job=POSTGRES))
    assert task.verify == (f"({command}) && {TESTS}" if command else TESTS,)


@pytest.mark.parametrize(
    ("variables", "unset"),
    [
        ("TEST_URL=postgres://db/shop", "unset DATABASE_URL && "),
        ("TEST_URL=postgresql+asyncpg://a:b@localhost:5432/shop", "unset DATABASE_URL && "),
        ("TEST_URL=postgres://db/shop DATABASE_URL=${{ secrets.URL }}", ""),
        ("TEST_URL=postgres://localhost:6432/shop", ""),
        ("TEST_URL=redis://localhost", ""),
        ("PGHOST=db", ""),
    ],
)
def test_the_usual_url_is_not_set_where_ci_gives_the_address_under_another_name(variables, unset):
    job = "services: {db: {image: postgres}}"
    task = found(PYTEST | workflow(f"export {variables}\npytest", job=job))
    assert task.verify == (unset + TESTS,)
    task = found(PYTEST | workflow("alembic upgrade head", f"export {variables}\npytest", job=job))
    assert task.verify == (f"(python3 -m alembic upgrade head) && {unset}{TESTS}",)


@pytest.mark.parametrize(
    ("step", "command"),
    [
        ("mkdir data", "mkdir -p data"),
        ("cd web && touch .env", "cd web && touch .env || true"),
        ("cd cloned && mkdir out", None),
        ("mkdir -m 700 keys", None),
        ("cp -r web copy", "cp -r web copy || true"),
        ("cp absent.ini local.ini", None),
        ("cp ci.ini ~/.config", None),
        ("mkdir ../beside /opt/tool", None),
        ("cd .. && mkdir beside", None),
        ("mkdir $RUNNER_TEMP/a", None),
        ("mkdir -p test-reports", None),
    ],
)
def test_the_files_that_ci_makes_in_its_checkout_come_before_the_tests(step, command):
    task = found(PYTEST | {"ci.ini": "", "web/a": ""} | workflow(step, "pytest"))
    assert task.verify == (f"({command}) && {TESTS}" if command else TESTS,)


def test_settings_are_copied_only_beside_the_servers_that_they_may_name():
    files = PYTEST | {"ci.ini": ""} | workflow("cp ci.ini local.ini", "pytest", job=POSTGRES)
    assert found(files).verify == (f"(cp ci.ini local.ini || true) && {TESTS}",)
    no_servers = project(files | workflow("cp ci.ini local.ini", "pytest"))
    for network, before in ((False, "(cp ci.ini local.ini || true) && "), (True, "")):
        task, _ = guess(Task(goal="", access={"network": network}), no_servers, ["a.py"])
        assert task.verify == (before + TESTS,)
    assert found(files, services=[]).verify == (TESTS,)


def test_a_key_that_ci_draws_at_random_is_made_up():
    steps = 'KEY=$(openssl rand -hex 3)\necho "KEY=$KEY" >> $GITHUB_ENV', "pytest"
    assert found(PYTEST | workflow(*steps)).env == {"KEY": "313131"}


@pytest.mark.parametrize("program", ["django-admin", "`which django-admin`", "$(command -v django-admin.py)"])
def test_django_admin_runs_as_a_module_and_a_rig_that_ci_leaves_alone_is_left_alone(program):
    files = PYTEST | {"integration_test/manage.py": ""} | workflow(f"{program} test --settings=ci")
    assert found(files).verify == ("python3 -m django test --settings=ci",)


TOX = """\
[testenv]
setenv =
    SETTINGS = {toxinidir}/ci.py
    DB = sqlite
    postgres: DB = postgres
    KEY = {env:KEY:default}
commands =
    old: pip install six
    {envpython} -m django test \\
        {posargs:shop}
[testenv:slow]
commands = django-admin test slow
[testenv:lint]
commands = flake8
"""


SHOP, SLOW = "python3 -m django test shop", "python3 -m django test slow"


@pytest.mark.parametrize(
    ("step", "tox", "commands"),
    [
        ("tox -e py", TOX, [SHOP]),
        ("tox", TOX, [SHOP, SLOW]),
        ("tox -e ${{ matrix.env }}", TOX, [SHOP, SLOW]),
        ("python -m tox -e py -- cart", TOX, ["python3 -m django test cart"]),
        ("tox -e py", TOX.replace("{envpython} -m django test", "pytest unit"), [TESTS]),
    ],
)
def test_a_call_of_tox_is_followed_into_its_file(step, tox, commands):
    task = found(PYTEST | {"tox.ini": tox} | workflow(step, job="env: {KEY: own, DB: postgres}"))
    assert list(task.verify) == commands
    assert task.env == {"KEY": "own", "DB": "postgres", "SETTINGS": "./ci.py"}


@pytest.mark.parametrize(
    ("step", "tox"),
    [("tox -e lint", TOX), ("tox", TOX.replace("setenv", "changedir = a\nsetenv")), ("tox", "no tox.ini")],
)
def test_the_manifests_decide_where_tox_shows_no_tests(step, tox):
    task = found(PYTEST | {"tox.ini": tox} | workflow(step))
    assert (task.verify, task.env) == ((TESTS,), {})


def test_a_matrix_of_whole_commands_gives_them_all():
    job = "strategy: {matrix: {include: [{command: npm run cover}, {command: npm run test:slow}]}}"
    scripts = {"cover": "npm test -- --coverage", "test": "vitest", "test:slow": "vitest slow"}
    files = {"package.json": json.dumps({"scripts": scripts})} | workflow("${{ matrix.command }}", job=job)
    assert found(files).verify == ("npm run cover", "npm run test:slow")


@pytest.mark.parametrize(
    ("name", "script", "commands"),
    [
        ("ci", "eslint . && npm test", ["npm run ci"]),
        ("smoke", "vitest run smoke", ["npm test", "npm run smoke"]),
        ("fast", "npm test -- unit", ["npm test", "npm run fast"]),
        ("release", "vitest && np", ["npm test"]),
        ("types", "tsc --types jest,node", ["npm test"]),
        ("snap", "npm test -- -u", ["npm test"]),
        ("perf", "vitest bench", ["npm test"]),
        ("test:migrations", "vitest migrations", ["npm run test:migrations"]),
    ],
)
def test_a_script_is_a_test_by_what_it_runs(name, script, commands):
    files = {"package.json": json.dumps({"scripts": {"test": "vitest", name: script}})}
    assert list(found(files | workflow(f"npm run {name}", job=POSTGRES)).verify) == commands


def test_a_script_that_sets_up_the_database_comes_before_the_tests():
    files = {"package.json": json.dumps({"scripts": {"test:setupdb": "./db.sh", "test": "ava"}})}
    task = found(files | workflow("npm run test:setupdb", "npm test", job=POSTGRES))
    assert task.verify == ("(npm run test:setupdb) && npm test",)


def test_a_manage_py_among_the_modules_marks_a_package_only_if_it_is_djangos():
    assert found(PYTEST | {"shop/__init__.py": "", "shop/manage.py": ""}).verify == (TESTS,)
    django = {"shop/__init__.py": "", "shop/manage.py": "import django"}
    assert found(django).verify == ("cd shop && python3 manage.py test",)
    assert found(PYTEST | workflow("bin/manage test")).verify == (TESTS,)


def test_the_steps_that_are_not_taken_are_those_that_may_prepare_something():
    steps = ["pip install .", "yarn", "npm ci", "ruff check", "echo hello", "echo A=1 >> $GITHUB_ENV"]
    steps += ["serve &", "echo 1 | tee a", "rm -rf .venv"]
    steps += ["sudo rm a", "tool ${{ secrets.A }}", "mkdir data", "sed -i s/a/b/ conf", "shop compile"]
    _, guesses = guess(Task(goal=""), project(PYTEST | workflow(*steps, "pytest", "shop deploy")), ["a.py"])
    assert guesses.steps_not_taken == ("sed -i s/a/b/ conf", "shop compile")


def test_a_step_that_may_name_an_address_is_kept_from_servers_of_the_users_choice():
    files = PYTEST | workflow("createdb -h localhost shop", "alembic upgrade head", "pytest", job=POSTGRES)
    migrated = f"(python3 -m alembic upgrade head) && {TESTS}"
    assert found(files).verify == (f"(createdb -h localhost shop || true) && {migrated}",)
    assert found(files, services=["postgres@5433"]).verify == (migrated,)
    for given in ({"env": {"DATABASE_URL": "postgres://mine"}}, {"access": {"network": True}}):
        assert found(files, **given).verify == (migrated,)
    assert found(files, services=[]).verify == (TESTS,)


@pytest.mark.parametrize(
    ("steps", "commands"),
    [
        (["npm test", "node --test test/e2e/*.test.js"], ["npm test", "node --test test/e2e/*.test.js"]),
        (["npx mocha 'test/**/*.js'"], ["npm test", "npx mocha 'test/**/*.js'"]),
        (
            ["npx vitest run --coverage", "npx jest --version", "npx jest -u test/a.js"],
            ["npx vitest run --coverage"],
        ),
        (["npm test", "npx vitest run --coverage"], ["npm test"]),
        (["npx vitest run test/a.js"], ["npm test", "npx vitest run test/a.js"]),
        (["npm test -- test/a.js"], ["npm test", "npm test -- test/a.js"]),
        (["npm test -- --coverage"], ["npm test"]),
        (["npx jest --shard=${{ matrix.shard }}"], ["npm test"]),
        (["npm test", "npx vitest --config playwright.config.ts"], ["npm test"]),
    ],
)
def test_a_test_runner_that_ci_calls_directly_is_run(steps, commands):
    assert list(found({"package.json": package(), "test/a.js": ""} | workflow(*steps)).verify) == commands


@pytest.mark.parametrize(
    ("step", "build"),
    [
        ("python ./tools/gen_codes.py --all", "python3 ./tools/gen_codes.py --all"),
        ("python -m grpc_tools.protoc a.proto", "python3 -m grpc_tools.protoc a.proto"),
        ("npm run db:generate", "npm run db:generate"),
        ("uv run manage.py collectstatic --no-input", "python3 manage.py collectstatic --no-input"),
        ("python manage.py compilemessages", "python3 manage.py compilemessages"),
        ("python manage.py loaddata generated", None),
        ("cython shop/_fast.pyx", "python3 -m cython shop/_fast.pyx"),
        ("npm run docs:generate", None),
        ("python tools/agent.py", None),
        ("python elsewhere/generate.py", None),
    ],
)
def test_code_that_ci_generates_before_the_tests_is_built(step, build):
    files = PYTEST | dict.fromkeys(["tools/gen_codes.py", "tools/agent.py", "manage.py"], "")
    files["package.json"] = package(
        scripts={"test": "jest", "db:generate": "prisma generate", "docs:generate": "a"}
    )
    assert found(files | workflow(step, "pytest", "npm test")).build == ((build,) if build else ())


def test_a_script_that_compiles_before_the_tests_is_the_build_whatever_its_name():
    scripts = {"test": "jest", "types": "tsc --noEmit", "prepack": "npm run emit", "emit": "tsc -p src"}
    steps = workflow("npm run types", "npm run prepack", "npm test")
    assert found({"package.json": package(scripts=scripts)} | steps).build == ("npm run prepack",)


def test_djangos_check_for_a_missing_migration_is_run_if_ci_runs_it():
    steps = ("python manage.py makemigrations --check --dry-run", "python manage.py test")
    commands = tuple(step.replace("python", "python3") for step in reversed(steps))
    assert found({"manage.py": ""} | workflow(*steps)).verify == commands
    assert found({"manage.py": ""} | workflow(steps[1])).verify == commands[:1]
