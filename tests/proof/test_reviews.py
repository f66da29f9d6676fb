"""Reviews with no model, of real branches: what is a problem, what is not, and what is said of each."""

import json
import shutil
import sys

import pytest

from engine.core.events import CommandsRan, Options, Submitted
from engine.core.fold import start
from engine.core.memory_log import MemoryBlobs, MemoryLog
from engine.core.task import Task
from engine.files.entries import File, read_file
from engine.review.problems import problems_from
from engine.settings import load_settings
from engine.workspace import capture
from tests.support.initials import CODE, GREEN, PYTEST, RED, TESTS, UNITTEST, case, short, suite
from workers.in_process import services_for, take_steps

FIXED = CODE.replace("word[0]", "word[0].upper()")
BROKEN = CODE.replace("word[0]", "word[0].swapcase()")
HALF = "\n\ndef half(n):\n    return n // 2\n"
TEST_OF_HALF = case("half", "self.assertEqual(names.half(4), 2)")


def laid_out(folder, files):
    for path, content in files.items():
        if content is not None:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())
            (folder / path).chmod(0o755 if path.startswith("bin/") else 0o644)
    return folder


@pytest.fixture
def review(tmp_path):
    def review(changes, files=(), verify=UNITTEST, *, mutants=False, **task):
        """In `changes`, None deletes a file."""
        given = {"names.py": CODE, "tests/__init__.py": "", TESTS: suite(GREEN), **dict(files)}
        repo, branch = laid_out(tmp_path / "repo", given), laid_out(tmp_path / "branch", changes)
        settings, blobs = load_settings(), MemoryBlobs()
        budget = {} if mutants else {"mutant_seconds": 0}
        task = Task(kind="review", goal="Review.", verify=[verify], repo=str(repo), budget=budget, **task)
        base = capture(task.repo, settings.home, blobs)
        given = Submitted(run_id="review", task=task, base=base, options=Options(no_model=True))
        services = services_for(MemoryLog(start(given), blobs), settings)
        new: dict[str, File | None] = {path: read_file(branch / path) for path in changes}
        log = MemoryLog(start(given.but(head=services.workspace.open("base").with_files(new))), blobs)
        run = take_steps(log, services)
        assert run.status == "done", run.reason
        return run

    return review


def problems(run):
    faults = (each.finding.fault for each in run.issues)
    return [(fault.kind, short(fault.tests), f"{fault.path}:{fault.line}") for fault in faults]


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


# A broken branch must not pass.


def test_a_subtest_that_is_red_on_the_base_hides_no_other(review):
    rows = "(('Ada King', 'AK'), ('x', 'never'))"
    body = (
        f"for name, want in {rows}:\n            with self.subTest(name): assert names.initials(name) == want"
    )
    run = review({"names.py": BROKEN}, {TESTS: suite(case("each", body))})
    assert problems(run) == [("regression", ["[Ada King]"], "names.py:2")]


GO_TEST = """package m

import "testing"

func TestTwice(t *testing.T) {
	t.Run("red", func(t *testing.T) { t.Fail() })
	t.Run("green", func(t *testing.T) {
		if Twice(3) != 6 {
			t.Fail()
		}
	})
}
"""


@needs("go")
def test_nor_does_a_go_subtest(review):
    code = "package m\n\nfunc Twice(n int) int {\n\treturn n * 2\n}\n"
    files = {"go.mod": "module m\n\ngo 1.21\n", "m.go": code, "m_test.go": GO_TEST}
    run = review({"m.go": code.replace("*", "+")}, files, "go test ./...")
    ((kind, (test,), place),) = problems(run)
    assert (kind, test.endswith("green"), place) == ("regression", True, "m.go:4")


