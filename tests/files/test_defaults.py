import pytest

from engine.core.events import Submitted
from engine.core.fold import start
from engine.core.task import Task
from engine.errors import InputError
from engine.files.task import load_task
from tests.support.bench import write_files

DEFAULTS = "verify: make test\nsetup: make deps\nproof: report\nbudget: {tokens: 5, minutes: 2}\n"


def load(folder, task, defaults=DEFAULTS):
    return load_task(
        write_files(folder, {"task.yaml": f"goal: g\n{task}", "engine.yaml": defaults}) / "task.yaml"
    )


def test_a_task_overrides_the_defaults_key_by_key_and_limit_by_limit(tmp_path):
    loaded = load(tmp_path, "setup: []\nproof: required\nbudget: {tokens: 7}")
    task = loaded.task
    assert (task.verify, task.setup, task.proof) == (("make test",), (), "required")
    assert (task.budget.tokens, task.budget.minutes, loaded.from_defaults) == (7, 2, ("verify", "budget"))


@pytest.mark.parametrize("kind", ["research", "review"])
def test_only_a_code_task_takes_them_from_the_working_tree(tmp_path, kind):
    assert load(tmp_path, f"kind: {kind}").task.verify == ()


def test_a_task_file_may_itself_have_that_name(tmp_path):
    assert (
        load_task(write_files(tmp_path, {"engine.yaml": "goal: g\nverify: v"}) / "engine.yaml").task.goal
        == "g"
    )


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("access: {network: true}", "access: cannot be granted by a repository"),
        ("image: private/app", "image: cannot be chosen by a repository"),
        ("probe_access: {paths: [/]}", "probe_access: cannot be granted by a repository"),
        ("repo: /", "repo: can only be set in a task file"),
        ("write_scope: /etc", "write_scope item 1: must be relative"),
    ],
)
def test_what_a_repository_may_not_set_is_refused_with_its_line(tmp_path, line, complaint):
    with pytest.raises(InputError, match=f"engine.yaml:2: {complaint}"):
        load(tmp_path, "", f"verify: v\n{line}\n")


def test_probe_access_is_resolved_and_checked_as_access_is(tmp_path):
    assert load(tmp_path, "probe_access: {paths: [.]}").task.probe_access.paths == (str(tmp_path.resolve()),)
    with pytest.raises(
        InputError, match=r"probe_access.env item 1: must be(.|\n)*paths item 1: .* does not exist"
    ):
        load(tmp_path, "probe_access: {paths: [gone], env: [$A]}")


@pytest.mark.parametrize(
    ("scope", "open_"), [((), False), (("*.yaml",), False), (("**", "engine.yaml"), True)]
)
def test_a_run_may_edit_the_defaults_only_if_its_scope_names_them(scope, open_):
    run = start(Submitted(run_id="r", task=Task(goal="g", write_scope=scope), base=None))
    assert (run.why_out_of_scope("engine.yaml") is None) == open_
