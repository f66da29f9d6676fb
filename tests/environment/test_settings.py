"""The keys and flags that describe a project's environment. These runs are only queued."""

from pathlib import Path

import pytest

from engine import InputError
from engine.core.service import Service
from engine.core.task import Access
from engine.files.task import load_defaults
from engine.present.invocation import review_command
from engine.present.needs import needs, without_secrets
from tests.support.bench import write_files
from tests.support.branches import MENDED, commit, started
from tests.support.cli import here

DEFAULTS = "verify: make test\nbuild: make\nservices: [postgres:16, redis]\nenv: {DEBUG: 1, MODE: test}\n"


def test_a_service_is_a_name_or_a_mapping_and_a_value_stays_as_it_was_typed():
    task = load_defaults(
        "services:\n"
        "  - PostgreSQL:16\n"
        "  - {name: mysql, version: 8.40, port: 3307, password: 0123}\n"
        "  - {name: mail, run: mailpit, port: 1025}\n"
        "env: {DEBUG: no, RATE: 1.10, URL: 'a=b $c', EMPTY: , DRIVER: null}\n",
        "engine.yaml",
    )
    assert task.services == (
        Service(name="postgres", version="16"),
        Service(name="mysql", version="8.40", port=3307, password="0123"),
        Service(name="mail", run="mailpit", port=1025),
    )
    assert task.env == {"DEBUG": "no", "RATE": "1.10", "URL": "a=b $c", "EMPTY": "", "DRIVER": "null"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("services: mongo", "not 'mongo'. Give any other server a `run`"),
        ("services: postgres:latest", "a number such as 16"),
        ("services: [mysql, mariadb]", "item 2: would listen on port 3306"),
        ("services: [{name: mail, run: mailpit}]", "needs `ready` or `port`"),
        ("services: [{name: postgres, user: a'b}]", "the user must be a name"),
        ("env: {$HOME: a}", "the name of one variable"),
        ("env: [A=1]", "without dashes"),
    ],
)
def test_a_mistake_is_refused_with_its_line(text, cause):
    with pytest.raises(InputError, match=r"engine\.yaml:1: ") as refusal:
        load_defaults(text, "engine.yaml")
    assert cause in str(refusal.value)


def test_flags_add_to_the_services_and_variables_of_the_defaults(client, tmp_path, monkeypatch):
    project = commit(started(tmp_path, {"engine.yaml": DEFAULTS, ".gitignore": ".env"}), {"pages.py": MENDED})
    monkeypatch.chdir(write_files(project, {".env": "A=1\n"}))
    flags = "--build= --service postgres:17 --network --env TOKEN --env MODE=a=b --path .env"
    here("review", "--no-model", "--detach", *flags.split())
    task = client.load("last").task
    assert task.build == ()
    assert [(each.name, each.version) for each in task.services] == [("postgres", "17"), ("redis", None)]
    assert task.env == {"DEBUG": "1", "MODE": "a=b"}
    assert task.access == Access(network=True, env=("TOKEN",), paths=(str(project / ".env"),))
    assert not task.probe_access.granted


def test_the_command_to_review_again_keeps_what_was_typed_beside_the_defaults(client, tmp_path, monkeypatch):
    defaults = {"engine.yaml": "env: {DEBUG: '1'}\nservices: [redis]\nverify: 'true'"}
    monkeypatch.chdir(commit(started(tmp_path, defaults), {"pages.py": MENDED}))
    here("review", "--no-model", "--detach", "--service=postgres", "--env=DB=pg", "--env=API_KEY=made-up")
    run = client.load("last")
    command = "engine review --service postgres --env DB=pg --env API_KEY={} --no-model"
    assert review_command(run, typed_in=Path.cwd()) == command.format("made-up")
    assert review_command(run) == command.format("...")


def test_a_report_leaves_out_each_value_that_may_hold_a_password():
    env = {"MYSQL_PWD": "a", "DB": "host=db password=a", "JDBC": "jdbc:a://db?password=a&b", "TZ": "UTC"}
    assert without_secrets(env) == dict.fromkeys(env, "...") | {"TZ": "UTC"}


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--env=$TOKEN", "not a valid name for a variable"),
        ("--env=TOKEN=...", "Put the real value in its place"),
        ("--path=missing", "does not exist"),
        ("--service=mongo", "a `ready` command in engine.yaml"),
        ("--config=missing.yaml", "missing.yaml"),
    ],
)
def test_a_wrong_flag_is_refused(client, tmp_path, monkeypatch, flag, cause):
    monkeypatch.chdir(commit(started(tmp_path), {"pages.py": MENDED}))
    assert cause in here("review", "--no-model", flag, code=2).stderr
    assert client.runs() == []


def test_uncommitted_defaults_are_used_only_with_config(client, tmp_path, monkeypatch):
    project = commit(started(tmp_path), {"pages.py": MENDED})
    monkeypatch.chdir(write_files(project, {"engine.yaml": DEFAULTS}))
    run = client.load(client.review(no_model=True))
    assert (run.task.build, run.reviewed.unused_config) == ((), "engine.yaml")
    run = client.load(client.review(no_model=True, config="engine.yaml"))
    assert (run.task.build, run.reviewed.unused_config) == (("make",), None)


def test_a_printed_command_says_what_it_needs():
    assert needs(load_defaults("verify: make test", "engine.yaml")) is None
    assert needs(load_defaults("build: make\nservices: redis:7\nenv: {MODE: a b}", "engine.yaml")) == (
        "To run these commands yourself, you need a fresh build (`make`), an empty redis 7 server and "
        "`REDIS_URL=redis://127.0.0.1:6379/0 MODE='a b'`."
    )