@pytest.mark.parametrize(
    "marker",
    ["@unittest.skip('later')", "@unittest.expectedFailure", "@__import__('pytest').mark.xfail", None],
)
def test_a_broken_test_cannot_be_hidden(review, marker):
    other = case("other", "pass")
    hidden = suite(other, GREEN.replace("    def", f"    {marker}\n    def")) if marker else suite(other)
    run = review({"names.py": BROKEN, TESTS: hidden}, {TESTS: suite(other, GREEN)}, PYTEST)
    assert (problems(run), run.proof.witnesses) == ([("hidden_failure", ["test_upper"], "names.py:2")], ())
    assert "'ak' != 'AK'" in run.issues[0].finding.fault.output


def test_a_test_that_fails_once_and_never_on_the_base_is_a_problem(review, tmp_path):
    """The new code's order is left to chance, which here strikes only the first time."""
    (outside := tmp_path / "outside").mkdir()
    code = "def unique(items):\n    return sorted(set(items))\n"
    chance = (
        f"def unique(items):\n    return sorted(set(items), reverse=not open('{outside}/n', 'a+').tell())\n"
    )
    body = f"got = names.unique('ba'); open('{outside}/n', 'a').write('.'); assert got == ['a', 'b']"
    files = {"names.py": code, TESTS: suite(case("order", body))}
    run = review({"names.py": chance}, files, access={"paths": [str(outside)]})
    assert (problems(run), run.proof.flaky) == ([("unreliable", ["test_order"], "names.py:2")], ())


def test_each_cause_is_one_problem_on_its_own_line(review):
    many = [case(f"n{n}", f"assert names.initials('A K')[{n % 2}] == {'AK'[n % 2]!r}") for n in range(15)]
    files = {"names.py": CODE + HALF, TESTS: suite(*many, TEST_OF_HALF)}
    run = review({"names.py": BROKEN + HALF.replace("//", "*")}, files)
    found = [(len(tests), place) for _, tests, place in problems(run)]
    assert found == [(15, "names.py:2"), (1, "names.py:6")]


def test_of_several_changed_lines_the_one_whose_mutant_mends_the_test_is_named(review):
    old = "def fits(size, limit):\n    return size <= limit\n"
    new = "def fits(size, limit):\n    size = abs(size)\n    return size < limit\n"
    run = review(
        {"names.py": new},
        {"names.py": old, TESTS: suite(case("edge", "assert names.fits(2, 2)"))},
        mutants=True,
    )
    assert (problems(run), run.proof.untested) == ([("regression", ["test_edge"], "names.py:3")], ())


def test_a_file_that_no_longer_loads_is_not_called_new(review):
    run = review({"names.py": f"import missing\n{CODE}"}, {"tests/test_b.py": "def test_b(): pass\n"}, PYTEST)
    assert problems(run) == [("regression", ["test_upper"], "names.py:1")]


def test_nor_is_a_conftest_that_no_longer_loads(review):
    run = review({"names.py": f"import missing\n{CODE}"}, {"conftest.py": "import names\n"}, PYTEST)
    assert (problems(run), run.proof.regressions) == (
        [("regression", ["conftest.py"], "names.py:1")],
        ("conftest.py",),
    )


def test_a_check_that_keeps_the_tests_from_running_is_one_problem_on_its_line(review):
    changes = {"names.py": FIXED + HALF + "DEBUG = True\n"}
    run = review(changes, {"names.py": CODE + HALF}, f"! grep DEBUG names.py && {UNITTEST}")
    assert (problems(run), run.proof.regressions) == ([("command_fails", [], "names.py:7")], ())


@pytest.mark.parametrize("tests", [suite(GREEN), suite(GREEN, RED)])
def test_a_command_is_said_to_have_passed_only_if_it_did(review, tests):
    run = review(
        {"names.py": CODE + "DEBUG = True\n"}, {TESTS: tests}, f"! grep DEBUG names.py && {UNITTEST}"
    )
    [problem] = problems_from(run, run.current_findings)
    assert (problem.kind, problem.before.passed) == ("command_fails", RED not in tests)


