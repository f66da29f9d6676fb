"""Jest, Vitest, Mocha and tape are taken from PATH: `npm install jest vitest mocha tape`, anywhere."""

import json
import shutil
from pathlib import Path

import pytest

from tests.runners.outcomes import as_listed, outcomes

CASES = """
describe("sums", () => {
  it("fails", () => { throw new Error("one is not two"); });
  it("passes", () => {});
  it("passes", () => {});
  it("lacks a name", () => { Math.nothing(); });
  it.skip("is skipped", () => {});
});
"""
RESULTS = {
    "test/a.test.js::sums > fails": "failed",
    "test/a.test.js::sums > passes": "passed",
    "test/a.test.js::sums > passes #2": "passed",
    "test/a.test.js::sums > lacks a name": "failed",
    "test/a.test.js::sums > is skipped": "skipped",
    "test/0.test.js": "failed to load",
    "test/b.test.js::nests": "passed",
}
NODE = 'const { describe, it, test } = require("node:test");\n'
NESTS = 'it("nests", () => { require("child_process").execFileSync("node", ["inner.cjs"]); });'
COMMANDS = {
    "node": "node --test",
    "jest": "NODE_OPTIONS=--no-warnings jest --bail",
    "vitest": "vitest run --globals --bail 1",
    "mocha": "mocha --bail",
}


@pytest.fixture(params=["node", *(pytest.param(n, marks=pytest.mark.runners) for n in list(COMMANDS)[1:])])
def runner(request, trial):
    trial.need("node", request.param)
    head = NODE if request.param == "node" else ""
    trial.write(
        {
            "package.json": json.dumps({"scripts": {"test": COMMANDS[request.param]}}),
            "test/0.test.js": 'require("./nothing");',
            "test/a.test.js": head + CASES,
            "test/b.test.js": head + NESTS,
            "inner.cjs": NODE + 'it("is inner", () => {});',
        }
    )
    return request.param


def test_every_test_is_reported_behind_npm(trial, runner):
    trial.need("npm")
    report = trial.run("npm test --no-update-notifier")
    assert outcomes(report) == RESULTS
    assert report.runners == (runner,)
    assert trial.totals == ([len(RESULTS)] if runner == "mocha" else [])
    assert report.tests["test/a.test.js::sums > fails"].message == "Error: one is not two"
    assert trial.code and "one is not two" in trial.output


def test_tests_are_listed_and_neither_they_nor_their_hooks_run(trial, runner):
    before = {"node": 'require("node:test").before', "mocha": "before"}.get(runner, "beforeAll")
    mark = '() => require("fs").writeFileSync("ran", "")'
    code = f'{before}({mark}); describe("s", () => {{ {before}({mark}); it("t", {mark}); }});'
    files = {"test/c.test.js": (NODE if runner == "node" else "") + code}
    report = trial.run(COMMANDS[runner], files, list_only=True)
    assert outcomes(report) == as_listed(RESULTS) | {"test/c.test.js::s > t": "skipped"}
    assert not (trial.root / "ran").exists()


def test_a_listing_ends_though_a_file_starts_a_server_as_it_loads(trial, runner):
    after = {"node": 'require("node:test").after', "mocha": "after"}.get(runner, "afterAll")
    code = f"""const server = require("net").createServer().listen(0, "127.0.0.1");
        {after}(() => {{ server.close(); }});
        describe("s", () => {{ let made; {after}(() => made.close()); it("t", () => {{}}); }});"""
    files = {"test/c.test.js": (NODE if runner == "node" else "") + code}
    command = COMMANDS[runner] + " --runInBand" * (runner == "jest")
    report = trial.run(f"timeout 60 env {command}", files, list_only=True)
    assert outcomes(report) == as_listed(RESULTS) | {"test/c.test.js::s > t": "skipped"}
    assert trial.code != 124


