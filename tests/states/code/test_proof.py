"""Correct work is never refused, and its proof says what was seen."""

import pytest

from engine.core import events
from engine.core.advance import Outcome, advance
from engine.core.code.proof import Proof, RequirementProof
from engine.core.fold import fold, start
from engine.errors import IllegalMove
from tests.support.initials import (
    APPEND,
    CODE,
    FIX,
    GREEN,
    RED,
    TESTS,
    UNITTEST,
    case,
    initials,
    short,
    suite,
)
from tests.support.replies import delete, finish, plan, replace, unit, verdict, write

OTHER = case("other", "self.fail('unrelated')")


def agrees(_):
    return verdict("yes")


def statuses(run):
    assert run.status == "done", run.reason
    return [(each.status, short(each.witnesses)) for each in run.proof.requirements]


def kinds(*given):
    return {"proof": [{"requirement": f"R{n}", "kind": kind} for n, kind in enumerate(given, 1)]}


def test_a_test_that_is_appended_to_a_file_is_the_witness_whatever_the_scope(tmp_path):
    bench = initials(
        tmp_path,
        FIX,
        APPEND,
        task={"write_scope": ["names.py"]},
        planner=[plan("Mend it.", unit("Mend it.", ["names.py"], UNITTEST))],
    )
    run = bench.go()
    assert (statuses(run), run.proof.changed_tests) == ([("proved", ["test_lower"])], ())
    assert bench.model.prompts("verifier") == []
    ran = [
        (event.purpose, event.whole)
        for event in bench.events(events.CommandsRan)
        if event.purpose != "programs"
    ]
    assert ran == [
        ("baseline", True),
        ("verify", True),
        ("the base's own tests", False),
        ("tests on the base", False),
        ("witnesses alone", False),
        ("mutant", False),
    ]


def test_an_assertion_that_the_requirement_contradicts_is_changed_and_named(tmp_path):
    files = {TESTS: suite(GREEN, RED.replace("'AK'", "'ak'"))}
    run = initials(tmp_path, FIX, replace(TESTS, "'ak'", "'AK'"), files=files, verifier=agrees).go()
    assert statuses(run) == [("proved", ["test_lower"])]
    assert [(each.path, each.allowed_by) for each in run.proof.changed_tests] == [(TESTS, "verifier")]


def test_so_is_a_golden_file(tmp_path):
    compares = case("golden", "self.assertEqual(names.initials('ada king'), open('fixtures/a').read())")
    files = {"fixtures/a": "ak", TESTS: suite(GREEN, compares)}
    run = initials(tmp_path, FIX, write("fixtures/a", "AK"), files=files, verifier=agrees).go()
    assert (statuses(run), run.proof.changed_tests[0].path) == ([("proved", ["test_golden"])], "fixtures/a")


@pytest.mark.parametrize(
    "excuse",
    [
        {"task": {"known_failures": ["*::test_oth*"]}},
        {"draft": {"unrelated_failures": ["test_other"]}, "verifier": agrees},
    ],
    ids=["by the task", "by the verifier"],
)
def test_an_unrelated_red_test_is_named_and_costs_no_attempt(tmp_path, excuse):
    files = {TESTS: suite(GREEN, OTHER)}
    run = initials(tmp_path, FIX, APPEND, files=files, check=f"{UNITTEST} tests.test_names", **excuse).go()
    assert (statuses(run), short(run.proof.preexisting)) == ([("proved", ["test_lower"])], ["test_other"])


def test_the_planner_alone_excuses_nothing(tmp_path):
    files, draft = {TESTS: suite(GREEN, OTHER)}, {"unrelated_failures": [TESTS]}
    run = initials(tmp_path, FIX, APPEND, files=files, draft=draft).go()
    assert "test_other failed before the change, and still fails" in run.reason


@pytest.mark.parametrize("first_failure", [0, 1], ids=["on the base", "on the change"])
def test_a_test_that_fails_one_time_in_three_is_flaky(tmp_path, tmp_path_factory, first_failure):
    counter = tmp_path_factory.mktemp("outside") / "runs"
    third = (
        f"f = open('{counter}', 'a'); n = f.tell(); f.write('.'); f.close(); assert n % 3 != {first_failure}"
    )
    files, task = {TESTS: suite(GREEN, case("moody", third))}, {"access": {"paths": [str(counter.parent)]}}
    run = initials(tmp_path, FIX, APPEND, files=files, task=task).go()
    assert (statuses(run), short(run.proof.flaky)) == ([("proved", ["test_lower"])], ["test_moody"])


