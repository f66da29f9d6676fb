"""A review goes on from that of the branch's previous push."""

import pytest

from engine.causes import Cause
from engine.core.events import Options, Submitted
from engine.errors import Halt
from engine.review.outcome import review_of
from engine.review.previous import with_previous_review
from engine.review.revisions import branch_of, find_revisions, repository_around
from tests.support.bench import Script
from tests.support.branches import BROKEN, TESTS, commit, git, started
from tests.support.cli import here
from tests.support.leases import open_log
from tests.support.replies import accused, cleared, verdict
from workers.in_process import services_for, take_steps

WRONG = {"prices.py": "def total(n):\n    return n + 2\n", "labels.py": "LABEL = 'first label'\n"}
RIGHT = {"prices.py": "def total(n):\n    return n * 2\n"}
OTHER_LABEL = {"labels.py": "LABEL = 'second label'\n"}
COMMAND = "python3 -S -c 'import prices; print(prices.total(5)); assert prices.total(5) == 10'"
FAULT = {"answer": [accused("It adds.", path="prices.py", quote="def total(n):", command=COMMAND)]}
NOTHING = {"answer": [cleared(path="pages.py", quote="def count")]}


@pytest.fixture
def branch(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    monkeypatch.setenv("ENGINE_MODEL", "test-model")
    project = started(tmp_path)
    git(project, "switch", "-q", "main")
    git(project, "rm", "-q", "test_pages.py")  # With no tests, a review runs only the reproductions.
    git(project, "commit", "-qm", "Remove the tests")
    git(project, "switch", "-qC", "feature")
    return commit(project, WRONG, "Double the total")


@pytest.fixture
def review(branch, client):
    def review(*change, critic=NOTHING, name="fake", word="required", **flags):
        """The outcome, with what the critic and the verifier were asked."""
        model = Script(critic=lambda _: critic, verifier=lambda _: verdict(word))
        model._profile = model._profile.but(model=name)
        run_id = client.review(*change, repo=branch, **flags)
        with open_log(client.store, run_id) as log:
            run = take_steps(log, services_for(log, client.settings)._replace(model=model))
        assert run.status == "done", run.reason
        return review_of(run), model.prompts("critic"), model.prompts("verifier")

    return review


def outcomes(review):
    return [each.outcome for each in review.reused.rechecks]


def test_only_what_changed_is_read_and_a_reproduction_is_still_there_until_it_is_mended(branch, review):
    first, _, _ = review(critic=FAULT)
    assert first.reused is None

    commit(branch, OTHER_LABEL, "Reword the label")
    second, [prompt], verified = review(git(branch, "rev-parse", "HEAD"), critic=FAULT)
    assert "second label" in prompt and "n + 2" not in prompt and "Do not repeat them.\n- It adds." in prompt
    assert (second.reused.files, outcomes(second), verified) == (("prices.py",), ["still_there"], [])
    assert [each.ids for each in second.problems] == [each.ids for each in first.problems] != []

    again, asked, verified = review()
    assert (asked, verified, again.problems, again.not_checked) == (
        [],
        [],
        second.problems,
        first.not_checked,
    )

    commit(branch, RIGHT, "Multiply")
    third, [prompt], _ = review()
    assert "n * 2" in prompt and "second label" not in prompt
    assert (third.verdict, outcomes(third)) == ("passed", ["mended"])
    for command in (["show", "last"], ["report", "last"], ["report", "last", "--html"]):
        told = " ".join(here(*command).stdout.split())
        assert (
            "Mended: It adds." in told
            and f"1 unchanged file that it read in review {third.reused.run_id}" in told
        )


def test_the_verifier_is_asked_again_about_a_file_that_changed(branch, review):
    review(critic=FAULT)
    commit(branch, {"prices.py": "def total(n):\n    return n + 3\n"}, "Add more")
    second, _, verified = review()
    assert len(verified) == 1
    assert outcomes(second) == ["still_there"] and second.problems[0].output.startswith("8")


def test_a_reproduction_that_no_longer_runs_is_not_mended_and_goes_to_the_critic(branch, review):
    review(critic=FAULT)
    commit(branch, {"prices/__init__.py": "", "labels.py": "raise SystemExit(127)\n"}, "Move it")
    commit(branch, {"prices/__init__.py": "import labels\n"}, "Import the labels")
    second, [prompt], _ = review()
    assert (outcomes(second), second.reused.files, len(second.unconfirmed)) == (["not_confirmed"], (), 1)
    assert "Faults that need new evidence" in prompt and COMMAND in prompt and "n + 2" in prompt


def test_behaviour_that_was_found_to_be_intended_is_not_asked_about_again(branch, review):
    git(branch, "switch", "-qC", "feature", "main~")
    commit(branch, {"pages.py": BROKEN, "test_pages.py": TESTS.replace("2), 2", "2), 3")}, "Add a last page")
    flags = {"base": "main~", "verify": "python3 -m unittest -q", "config": branch.parent / "engine.yaml"}
    flags["config"].write_text("budget: {mutant_seconds: 0}\n")
    assert len(review(word="yes", **flags)[2]) == 1
    commit(branch, OTHER_LABEL, "Add a label")
    second, _, verified = review(word="no", **flags)
    assert (verified, second.reused.rulings, second.changed_behaviour[0].asked_for) == ([], 1, True)


def rebased(branch):
    git(branch, "switch", "-q", "main")
    commit(branch, {"README.md": "Prices.\n"})
    git(branch, "rebase", "-q", "main", "feature")


@pytest.mark.parametrize(
    "push",
    [
        rebased,
        lambda branch: (branch / "labels.py").unlink(),
        lambda branch: git(branch, "commit", "-q", "--allow-empty", "-m", "Round up, too"),
    ],
    ids=["a rebase", "a file goes back to the base", "a message with no code"],
)
def test_a_push_that_no_diff_would_show_is_read_whole_and_keeps_the_reproductions(branch, review, push):
    review(critic=FAULT)
    push(branch)
    second, [prompt], _ = review()
    assert "n + 2" in prompt and (second.reused.files, outcomes(second)) == ((), ["still_there"])


def test_fresh_another_model_and_another_branch_start_from_nothing(branch, review):
    review()
    assert review(fresh=True)[0].reused is None
    assert review(name="another")[0].reused is None
    git(branch, "switch", "-qc", "other")
    assert review(name="another")[0].reused is None
    assert review(name="another")[0].reused.files == ("labels.py", "prices.py")


def test_other_requirements_other_settings_and_any_way_out_of_the_sandbox_void_it(branch, review, client):
    review()
    run = client.load("last")
    same = Submitted(run_id="next", task=run.task, base=run.base, reviewed=run.reviewed)

    def goes_on(redis_url=None, options=Options(), requirements_from="commits", **task):  # noqa: B008
        reviewed = run.reviewed.but(requirements_from=requirements_from)
        event = same.but(options=options, task=run.task.but(**task), reviewed=reviewed)
        return with_previous_review(event, client.store, redis_url).previous_review is not None

    more = (*run.task.requirements, "Round up.")
    assert goes_on() and goes_on(requirements=more)
    assert not goes_on(requirements=more, requirements_from="user")
    assert not goes_on(requirements=["Double the total\n\nIt may be wrong."])
    assert not goes_on(repo=str(branch.parent)) and not goes_on(risk="high")
    assert not goes_on(options=Options(replay="script"))

    def after_its_like(redis_url=None, options=Options(), **task):  # noqa: B008
        """Whether it goes on from a review with these very settings."""
        stored = run.but(task=run.task.but(**task), options=options)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(client.store, "load", lambda _: stored)
            return goes_on(redis_url, options, **task)

    assert after_its_like(setup=["true"]) and after_its_like("redis://:word@127.0.0.1", setup=["true"])
    assert not after_its_like("redis://127.0.0.1", setup=["true"])
    assert not after_its_like(options=Options(sandbox="none"))
    assert not after_its_like(access={"network": True}) and not after_its_like(probe_access={"network": True})


def test_a_commit_belongs_to_the_branch_that_ends_there(branch):
    def of(head):
        repository = repository_around(branch)
        return branch_of(repository, find_revisions(repository, "main", head))

    first = git(branch, "rev-parse", "HEAD")
    git(branch, "branch", "twin")
    assert [of(None), of("twin"), of(first)] == [
        "refs/heads/feature",
        "refs/heads/twin",
        "refs/heads/feature",
    ]
    git(branch, "switch", "-q", "--detach")
    assert of(None) is None
    git(branch, "branch", "-D", "twin")
    assert of(None) == "refs/heads/feature"
    commit(branch, RIGHT)
    assert of(None) is None


def test_an_answer_has_the_files_of_the_previous_push_read_again(branch, review, client):
    review()
    commit(branch, OTHER_LABEL, "Reword the label")
    model = Script(critic=[Halt(Cause.WORKER_ERROR, error="The model is out of service."), NOTHING])
    run_id = client.review(repo=branch)
    with open_log(client.store, run_id) as log:
        services = services_for(log, client.settings)._replace(model=model)
        blocked = take_steps(log, services)
    client.answer(blocked.id, "The total is to be tripled.")
    with open_log(client.store, run_id) as log:
        assert take_steps(log, services).status == "done"
    assert ["return n + 2" in prompt for prompt in model.prompts("critic")] == [False, True]