@needs("node")
def test_nor_is_a_javascript_file(review):
    files = {
        "a.js": "exports.one = () => 1;\n",
        "a.test.js": "const a = require('./a');\nrequire('node:test')('one', () => { a.one(); });\n",
    }
    run = review({"a.js": "require('./gone');\n" + files["a.js"]}, files, "node --test a.test.js")
    assert problems(run) == [("regression", ["one"], "a.js:1")]


# A sound branch must not be accused.


def test_a_renamed_test_is_no_problem_and_has_not_gone(review):
    run = review({TESTS: suite(GREEN.replace("upper", "capitals"))})
    assert (problems(run), run.proof.retired, run.proof.witnesses) == ([], (), ())


@needs("node")
def test_nor_is_a_retitled_describe(review):
    tests = "".join(f"  it('case {n}', () => {{}});\n" for n in range(30))
    text = f"const {{ describe, it }} = require('node:test');\ndescribe('old', () => {{\n{tests}}});\n"
    run = review({"a.test.js": text.replace("'old'", "'new'")}, {"a.test.js": text}, "node --test a.test.js")
    assert (problems(run), run.proof.retired) == ([], ())


@pytest.mark.parametrize("imports", ["", "from names import half\n"], ids=["attribute", "import"])
def test_a_function_that_is_deleted_with_its_test_is_changed_behaviour(review, imports):
    files = {"names.py": CODE + HALF, TESTS: imports + suite(GREEN, TEST_OF_HALF)}
    run = review({"names.py": CODE, TESTS: suite(GREEN)}, files)
    (changed,) = run.proof.changed_behaviour
    assert (problems(run), changed.removed_name, "test_half" in short(changed.tests)) == ([], "half", True)


def test_a_test_that_overrides_a_deleted_function_goes_with_it_and_hides_no_other(review):
    old = CODE.replace("word[0]", "first(word)") + "\n\ndef first(word):\n    return word[0]\n"
    overriding = "with __import__('unittest.mock').mock.patch.dict(vars(names), first=str):\n"
    overriding += "            assert names.initials('Ada') == 'Ada'"
    files = {"names.py": old, TESTS: suite(case("override", overriding), GREEN, case("other", "pass"))}
    run = review({"names.py": BROKEN, TESTS: suite(case("other", "pass"))}, files)
    (changed,) = run.proof.changed_behaviour
    assert (changed.removed_name, short(changed.tests)) == ("first", ["test_override"])
    assert [problem[:2] for problem in problems(run)] == [("hidden_failure", ["test_upper"])]


def test_a_name_that_a_deleted_test_merely_shares_with_the_old_code_excuses_nothing(review):
    old = "from pathlib import Path\n" + CODE + "\n\ndef strip(name):\n    return Path(name)\n"
    sharing = case("path", "Path = str; self.assertEqual(names.initials(Path('Ada').strip()), 'A')")
    files = {"names.py": old, TESTS: suite(sharing, case("other", "pass"))}
    run = review({"names.py": BROKEN, TESTS: suite(case("other", "pass"))}, files)
    assert [problem[:2] for problem in problems(run)] == [("hidden_failure", ["test_path"])]


def test_tests_that_are_renamed_and_edited_for_a_new_behaviour_are_one_entry_with_the_old_error(review):
    def tests(name, want):
        return suite(
            *(case(f"{name}{n}", f"self.assertEqual(names.initials('a k'), {want!r})") for n in range(5))
        )

    run = review({"names.py": FIXED, TESTS: tests("upper", "AK")}, {TESTS: tests("as_is", "ak")})
    (changed,) = run.proof.changed_behaviour
    assert (problems(run), len(changed.tests), changed.line) == ([], 5, 2)
    assert changed.error.startswith("AssertionError: 'AK' != 'ak'")


def test_a_red_test_keeps_its_history_when_its_file_moves(review):
    text = suite(GREEN, case("other", "self.fail()"))
    run = review({TESTS: None, "tests/test_moved.py": text}, {TESTS: text})
    assert (problems(run), run.proof.preexisting) == ([], ("tests/test_moved.py::Names::test_other",))


