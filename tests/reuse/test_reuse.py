"""Which test runs a step takes from an earlier run. The workspace, the sandbox and the commands are real."""

import os
import shutil
import time
from contextlib import closing
from itertools import count

import pytest

from engine.core.events import Options, Submitted
from engine.core.fold import start
from engine.core.memory_log import MemoryBlobs, MemoryLog
from engine.core.proof.reach import Place
from engine.core.proof.request import TestRequest
from engine.core.snapshot import BASE, Write
from engine.core.task import Access, Task
from engine.reuse import conditions, kept
from engine.sandbox.bubblewrap import Bubblewrap
from engine.sandbox.environment import TOOLCHAIN_HOMES
from engine.settings import load_settings
from engine.snapshots.base import capture
from engine.workspace import Workspace
from states.tools import Services, Tools
from tests.support.bench import write_files
from tests.support.branches import LAST_PAGE, MENDED, TESTS, commit, git, started

PACKAGE = ".venv/lib/site-packages/library.py"
INSTALLED = {".gitignore": ".venv\nnode_modules\ndata\n", ".venv/pyvenv.cfg": "", PACKAGE: "VERSION = 1\n"}
RUN_NUMBERS = count()


@pytest.fixture(autouse=True)
def small_machine(monkeypatch, tmp_path):
    """The system's own programs and one toolchain, so that there is little to survey."""
    write_files(tmp_path, {"toolchain/bin/tool": "1", "system-packages": "libc 1"})
    monkeypatch.delenv("ENGINE_REUSE_MEGABYTES")
    for name in TOOLCHAIN_HOMES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("PATH", f"{tmp_path}/toolchain/bin:/usr/bin:/bin")
    monkeypatch.setattr(conditions, "_RECORDS_OF_THE_SYSTEM", [str(tmp_path / "system-packages")])
    monkeypatch.setattr(conditions, "_PACKAGES_BESIDE_PROGRAMS", ())
    monkeypatch.setattr(conditions, "_OWN_CODE", write_files(tmp_path / "engine", {"plugin.py": "1"}))


@pytest.fixture
def project(tmp_path):
    return started(tmp_path, INSTALLED)


def step(project, command="true", *, edit=None, purpose="verify", task=(), options=(), during=None, **call):
    """One step of a new run, which tests the base or an edit of it. Returns the run and the result."""
    settings, blobs = load_settings(), MemoryBlobs()
    task = Task(goal="Test.", repo=str(project), verify=[command], **dict(task))
    options, run_id = Options(**dict(options)), f"run{next(RUN_NUMBERS)}"
    base = capture(str(project), settings.home, blobs)
    workspace = Workspace(
        base, home=settings.home, blobs=blobs, run_id=run_id, task=task, sandbox=options.sandbox
    )
    edits = [Write(tool="write", path=path, content=text) for path, text in (edit or {}).items()]
    snapshot = workspace.edit(BASE, edits) if edits else BASE
    run = start(Submitted(run_id=run_id, task=task, base=base, options=options))
    log = MemoryLog(run.but(snapshot=snapshot) if purpose == "verify" else run, blobs)
    with closing(Tools(log, Services(None, workspace, None, settings))) as tools:
        [results] = tools.test(purpose, snapshot, [command], **call)
        if during:
            during(tools)
    return log.run, results


def is_reused(*arguments, **more):
    return bool(step(*arguments, **more)[0].reused.test_runs)


def test_a_reused_result_keeps_its_seconds_and_costs_none(project):
    first, made = step(project, "echo $RANDOM$RANDOM")
    second, reused = step(project, "echo $RANDOM$RANDOM")
    assert reused.result == made.result and first.spent.seconds == made.result.seconds > 0
    assert (second.spent.seconds, second.reused.seconds) == (0, made.result.seconds)
    assert second.reused.from_runs == (first.id,)