def test_subtests_may_go_from_red_to_green(tmp_path):
    body = "for name in ('a k', 'ada k', 'a king'):\n            with self.subTest(name):\n                "
    files = {TESTS: suite(GREEN, case("each", body + "self.assertEqual(names.initials(name), 'AK')"))}
    assert statuses(initials(tmp_path, FIX, files=files).go()) == [
        ("proved", ["[a k]", "[a king]", "[ada k]"])
    ]


@pytest.mark.parametrize("path", ["route_spec.py", "django/test/client.py"])
def test_product_code_with_the_name_of_a_test_can_be_mended(tmp_path, path):
    files = {path: CODE, "names.py": f"from {path[:-3].replace('/', '.')} import initials\n"}
    run = initials(tmp_path, {**FIX, "path": path}, APPEND, files=files).go()
    assert (statuses(run), run.proof.changed_tests) == ([("proved", ["test_lower"])], ())


@pytest.mark.parametrize(("answer", "status"), [("yes", "proved"), ("no", "unproved")])
def test_a_new_function_that_nothing_calls_is_put_to_the_verifier(tmp_path, answer, status):
    new = write("caps.py", "def caps(name):\n    return name.upper()\n")
    test = write(
        "tests/test_caps.py", "from caps import caps\n" + suite(case("caps", "assert caps('a') == 'A'"))
    )
    bench = initials(tmp_path, new, test, task={"goal": "Add caps."}, verifier=[verdict(answer)])
    assert [each.status for each in bench.go().proof.requirements] == [status]
    assert "Nothing shows that the rest of the program uses it" in bench.model.prompts("verifier")[0]


def test_the_example_is_a_witness_and_a_wrong_one_goes_back(tmp_path):
    example = "python -c \"import names; assert names.initials('ada king') == 'AK'\""
    drafts = [
        plan(
            "Mend it.",
            unit("Mend it.", ["names.py"], UNITTEST),
            proof=[{"requirement": "R1", "example": each}],
        )
        for each in ("true", example)
    ]
    bench = initials(tmp_path, FIX, planner=drafts, verifier=[verdict("required")])
    assert statuses(bench.go()) == [("proved", [example])]
    assert "passes before any change" in bench.model.prompts("planner")[1]


@pytest.mark.parametrize(("reached", "status"), [("word[0]", "kept"), ("text[::-1]", "unproved")])
def test_a_refactoring_is_kept_only_by_a_test_that_reaches_it(tmp_path, reached, status):
    files = {"names.py": f"{CODE}\n\ndef backwards(text):\n    return text[::-1]\n"}
    edit = replace("names.py", reached, f"str({reached})")
    run = initials(tmp_path, edit, files=files, draft=kinds("keep"), verifier=agrees).go()
    assert [each.status for each in run.proof.requirements] == [status]
    assert run.status == ("done" if status == "kept" else "blocked")


@pytest.mark.parametrize(("answer", "status"), [("yes", "read"), ("unsure", "unproved")])
def test_prose_is_read_against_its_requirement(tmp_path, answer, status):
    said = [verdict("yes"), verdict(answer)]
    run = initials(tmp_path, write("README.md", "Initials.\n"), draft=kinds("text"), verifier=said).go()
    assert [each.status for each in run.proof.requirements] == [status]


def test_once_witnesses_are_named_each_requirement_needs_its_own(tmp_path):
    reply = finish(FIX, APPEND) | {"witnesses": [{"requirement": "R1", "test": "test_lower"}]}
    run = initials(tmp_path, task={"requirements": ["Upper case.", "Dots too."]}, executor=[reply]).go()
    assert [each.status for each in run.proof.requirements] == ["proved", "unproved"]


def test_one_units_witness_does_not_prove_anothers_requirement(tmp_path):
    two = plan("Two.", unit("Dots.", ["dots.py"], "true", ["R2"]), unit("Upper.", ["names.py"], UNITTEST))
    run = initials(
        tmp_path,
        task={"requirements": ["Upper case.", "Dots too."]},
        planner=[two],
        executor=[finish(write("dots.py", "# Done.\n")), finish(FIX, APPEND)],
    ).go()
    assert [each.status for each in run.proof.requirements] == ["proved", "unproved"]


@pytest.mark.parametrize(("seconds", "lines", "left_out"), [(None, [3], 0), (0, [], 3)])
def test_lines_that_no_test_notices_are_named_and_stop_nothing(tmp_path, seconds, lines, left_out):
    more = replace("names.py", "    return", "    if not name:\n        return 'nobody'\n    return")
    bench = initials(tmp_path, FIX, more, APPEND, task={"budget": {"mutant_seconds": seconds}})
    run = bench.go()
    assert (run.status, [each.line for each in run.proof.untested]) == ("done", lines)
    assert run.proof.mutants_left_out == left_out
    assert "No test runs these changed lines: names.py:3" in bench.model.prompts("critic")[-1]