def test_a_new_package_may_be_loaded_by_name(review):
    loader = f"import importlib\nAPPS = [importlib.import_module(name) for name in []]\n{CODE}"
    run = review(
        {"names.py": loader.replace("[]", "['shop']"), "shop/__init__.py": "ID = 1\n"}, {"names.py": loader}
    )
    assert problems(run) == []


@pytest.mark.parametrize(
    "script", [f"#!{sys.executable}\nprint('Helo')\n", "#!/bin/sh\necho Helo\n"], ids=["python", "sh"]
)
def test_a_script_is_product_code_with_a_witness_and_mutants(review, script):
    runs = "__import__('subprocess').check_output(['bin/greet'])"
    old, new = case("runs", runs), case("greets", f"assert {runs} == b'Hello\\n'")
    files = {"bin/greet": script, TESTS: suite(old)}
    run = review({"bin/greet": script.replace("Helo", "Hello"), TESTS: suite(old, new)}, files, mutants=True)
    assert (problems(run), short(run.proof.witnesses), run.proof.changed_tests) == ([], ["test_greets"], ())
    assert (run.proof.mutants_run, run.proof.untested, run.proof.unreached) == (1, (), ())


def test_a_module_may_change_its_encoding_and_gain_a_doctest(review):
    old = '# coding: latin-1\ndef sign():\n    """\n    >>> sign()\n    \'£\'\n    """\n    return "£"\n'
    new = old.replace("latin-1", "utf-8").replace("£", "€")
    files = {"money.py": old.encode("latin-1")}
    run = review({"money.py": new}, files, f"{PYTEST} --doctest-modules", mutants=True)
    assert (problems(run), [str(place) for place in run.proof.reached]) == ([], ["money.py:7"])


def test_a_test_that_only_our_recording_upsets_is_not_held_against_the_change(review):
    looks = case("plain", "assert 'probe_engine_reach' not in __import__('sys').modules")
    assert problems(review({"names.py": FIXED}, {TESTS: suite(GREEN, looks)})) == []


@pytest.mark.parametrize(
    "uses_it",
    [
        {TESTS: suite(GREEN, case("new", "__import__('pytest').from_the_future()"))},
        {"pytest.ini": "[pytest]\naddopts = --from-the-future\n"},
    ],
)
def test_a_failure_counts_only_with_packages_that_the_change_allows(review, uses_it):
    base = {"requirements.txt": "pytest>=1\n"}
    run = review(uses_it | {"requirements.txt": "pytest>=999\n"}, base, PYTEST)
    [cause] = run.proof.hindrances
    assert (problems(run), cause.outdated) == ([], (f"pytest {pytest.__version__}",))
    assert len(cause.tests) == 1
    assert len(problems(review(uses_it | {"requirements.txt": "pytest>=2\n"}, base, PYTEST))) == 1


def test_a_package_that_the_change_adds_and_nothing_has_installed_is_not_its_fault(review):
    changes = {"names.py": f"import slugs\n{CODE}", "requirements.txt": "slugs==1.0\n"}
    run = review(changes, {"requirements.txt": "\n"})
    assert (problems(run), [each.kind for each in run.proof.hindrances]) == ([], ["dependencies_differ"])


def test_a_new_test_that_needs_what_the_sandbox_withheld_is_not_its_fault(review, monkeypatch):
    monkeypatch.setenv("SHOP_REGION", "eu")
    run = review(
        {"names.py": FIXED, TESTS: suite(GREEN, case("region", "__import__('os').environ['SHOP_REGION']"))}
    )
    assert (problems(run), [each.kind for each in run.proof.hindrances]) == ([], ["withheld_variable"])