@pytest.mark.runners
@pytest.mark.parametrize(
    "command",
    [
        """jest --coverage --coverageThreshold '{"global": {"lines": 100}}'""",
        "vitest run --globals --coverage --coverage.thresholds.lines 100",
        "mocha --forbid-pending",
    ],
)
def test_a_listing_does_not_fail_for_running_nothing(trial, command):
    trial.need(command.split()[0])
    files = {
        "package.json": "{}",
        "one.js": "exports.one = () => {\n  return 1;\n};",
        "test/a.test.js": 'const { one } = require("../one.js"); it("runs", () => { one(); });',
    }
    trial.write(files)
    (trial.root / "node_modules").symlink_to(Path(shutil.which(command.split()[0])).parents[1])
    assert outcomes(trial.run(command, list_only=True)) == {"test/a.test.js::runs": "skipped"}
    assert trial.code == 0


def test_a_run_is_narrowed_to_files(trial, runner):
    report = trial.run(COMMANDS[runner], only=["test/b.test.js::nests"])
    assert outcomes(report) == {"test/b.test.js::nests": "passed"}
    assert trial.code == 0


def test_a_run_is_narrowed_to_names_unless_one_is_not_found(trial, runner):
    twins = {f"test/a.test.js::sums > passes{number}": "passed" for number in ("", " #2")}
    assert outcomes(trial.run(COMMANDS[runner], only=["test/a.test.js::sums > passes #2"])) == twins
    assert trial.code == 0
    report = trial.run(COMMANDS[runner], only=["test/a.test.js::sums > pas…"])
    assert outcomes(report) == {name: word for name, word in RESULTS.items() if "/a." in name}


def test_a_run_that_was_to_stop_at_a_failure_has_no_flaw(trial, runner):
    found = outcomes(trial.run(COMMANDS[runner], only=["test/a.test.js", "test/b.test.js"], stop=True))
    assert found["test/a.test.js::sums > fails"] == "failed" and trial.code
    assert found.items() <= RESULTS.items()


def test_a_test_that_is_expected_to_fail_is_skipped(trial, runner):
    mark = {"node": "todo", "jest": "failing", "vitest": "fails", "mocha": "skip"}[runner]
    code = f'it.{mark}("is known", () => {{ throw new Error("no"); }});'
    files = {"test/b.test.js": (NODE if runner == "node" else "") + code}
    report = trial.run(COMMANDS[runner], files, only=files)
    assert outcomes(report) == {"test/b.test.js::is known": "skipped"}
    assert report.tests["test/b.test.js::is known"].message or runner == "mocha"


def test_the_tests_behind_a_failing_hook_have_failed(trial, runner):
    before = {"node": 'require("node:test").before', "mocha": "before"}.get(runner, "beforeAll")
    code = f'describe("s", () => {{ {before}(() => {{ throw new Error("no"); }}); it("t", () => {{}}); }});'
    files = {"test/b.test.js": (NODE if runner == "node" else "") + code}
    assert outcomes(trial.run(COMMANDS[runner], files, only=files))["test/b.test.js::s > t"] == "failed"


@pytest.mark.parametrize("code", ["process.exit(0);", 'it("exits", () => { process.exit(0); });'])
def test_an_early_exit_is_no_pass(trial, runner, code):
    files = {"test/b.test.js": (NODE if runner == "node" else "") + code}
    report = trial.run(COMMANDS[runner], files, only=files)
    assert report.flaw or {test.outcome for test in report.tests.values()} == {"failed"}


def test_node_subtests_todos_and_scripts_beside_the_users_reporter(trial):
    trial.need("node")
    cases = """
test("parent", async (t) => {
  await t.test("a", () => {});
  await t.test("b", () => { throw Error("no"); });
});
test("later", { todo: true }, () => { throw Error("no"); });
"""
    files = {"a.test.js": NODE + cases, "b.test.js": "1 + 1;", "direct.js": NODE + 'it("runs", () => {});'}
    report = trial.run("node direct.js; node --test --test-reporter=dot", files)
    assert outcomes(report) == {
        "a.test.js::parent": "passed",
        "a.test.js::parent::a": "passed",
        "a.test.js::parent::b": "failed",
        "a.test.js::later": "skipped",
        "b.test.js": "passed",
        "direct.js::runs": "passed",
    }
    assert ".X" in trial.output
    narrowed = outcomes(trial.run("node --test", only=["a.test.js::parent::b"]))
    assert narrowed == {name: word for name, word in outcomes(report).items() if "parent" in name}


