"""Someone else's change, through the same gate."""

import pytest

from engine.causes import Cause
from engine.core import steering
from engine.core.advance import advance
from engine.core.dismissal import Dismissal
from engine.core.events import Options, Submitted
from engine.core.fingerprint import fingerprint
from engine.core.fold import start
from engine.core.memory_log import MemoryBlobs, MemoryLog
from engine.core.reviewed import Reviewed
from engine.core.task import Task
from engine.errors import Halt
from engine.present import review_rows
from engine.review.outcome import review_of
from engine.settings import load_settings
from engine.workspace import capture
from tests.support.bench import Script, write_files
from tests.support.initials import CODE, GREEN, PYTEST, RED, TESTS, UNITTEST, case, short, suite
from tests.support.replies import accused, ledger, verdict
from workers.in_process import services_for, take_steps

FIXED = {"names.py": CODE.replace("word[0]", "word[0].upper()")}
BROKEN = {"names.py": CODE.replace("word[0]", "word[0].swapcase()")}
REVIEWED = Reviewed(base="main", head=None, merge_base="a", head_commit="b", requirements_from="user")


@pytest.fixture
def review(tmp_path):
    def review(texts, files=(), verify=UNITTEST, dismissed=(), budget=(), then=None, **roles):
        """With no role's replies, it has no model at all. `then` is what the user does if it is blocked."""
        write_files(tmp_path, {"names.py": CODE, "tests/__init__.py": "", TESTS: suite(GREEN), **dict(files)})
        settings, blobs = load_settings(), MemoryBlobs()
        commands = [verify] if isinstance(verify, str) else verify
        task = Task(kind="review", goal="Upper-case initials.", verify=commands, repo=str(tmp_path))
        given = Submitted(
            run_id="review",
            task=task.but(budget=dict(budget)),
            base=capture(task.repo, settings.home, blobs),
            options=Options(no_model=not roles),
            dismissals=[Dismissal(id=name) for name in dismissed],
        )
        services = services_for(MemoryLog(start(given), blobs), settings)
        services = services._replace(model=Script(**roles)) if roles else services
        log = MemoryLog(start(given.but(head=services.workspace.with_texts("base", texts))), blobs)
        run = take_steps(log, services)
        while then and run.block:
            log.append(advance(run, then(run)))
            run = take_steps(log, services)
        assert run.status == "done", run.reason
        return run

    return review


def issues(run):
    return [
        (each.finding.label, each.finding.evidence.path, each.finding.evidence.command) for each in run.issues
    ]


def test_with_no_model_it_gives_witnesses_old_failures_and_untested_lines(review):
    old = case("other", "self.fail()")
    code = FIXED["names.py"].replace("    return", "    if not name:\n        return '?'\n    return")
    run = review({"names.py": code, TESTS: suite(GREEN, old, RED)}, {TESTS: suite(GREEN, old)})
    assert (issues(run), short(run.proof.witnesses), short(run.proof.preexisting)) == (
        [],
        ["test_lower"],
        ["test_other"],
    )
    assert [(each.path, each.line) for each in run.proof.untested] == [("names.py", 3)]


@pytest.mark.parametrize("verify", [[UNITTEST, "false"], f"{UNITTEST}; false", f"{UNITTEST} && false"])
def test_a_check_that_already_fails_is_not_blamed_on_the_change(review, verify):
    assert issues(review(FIXED, {TESTS: suite(GREEN, case("other", "self.fail()"))}, verify)) == []


def test_a_wrong_approach_ends_the_review_with_its_change_and_its_proof_in_place(review):
    command = "python -c \"import names; assert names.initials('ada-king') == 'AK'\""
    wrong = accused("Splitting on spaces cannot work.", path="names.py", command=command, level="plan")
    run = review(
        FIXED, budget={"plan_versions": 1}, critic=[{"answer": [wrong]}], verifier=[verdict("required")]
    )
    assert run.decision.reason == "The approach is wrong: F1: Splitting on spaces cannot work."
    assert (run.plans, run.snapshot == "base", len(run.proof.reached)) == ((), False, 1)