@pytest.mark.parametrize(
    ("files", "verify", "remedy"),
    [
        ({TESTS: "import not_installed\n"}, UNITTEST, "the module not_installed is missing"),
        ({}, "echo 'error: Failed to fetch the index'; false", "it needs the network"),
        ({"pytest.ini": "[pytest]\naddopts = --cov=names"}, "python -m pytest", "lacks the plugin for --cov"),
    ],
)
def test_a_broken_environment_blocks_before_any_model_is_asked(tmp_path, files, verify, remedy):
    bench = initials(tmp_path, files=files, verify=verify)
    assert remedy in bench.go().reason and "--setup`" in bench.run.reason and not bench.model.requests


def test_a_link_out_of_the_repository_blocks_with_the_remedy_and_then_runs(tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/words.py").write_text("")
    (tmp_path / "app").mkdir()
    (tmp_path / "app/shared").symlink_to("../shared")
    bench = initials(tmp_path / "app", FIX, APPEND, files={"names.py": f"import shared.words\n{CODE}"})
    assert f"--path {tmp_path}/shared" in bench.go().reason and not bench.model.requests
    assert bench.resume(access=bench.task.access.but(paths=[str(tmp_path / "shared")])).status == "done"


def test_thousands_of_tests_flood_no_prompt(tmp_path):
    many = "for n in range(3000):\n    setattr(Names, f'test_{n}', Names.test_lower)\n"
    bench = initials(tmp_path, FIX, files={TESTS: suite(GREEN, RED) + many})
    assert len(bench.go().proof.witnesses) == 3001
    assert (
        max(len(prompt) for role in ("planner", "critic", "executor") for prompt in bench.model.prompts(role))
        < 20_000
    )


@pytest.mark.parametrize(
    ("forged", "refusal"),
    [
        (None, "needs each requirement's proof"),
        (Proof(), "needs each requirement's proof"),
        *(
            (Proof(requirements=[RequirementProof(id="R1", **claim)]), "only with its proof in the journal")
            for claim in (
                {"kind": "change", "status": "proved", "witnesses": [f"{TESTS}::Names::test_upper"]},
                {"kind": "change", "status": "proved"},
                {"kind": "keep", "status": "kept", "witnesses": [f"{TESTS}::Names::test_upper"]},
                {"kind": "change", "status": "waived"},
            )
        ),
    ],
)
def test_no_state_can_make_a_run_done_on_its_word(tmp_path, forged, refusal):
    bench = initials(tmp_path, FIX)
    bench.go()
    submitted, *rest = bench.events()
    verified = next(event for event in rest if isinstance(event, events.Verified))
    run = fold(start(submitted), rest[: rest.index(verified)])
    with pytest.raises(IllegalMove, match=refusal):
        claimed = verified.but(verification=verified.verification.but(faults=(), proof=forged))
        run = fold(run, advance(run, Outcome([claimed])))
        advance(
            run.but(state="EXECUTE_OR_RESUME", progress=run.progress.but(finished=run.plan.units)), Outcome()
        )


ONE_MORE = replace(TESTS, GREEN, GREEN + "        assert names.initials('ada king') == 'AK'\n")
SCRIPT = "import names\nassert names.initials('A K') == 'AK'\n"
SPLITS = CODE.replace("name.split()", "re.split(' ', name)")
GENERATED = "for each in names.LANGUAGES:\n    setattr(Names, f'test_{each}', Names.test_upper)\n"
SOUND = {
    "an assertion added to a test": ([FIX, ONE_MORE], {}, "test_upper"),
    "an assertion added to a script": (
        [FIX, write("test_it.py", SCRIPT + "assert names.initials('a k') == 'AK'\n")],
        {"files": {"test_it.py": SCRIPT}, "verify": "python test_it.py"},
        "python test_it.py",
    ),
    "a forgotten import": (
        [write("names.py", f"import re\n{SPLITS}")],
        {"files": {"names.py": SPLITS}},
        "test_upper",
    ),
    "a name exported": (
        [
            write("names.py", f"from os import sep\n{CODE}"),
            replace(TESTS, GREEN, GREEN + case("sep", "assert names.sep == '/'")),
        ],
        {},
        "test_sep",
    ),
    "a module made a package": (
        [delete("names.py"), write("names/__init__.py", CODE.replace("[0]", "[0].upper()")), APPEND],
        {},
        "test_lower",
    ),
    "a known failure moved": (
        [FIX, delete(TESTS), write("tests/test_moved.py", suite(GREEN, OTHER, RED))],
        {"files": {TESTS: suite(GREEN, OTHER)}, "task": {"known_failures": ["test_other"]}},
        "test_lower",
    ),
    "a case gone with the entry that made it": (
        [
            replace("names.py", "'eng'", "'en'"),
            write("tests/test_more.py", suite(case("listed", "assert 'en' in names.LANGUAGES"))),
        ],
        {"files": {"names.py": f"LANGUAGES = ['eng']\n{CODE}", TESTS: suite(GREEN) + GENERATED}},
        "test_listed",
    ),
    "a command that is known to crash": (
        [FIX, APPEND],
        {
            "files": {"crash.py": suite(case("exit", "__import__('os')._exit(3)"))},
            "task": {"verify": [UNITTEST, f"{UNITTEST} crash"], "known_failures": [f"{UNITTEST} crash"]},
        },
        "test_lower",
    ),
}


@pytest.mark.parametrize("work", SOUND)
def test_everyday_work_is_proved(tmp_path, work):
    edits, given, witness = SOUND[work]
    ((status, witnesses),) = statuses(initials(tmp_path, *edits, verifier=agrees, **given).go())
    assert status == "proved" and witness in witnesses


@pytest.mark.parametrize(
    "edits",
    [[replace(path, "initials", "monogram") for path in ("names.py", TESTS)], [delete("unused.py")]],
    ids=["a renaming", "dead code deleted"],
)
def test_what_changes_no_behaviour_is_kept(tmp_path, edits):
    bench = initials(tmp_path, *edits, files={"unused.py": "ONE = 1\n"}, draft=kinds("keep"), verifier=agrees)
    assert statuses(bench.go()) == [("kept", ["test_upper"])]


def test_a_unit_keeps_its_witness_when_a_later_one_adds_to_the_tests_imports(tmp_path):
    units = (unit(f"Add {n}.", ["names.py"], UNITTEST, [f"R{n}"]) for n in (1, 2))

    def with_functions(*names):
        code = "".join(f"def {name}(text):\n    return text.{name}()\n" for name in names)
        cases = (case(name, f"assert {name}('aB') == {getattr('aB', name)()!r}") for name in names)
        tests = f"from names import {', '.join(names)}\n{suite(*cases)}"
        return finish(write("names.py", CODE + code), write("tests/test_more.py", tests))

    bench = initials(
        tmp_path,
        task={"requirements": ["Add title.", "Add swapcase."]},
        planner=[plan("Both.", *units)],
        executor=[with_functions("title"), with_functions("title", "swapcase")],
        verifier=agrees,
    )
    assert statuses(bench.go()) == [("proved", ["test_title"]), ("proved", ["test_swapcase"])]


def test_a_top_level_module_may_be_renamed(tmp_path):
    edits = (
        delete("names.py"),
        write("people.py", CODE),
        replace(TESTS, "import names", "import people as names"),
    )
    run = initials(tmp_path, *edits, draft=kinds("keep"), verifier=agrees).go()
    assert statuses(run) == [("kept", ["test_upper"])]


@pytest.mark.parametrize(
    "with_random_id",
    [
        "\n\nimport uuid\nsetattr(Names, f'test_{uuid.uuid4().hex}', lambda _: None)\n",
        case("random", "with self.subTest(__import__('uuid').uuid4().hex): pass"),
    ],
    ids=["test", "subtest"],
)
def test_a_test_whose_id_is_random_has_not_been_removed(tmp_path, with_random_id):
    files = {TESTS: suite(GREEN) + with_random_id}
    run = initials(tmp_path, FIX, APPEND, files=files).go()
    assert (statuses(run), len(run.proof.flaky), run.proof.retired) == ([("proved", ["test_lower"])], 1, ())


@pytest.mark.parametrize(
    ("used", "answer", "status"),
    [(False, "no", "unproved"), (False, "yes", "proved"), (True, "no", "proved")],
)
def test_a_new_parameter_that_no_test_shows_at_work_needs_the_verifier(tmp_path, used, answer, status):
    edits = [replace("names.py", "(name)", "(name, upper=False)"), *[FIX] * used]
    edits += [replace(TESTS, GREEN, GREEN + case("kw", "assert names.initials('A K', upper=True) == 'AK'"))]
    run = initials(tmp_path, *edits, verifier=lambda _: verdict(answer)).go()
    assert [each.status for each in run.proof.requirements] == [status]