def test_old_tests_that_cannot_start_are_shown_with_the_reason(review):
    files = {
        "names.py": CODE + HALF,
        "conftest.py": "from names import half\n",
        TESTS: suite(GREEN, TEST_OF_HALF),
    }
    run = review({"names.py": CODE, "conftest.py": "\n", TESTS: suite(GREEN)}, files, PYTEST)
    (changed,) = run.proof.changed_behaviour
    assert (problems(run), changed.removed_name, changed.error[:11]) == ([], "half", "ImportError")


def test_a_test_that_the_base_never_came_to_is_no_witness(review):
    crashes = case("a_crash", "names.initials('a') == 'A' or __import__('os')._exit(1)")
    run = review({"names.py": FIXED}, {TESTS: suite(case("_first", "pass"), crashes, GREEN)})
    assert "test_upper" not in short(run.proof.witnesses)


def test_a_form_feed_moves_no_line(review):
    run = review({"names.py": f"# One page.\n\f\n{BROKEN}"}, {"names.py": f"# One page.\n\f\n{CODE}"})
    assert problems(run) == [("regression", ["test_upper"], "names.py:4")]


# Every statement must have been observed.


def test_a_test_that_fails_on_the_old_code_only_in_anothers_mess_is_no_witness(review):
    later = [case(f"z{n}", "assert not hasattr(names, 'open_context')") for n in range(20)]
    leaks = case(
        "lower", "names.open_context = 1; assert names.initials('a k') == 'AK'; del names.open_context"
    )
    changes = {
        "names.py": FIXED,
        TESTS: suite(leaks, *later).replace("assert not", "names.initials(''); assert not"),
    }
    run = review(changes, {TESTS: suite(*later)})
    assert short(run.proof.witnesses) == ["test_lower"]


def test_nothing_is_a_witness_if_the_base_cannot_start(review):
    fixture = (
        "import pytest, names\n@pytest.fixture(autouse=True)\ndef schema():\n    assert names.SCHEMA == 2\n"
    )
    files = {"names.py": f"SCHEMA = 1\n{CODE}", "conftest.py": fixture}
    run = review({"names.py": f"SCHEMA = 2\n{FIXED}", TESTS: suite(GREEN, RED)}, files, PYTEST)
    assert (problems(run), run.proof.witnesses, run.proof.base_could_not_run) == ([], (), True)


def test_lines_that_no_test_runs_are_listed_and_cost_no_run(review):
    run = review({"names.py": FIXED + HALF, "query.sql": "select 1\n"}, mutants=True)
    assert [str(place) for place in run.proof.unreached] == ["names.py:5", "names.py:6", "query.sql:1"]
    assert ([each.line for each in run.proof.untested], run.proof.unnoticed) == ([6], ())
    assert [ran.purpose for ran in run.tested.values()].count("mutant") == 1


def test_skipped_tests_are_counted_by_their_reason(review):
    skipped = [case(name, "self.skipTest('needs Windows')") for name in "ab"]
    run = review({"names.py": FIXED}, {TESTS: suite(GREEN, *skipped)})
    assert [(each.count, each.reason) for each in run.proof.skipped] == [(2, "needs Windows")]


def test_a_green_change_costs_one_whole_run(review):
    run = review({"names.py": FIXED, TESTS: suite(GREEN, RED)}, mutants=True)
    whole = [ran.purpose for ran in run.tested.values() if isinstance(ran, CommandsRan) and ran.whole]
    assert (whole, short(run.proof.witnesses)) == (["verify"], ["test_lower"])


@needs("node")
def test_tests_that_load_a_stale_build_show_nothing(review):
    files = {
        ".gitignore": "dist/\n",
        "package.json": json.dumps({"name": "a"}),
        "src/a.js": "exports.one = () => 1;\n",
        "dist/a.js": "exports.one = () => 1;\n",
        "a.test.js": "require('node:test')('one', () => require('assert').ok(require('./dist/a').one()));",
    }
    run = review({"src/a.js": "exports.one = () => 0;\n"}, files, "node --test a.test.js")
    assert (problems(run), [each.kind for each in run.proof.hindrances]) == ([], ["stale_build"])