@pytest.mark.parametrize(("first", "second", "found"), [("true", UNITTEST, 1), (UNITTEST, "true", 0)])
def test_a_review_that_is_resumed_with_another_test_command_runs_that_command(review, first, second, found):
    run = review(
        BROKEN,
        verify=first,
        budget={"tokens": 1},
        then=lambda run: steering.resume(run, verify=[second]),
        critic=[],
    )
    assert ([check.result.command for check in run.verification.checks], len(run.issues)) == ([second], found)


def test_a_broken_test_is_shown_by_the_command_that_holds_it(review):
    lint = "! grep -q swapcase names.py"
    run = review(BROKEN, verify=[lint, UNITTEST])
    assert issues(run) == [("regression", "names.py", UNITTEST), ("regression", "names.py", lint)]


@pytest.mark.parametrize(
    ("hold", "headline"),
    [(None, "1 problem found"), (7, "1 problem found"), (6, "No problem found, only 1 minor fault")],
)
def test_a_fault_that_would_hold_nobody_back_is_shown_and_fails_nothing(review, hold, headline):
    command = "python -c \"import names; assert names.initials('ada-king') == 'AK'\""
    run = review(
        FIXED,
        critic=lambda _: {"answer": [accused("Hyphens are missed.", path="names.py", command=command)]},
        verifier=lambda _: {"answer": verdict("required")["answer"] | {"hold": hold}},
    )
    outcome = review_of(run.but(reviewed=REVIEWED))
    told = "\n".join(
        row.text for row in (review_rows.verdict(run, outcome), *review_rows.details(run, outcome, {}))
    )
    assert headline.lower() in told and told.count(f"$ {command}") == told.count("Hyphens") == 1
    assert bool(run.issues) == (hold != 6)


def test_a_broken_test_and_the_critics_findings_come_in_one_pass_and_can_be_dismissed(review):
    command = "python -c \"import names; assert names.initials('Ada king') == 'AK'\""
    roles = {
        "critic": lambda _: {"answer": [accused("Mixed case is wrong.", path="names.py", command=command)]},
        "verifier": lambda _: verdict("required"),
    }
    run = review(BROKEN, **roles)
    assert issues(run) == [("regression", "names.py", UNITTEST), ("unmet", "names.py", command)]
    assert issues(review(BROKEN, dismissed=[fingerprint(each.finding) for each in run.issues], **roles)) == []


def test_a_dismissal_holds_however_much_of_the_line_is_quoted(review):
    def quoting(quote, dismissed=()):
        command = "python -c \"import names; assert names.initials('ada-lee') == 'AL'\""
        answer = {"answer": [accused("Hyphens.", path="names.py", quote=quote, command=command)]}
        return review(FIXED, dismissed=dismissed, critic=[answer], verifier=[verdict("required")]).issues

    [issue] = quoting("name.split()")
    assert not quoting("word[0].upper() for word in name.split()", [fingerprint(issue.finding)])


def test_a_new_test_that_fails_shows_that_the_change_is_unmet(review):
    assert issues(review({TESTS: suite(GREEN, RED)})) == [("unmet", TESTS, UNITTEST)]


@pytest.mark.parametrize(("meant", "blamed"), [("yes", False), ("no", True)])
def test_a_test_that_was_rewritten_to_pass_is_put_to_the_verifier(review, meant, blamed):
    run = review(BROKEN | {TESTS: suite(GREEN.replace("'AK'", "'ak'"))}, verifier=[verdict(meant)])
    assert (bool(run.issues), [each.path for each in run.proof.changed_tests]) == (blamed, [TESTS])


def test_the_last_of_many_changes_of_behaviour_still_fails_the_review(review):
    letters = "abcdefghij"

    def project(word):
        tests = (case(each, f"assert words.{each}() == '{word}', 'not {each}'") for each in letters)
        code = "".join(f"def {each}():\n    return '{word}'\n\n\n" for each in letters)
        return {"words.py": code, TESTS: "import words\n" + suite(*tests)}

    def go_on(run):
        """Each resume buys one reply, and a review that has run out of tokens has not passed."""
        assert review_of(run.but(reviewed=REVIEWED)).verdict == "unfinished"
        return steering.resume(run)

    verifier = [verdict("yes")] * 9 + [verdict("no")]
    run = review(project("new"), project("old"), budget={"tokens": 1}, then=go_on, verifier=verifier)
    assert [each.asked_for for each in run.proof.changed_behaviour] == [True] * 9 + [False]
    assert [each.finding.fault.kind for each in run.issues] == ["unasked_behaviour"]