@pytest.mark.parametrize(
    "path",
    [
        *(
            "project/pages.py",
            f"project/{PACKAGE}",
            "project/.venv/lib/new.py",
            "project/node_modules/a/a.js",
        ),
        *("project/data/rows.csv", "toolchain/bin/tool", "system-packages", "engine/plugin.py"),
    ],
)
def test_a_changed_file_voids_it(project, tmp_path, path):
    step(project)
    assert is_reused(project)
    write_files(tmp_path, {path: "VERSION = 2\n"})
    assert not is_reused(project)


def test_an_edit_that_keeps_a_packages_size_and_time_voids_it(project, monkeypatch):
    monkeypatch.setattr("engine.reuse.survey.SETTLED_SECONDS", 0)  # So the first survey is remembered.
    step(project)
    before = (project / PACKAGE).stat()
    (project / PACKAGE).write_text("VERSION = 2\n")
    os.utime(project / PACKAGE, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not is_reused(project)


@pytest.mark.parametrize(
    "other",
    [
        {"command": ":"},
        {"request": TestRequest(watch=[Place(path="pages.py", line=2)])},
        {"task": {"setup": ["true"]}},
        {"task": {"build": ["true"]}},
        {"task": {"env": {"MODE": "strict"}}},
        {"task": {"results": ["*.xml"]}},
        {"task": {"services": [{"name": "idle", "run": "sleep 60", "ready": "true"}]}},
        {"options": {"fresh": True}},
        {"rerun": 1},
        {"seconds": 0.001},
    ],
    ids=str,
)
def test_another_question_is_not_answered(project, other):
    step(project)
    assert not is_reused(project, **other)


def test_a_variable_of_the_sandbox_voids_it_and_a_withheld_one_does_not(project, monkeypatch):
    step(project)
    monkeypatch.setenv("GITHUB_RUN_ID", "2")
    assert is_reused(project)
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    assert not is_reused(project)


def test_what_setup_installs_counts_and_not_its_command(project):
    same, varying = ({"setup": [f"echo {text} > .venv/installed"]} for text in ("1", "$RANDOM$RANDOM"))
    assert [is_reused(project, task=task) for task in (same, same, varying, varying)] == [0, 1, 0, 0]


def test_a_sibling_in_a_monorepo_voids_it(project):
    commit(project, {"app/main.py": ""})
    assert [is_reused(project / "app") for _ in range(2)] == [False, True]
    (project / "pages.py").write_text(MENDED)
    assert not is_reused(project / "app")


@pytest.mark.parametrize("overlays", [True, False])
@pytest.mark.parametrize(
    ("command", "task", "outlasts_a_commit"),
    [
        ("echo git commit", {}, True),
        ("sh version.sh", {}, False),
        ("cat .git/HEAD", {}, False),
        ("true", {"build": ["echo > data"]}, True),
        ("true", {"build": ["sh version.sh > data"]}, False),
    ],
)
def test_a_commit_voids_a_result_only_if_the_history_was_read(
    project, monkeypatch, overlays, command, task, outlasts_a_commit
):
    if not overlays:
        monkeypatch.setattr(Bubblewrap, "can_overlay", lambda *_: False)
    commit(project, {"version.sh": "git describe --always\n"})
    assert [is_reused(project, command, task=task) for _ in range(2)] == [False, True]
    git(project, "commit", "--allow-empty", "-qm", "Nothing")
    assert is_reused(project, command, task=task) == outlasts_a_commit


def test_a_fresh_checkout_with_the_same_packages_matches(project, tmp_path, monkeypatch):
    step(project)
    shutil.copytree(load_settings().home / "results", tmp_path / "next-job/results")
    monkeypatch.setenv("ENGINE_HOME", str(tmp_path / "next-job"))
    shutil.copytree(project.rename(tmp_path / "old"), project, copy_function=shutil.copy)
    write_files(project, {".venv/lib/__pycache__/library.pyc": ""})
    assert is_reused(project)


@pytest.mark.parametrize(
    "asked",
    [
        {"task": {"access": Access(env=["USER"])}},
        {"task": {"access": Access(env=["USER"]), "build": ["true"]}, "access": False},
        {"options": {"sandbox": "none"}},
        {"rerun": 1},
        {"command": "false", "purpose": "baseline"},
        {"command": "false", "purpose": "tests on the base"},
        {"command": "false", "edit": {"pages.py": MENDED}},
        {"command": "sleep 9", "seconds": 0.05, "purpose": "mutant", "edit": {"pages.py": MENDED}},
    ],
    ids=str,
)
def test_what_is_never_kept(project, asked):
    step(project, **asked)
    assert not (load_settings().home / "results").exists()


def test_a_noticed_mutant_is_reused_but_not_as_a_failure_of_someones_change(project):
    mutant = {"command": "false", "edit": {"pages.py": MENDED}}
    assert [is_reused(project, **mutant, purpose="mutant") for _ in range(2)] == [False, True]
    assert not is_reused(commit(project, mutant["edit"]), "false", purpose="mutant")


def test_a_package_that_changes_during_the_step_keeps_nothing(project):
    step(project, during=lambda _: (project / PACKAGE).write_text("VERSION = 2\n"))
    assert not is_reused(project)


def test_a_program_that_is_there_for_only_a_part_of_the_step_keeps_nothing(project, tmp_path):
    def install(tools):
        tools._suite_runs.reuse._at_first.result()
        write_files(tmp_path, {"toolchain/bin/another": "1"})

    step(project, during=install)
    (tmp_path / "toolchain/bin/another").unlink()
    assert not is_reused(project)


def test_a_package_may_be_linked_into_another_project_during_the_step(project, tmp_path):
    step(project, during=lambda _: (tmp_path / "elsewhere.py").hardlink_to(project / PACKAGE))
    assert is_reused(project)


@pytest.fixture
def unreliable(project):
    """A command that has passed, and fails from now on for a cause that no survey sees, as the date is."""
    clock = write_files(project, {".venv/.pytest_cache/today": "0"}) / ".venv/.pytest_cache/today"
    command = "exit $(cat .venv/.pytest_cache/today)"
    step(project, command)
    clock.write_text("1")
    assert is_reused(project, command)
    return command


def test_a_failure_withdraws_a_kept_pass(project, unreliable):
    step(project, unreliable, options={"fresh": True})
    assert not step(project, unreliable)[1].result.passed


def test_a_change_that_fails_is_compared_with_a_base_that_ran_now(project, unreliable):
    def ask_the_base(tools):
        assert not tools.test("baseline", BASE, [unreliable])[0].result.passed

    step(project, unreliable, edit={"pages.py": MENDED}, during=ask_the_base)


def test_the_whole_run_of_a_change_answers_a_narrow_question_once_it_is_the_base(project):
    change, command = {"pages.py": MENDED, "test_pages.py": TESTS + LAST_PAGE}, "python3 -m unittest"
    step(project, command, edit=change, request=TestRequest(watch=[Place(path="pages.py", line=2)]))
    only = "test_pages.py::Pages::test_last_page"
    run, results = step(commit(project, change), command, request=TestRequest(only=[only]))
    assert run.reused.test_runs == 1 and list(results.tests) == [only] and results.outcome(only) == "passed"


def test_a_damaged_or_expired_result_is_made_again(project, monkeypatch):
    step(project)
    [file] = (load_settings().home / "results").iterdir()
    file.write_bytes(file.read_bytes()[:50])
    assert [is_reused(project) for _ in range(2)] == [False, True]
    monkeypatch.setattr(kept, "LIFE_SECONDS", 0)
    assert not is_reused(project)


def test_the_oldest_results_make_room(tmp_path):
    write_files(tmp_path / "results", dict.fromkeys(["new", "old", "expired"], "x" * 1000))
    for name, days in (("old", 1), ("expired", 8)):
        os.utime(tmp_path / "results" / name, (0, time.time() - days * 86400))
    assert [kept.KeptResults(tmp_path).trim(megabytes) for megabytes in (1, 0.0015)] == [1000, 1000]
    assert [each.name for each in (tmp_path / "results").iterdir()] == ["new"]
