"""A day's work with no task file. The commands run in this process, and so do the runs."""

import copy

import fakeredis
import pytest
from typer.testing import CliRunner

import engine
from engine.cli import follow
from engine.cli.app import app
from engine.store.runs import Store
from tests.cli import scenes
from tests.support import branches
from tests.support.bench import Bench, Script, write_files
from tests.support.replies import finish, plan, replace, unit, verdict, write

REPORT = "### Describe the bug\n\nThe total skips a price.\n\n    total([1, 2]) == 2\n"
EXAMPLE = "python3 -Sc 'from price import total; assert total([5]) == 5'"
HALF = "python3 -Sc 'from price import half; assert half(4) == 2'"


class User(Bench):
    """Plays the newest run of a client's store."""

    def __init__(self, monkeypatch):
        self.client = client = engine.Client()
        self.settings, self.store = client.settings, Store(fakeredis.FakeRedis())
        client.store = self.store
        monkeypatch.setattr(client, "_queue_for", lambda _: "test")
        monkeypatch.setattr("engine.processes.pools.dismiss", lambda *_: None)
        monkeypatch.setattr("engine.intake.submission.require_models", lambda *_: None)
        monkeypatch.setattr(engine, "Client", lambda: client, raising=False)

    @property
    def id(self):
        return self.store.resolve("last")

    def type(self, *words, given=None):
        return CliRunner().invoke(app, words, input=given, catch_exceptions=False)

    def start(self, *words, given=None):
        return self.type("run", "--detach", "--sandbox", "none", *words, given=given)

    def play(self, **roles):
        self.model = Script(trusts_commands=True, **roles)
        return self.go()


@pytest.fixture
def user(monkeypatch):
    return User(monkeypatch)


@pytest.fixture
def repo(tmp_path, monkeypatch):
    folder = branches.started(tmp_path, {**scenes.FILES, "docs/a.md": ""})
    monkeypatch.chdir(folder / "docs")
    return folder


def test_a_piped_report_starts_a_run_from_any_folder_and_the_guess_is_told(user, repo):
    said = user.start(
        "--require", "Keep the name.", given=REPORT.replace("\n", "\r\n").encode("utf-16")
    ).stderr
    assert "python3 -m unittest (a guess" in said
    task = user.run.task
    assert (task.repo, task.requirements) == (str(repo), (REPORT.strip(), "Keep the name."))
    assert user.type("list").stdout.endswith("  The total skips a price.\n")
    assert user.type("report", "last").stdout.startswith("# The total skips a price.\n")
    assert "After its current step" in user.type("answer", "last", "Be brief.", "--detach").stderr


def test_what_the_defaults_gave_is_told_and_a_flag_overrides_it(user, repo):
    write_files(repo, {"engine.yaml": "verify: make test\nsetup: make deps\n", "docs/goal": "Mend it."})
    said = user.start("--file", "goal", "--verify", "true").stderr
    assert "From engine.yaml: setup\n" in said and "with the network: make deps" in said
    assert (user.run.task.goal, user.run.task.verify) == ("Mend it.", ("true",))


def test_a_review_takes_the_defaults_of_its_base(user, tmp_path):
    folder = branches.started(tmp_path, {"engine.yaml": "verify: make test\n"})
    write_files(folder, {"engine.yaml": "verify: 'true'\nsetup: make theirs\n"})
    user.client.review(repo=folder, no_model=True, sandbox="none")
    assert (user.run.task.verify, user.run.task.setup) == (("make test",), ())


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["Mend it.", "--repo", "."], "No test command was found"),
        (["Mend it."], "not in a git repository"),
        ([" "], "The goal is empty"),
        ([], "The goal is empty"),
        (["Mend it.", "--file", "goal"], "not both"),
    ],
)
def test_a_run_that_cannot_start_says_why(user, tmp_path, monkeypatch, words, complaint):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(engine.InputError, match=complaint):
        user.start(*words)