def test_nothing_is_held_against_someone_elses_code_without_a_reproduction(review):
    gap = accused("There is no test.", "test_gap", path="names.py", quote="def initials")
    run = review(FIXED, critic=[{"answer": [gap]}], verifier=[])
    assert (issues(run), len(run.watchlist)) == ([], 1)


@pytest.mark.parametrize(
    ("examples", "altered"), [(">>> 1\n1", []), (">>> 1\n1\n>>> 2\n2", []), (">>> 1\n2", ["names.py"])]
)
def test_the_prose_around_a_doctest_is_no_test(review, examples, altered):
    before, after = f'"""Old words.\n\n>>> 1\n1\n"""\n{CODE}', f'"""New words.\n\n{examples}\n"""\n{CODE}'
    run = review({"names.py": after}, {"names.py": before}, "true")
    assert [each.path for each in run.proof.changed_tests] == altered


EACH = "import pytest, names\n@pytest.mark.parametrize('name', names.KNOWN)\ndef test_each(name): pass\n"


@pytest.mark.parametrize(("known", "lost"), [("['a']", 0), ("[]", 1)])
def test_with_no_model_a_test_may_lose_some_of_its_cases_but_not_all(review, known, lost):
    files = {"names.py": f"{CODE}KNOWN = ['a', 'b']\n", "tests/test_each.py": EACH}
    assert len(issues(review({"names.py": f"{CODE}KNOWN = {known}\n"}, files, PYTEST))) == lost


@pytest.mark.parametrize(("name", "listed"), [("upper", []), ("other", ["test_upper"])])
def test_a_test_that_still_passes_may_go_and_is_listed_if_nothing_replaces_it(review, name, listed):
    run = review(
        {TESTS: "", "tests/test_b.py": suite(GREEN.replace("upper", name))}, {"tests/test_b.py": "#"}
    )
    assert (issues(run), short(run.proof.retired)) == ([], listed)


HYPHENS = "A hyphen separates words too."
HYPHENATED = "python -c \"import names; assert names.initials('ada-king') == 'AK'\""


OUT_OF_SERVICE = Halt(Cause.WORKER_ERROR, error="The model is out of service.")


def answering(text):
    def answer(run):
        assert len(run.requirements) == 1, "The review is blocked for a second time."
        return steering.resume(run, answer=text)

    return answer


def knows(request, text):
    return any(text in message.text for message in request.messages)


def test_after_its_question_is_answered_a_review_reads_the_plan_again(review):
    def critic(request):
        if knows(request, HYPHENS):
            return {"answer": [accused("The plan ignores hyphens.", requirement="R2")]}
        return {"answer": [accused("Words are not defined.", question="What separates words?")]}

    run = review({}, then=answering(HYPHENS), critic=critic, verifier=lambda _: verdict("no"))
    assert [each.finding.claim for each in run.issues] == ["The plan ignores hyphens."]
    assert run.decision.decision == "patch_plan"


def test_an_answer_during_the_second_look_has_the_whole_change_read_again(review):
    def critic(request):
        if knows(request, HYPHENS):
            return {"answer": [accused("Hyphens.", requirement="R2", path="names.py", command=HYPHENATED)]}
        if knows(request, "# Suspicions"):
            return OUT_OF_SERVICE
        return {"answer": [accused("An old doubt.", path="names.py", command="no-such-program")]}

    run = review(
        FIXED,
        then=answering(HYPHENS),
        critic=critic,
        verifier=lambda _: verdict("required"),
    )
    outcome = review_of(run.but(reviewed=REVIEWED))
    assert [(each.claim, each.requirement) for each in outcome.entries] == [("Hyphens.", HYPHENS)]
    assert not any("R2" in sentence for sentence in outcome.not_checked)


def test_an_answer_can_ask_for_a_change_of_behaviour_that_was_held_against_the_change(review):
    intended = "Initials are to swap their case."
    run = review(
        BROKEN | {TESTS: suite(GREEN.replace("'AK'", "'ak'"))},
        then=answering(intended),
        critic=lambda request: ledger() if knows(request, intended) else OUT_OF_SERVICE,
        verifier=lambda request: verdict("yes" if knows(request, intended) else "no"),
    )
    assert (issues(run), [each.asked_for for each in run.proof.changed_behaviour]) == ([], [True])