@pytest.mark.runners
@pytest.mark.parametrize(
    ("command", "settings", "mark"),
    [
        ("jest -w 2", {"jest.config.js": 'module.exports = { reporters: ["./own.cjs"] };'}, "own reporter"),
        (
            "vitest run --globals",
            {"vitest.config.mjs": 'export default { test: { reporters: ["tap"] } };'},
            "TAP version",
        ),
        ("mocha --parallel -j 2", {".mocharc.json": '{"reporter": "tap"}'}, "ok 1"),
    ],
)
def test_the_projects_reporters_still_report(trial, command, settings, mark):
    trial.need(command.split()[0])
    files = {
        "package.json": "{}",
        "own.cjs": 'module.exports = class { onRunComplete() { console.log("own reporter"); } };',
        "test/a.test.js": CASES,
    }
    report = trial.run(command, files | settings)
    assert outcomes(report) == {name: word for name, word in RESULTS.items() if "/a." in name}
    assert mark in trial.output


TAPE = 'const test = require("tape");\n'
TAPE_CASES = """
test("sums", (t) => {
  t.test("fails", (t) => { t.ok(true); t.equal(1, 2, "one"); t.end(); });
  t.test("passes", (t) => { t.plan(1); setTimeout(t.pass, 1); });
  t.test("passes", async (t) => { t.comment("not ok 9"); });
});
test("lacks a name", (t) => { Math.nothing(); t.end(); });
test.skip("is skipped", () => {});
test("is to do", { todo: true }, (t) => { t.fail(); t.end(); });
require("../helper")("is made by a helper");
"""


@pytest.fixture
def tape(trial):
    trial.need("node", "tape")
    trial.write({"helper.js": TAPE + "module.exports = (name) => test(name, (t) => t.end());"})
    (trial.root / "node_modules").symlink_to(Path(shutil.which("tape")).resolve().parents[2])
    return trial


@pytest.mark.runners
@pytest.mark.parametrize("command", ["tape 'test/*' | cat", "node test/a.js; node test/b.mjs"])
def test_tape_is_reported_by_test_and_not_by_assertion(tape, command):
    module = 'import test from "tape";\ntest("is a module", (t) => t.end());'
    report = tape.run(command, {"test/a.js": TAPE + TAPE_CASES, "test/b.mjs": module})
    assert outcomes(report) == {
        "test/a.js::sums": "passed",
        "test/a.js::sums > fails": "failed",
        "test/a.js::sums > passes": "passed",
        "test/a.js::sums > passes #2": "passed",
        "test/a.js::lacks a name": "failed",
        "test/a.js::is skipped": "skipped",
        "test/a.js::is to do": "skipped",
        "test/a.js::is made by a helper": "passed",
        "test/b.mjs::is a module": "passed",
    }
    assert report.tests["test/a.js::sums > fails"].message == "one: expected 2, got 1"
    assert not report.flaw and "# fail  2" in tape.output


@pytest.mark.runners
@pytest.mark.parametrize(
    "end",
    [
        "process.exit(0)",
        "process.exit(3)",
        "process.kill(process.pid, 9)",
        "setTimeout(() => no())",
        "t.plan(1)",
    ],
)
def test_a_tape_run_that_is_cut_off_is_no_pass(tape, end):
    cases = f'test("a", (t) => {{ {end}; }});\ntest("b", (t) => t.end());'
    report = tape.run("node a.js; true", {"a.js": TAPE + cases})
    failed = {name for name, test in report.tests.items() if test.outcome == "failed"}
    assert failed - {"a.js::b"} == (set() if "kill" in end else {"a.js::a"})
    assert report.flaw or "plan" in end


@pytest.mark.runners
def test_the_tests_that_tapes_only_leaves_out_are_skipped(tape):
    report = tape.run(
        "tape a.js", {"a.js": TAPE + 'test("a", (t) => t.end());test.only("b", (t) => t.end());'}
    )
    assert (outcomes(report), report.flaw) == ({"a.js::a": "skipped", "a.js::b": "passed"}, None)