def test_a_plan_is_shown_corrected_and_approved(user, repo, monkeypatch):
    user.start("Count every price.", "--approve", "--verify", scenes.CHECK, "--setup", "false")
    assert user.play().block.cause == "setup_failed"
    user.type("resume", "last", "--setup", "", "--detach")
    user.play(planner=[scenes.PLAN, scenes.ANSWERED], executor=[scenes.MEND])
    shown = user.type("watch", "last")
    assert shown.exit_code == 3 and shown.stdout.endswith(f"Next: engine resume {user.id}\n")
    for part in (
        "v1: Sum every price.",
        "writes  price.py",
        "fails before",
        f'engine answer {user.id} "..."',
    ):
        assert part in shown.stdout

    typed, following = iter(["No.", "The first too.", "Yes"]), user.client.follow
    monkeypatch.setattr(follow, "_ask", lambda *_: next(typed))
    monkeypatch.setattr(
        user.client, "follow", lambda *given: (user.run.live and user.go(), following(*given))[1]
    )
    assert user.type("watch", "last").exit_code == 3
    assert user.type("watch", "last").exit_code == 0
    assert [each.text for each in user.run.requirements] == ["Count every price.", "The first too."]


def test_a_follow_up_keeps_the_earlier_proof_and_is_delivered_with_the_earlier_work(user, repo):
    def git(*words):
        return branches.git(repo, *words)

    git("config", "user.name", "Test")
    git("config", "user.email", "test@example.com")
    write_files(repo, {"engine.yaml": f"verify: {scenes.CHECK}\nbudget: {{mutant_seconds: 0}}\n"})
    branches.commit(repo, {})
    user.start("Count every price.")
    with pytest.raises(engine.InputError, match="needs one that is done"):
        user.start("Halve.", "--after", "last")
    with_example = copy.deepcopy(scenes.PLAN)
    with_example["answer"]["proof"] = [{"requirement": "R1", "kind": "change", "example": EXAMPLE}]
    first = user.play(planner=[with_example], verifier=[verdict("required")], executor=[scenes.MEND]).id

    assert (
        f"Goes on from run {first}" in user.start("Add half().", "--after", "last", "--verify", HALF).stderr
    )
    relapse = "sum(prices) * (len(prices) > 1)"
    second = user.play(
        planner=[plan("Add it.", unit("Add half().", ["price.py", "halves.py"], HALF))],
        executor=[
            finish(
                replace("price.py", "sum(prices)", f"{relapse}\n\n\nfrom halves import half"),
                write("halves.py", "def half(n):\n    return n // 2\n"),
            ),
            finish(replace("price.py", relapse, "sum(prices)")),
        ],
    )
    assert (second.status, second.task.verify) == ("done", (scenes.CHECK, HALF))
    assert relapse not in user.text("price.py")
    assert all("Count every price." in request.messages[1].text for request in user.model.requests)

    client, old = user.client, b"-    return sum(prices[1:])"
    assert old in client.diff(second.id)
    assert not client.apply(second.id, "both").differs
    assert git("show", "both:price.py") == user.text("price.py").strip()
    client.apply(second.id)
    assert (repo / "price.py").read_text() == user.text("price.py")
    client.undo(second.id)
    assert git("status", "--short") == ""

    client.apply(first)
    assert old not in client.diff(second.id)
    client.apply(second.id)
    with pytest.raises(engine.InputError, match=f"First: engine undo {second.id}"):
        client.undo(first)
    client.undo(second.id)
    assert git("diff", "--shortstat") == "1 file changed, 1 insertion(+), 1 deletion(-)"

    user.type("gc", "--older-than", "0")
    assert not list((client.settings.home / "applied").iterdir())


def test_a_research_follow_up_has_the_same_sources_and_is_shown_the_report(user):
    earlier = scenes.example("research-before")
    user.store = user.client.store = earlier.store
    user.start("Shorten the report.", "--after", "last")
    assert (user.run.task.kind, user.run.task.sources) == ("research", earlier.task.sources)
    user.play(planner=lambda _: "no plan")
    prompt = user.model.prompts("planner")[0]
    assert earlier.run.research.report.title in prompt and "built on gRPC. A client" in prompt
    assert "[E1]" not in prompt, "that id will be another finding's"
