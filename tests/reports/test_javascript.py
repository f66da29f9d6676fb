"""Jest, Vitest and Mocha are taken from PATH: `npm install jest vitest mocha`, anywhere."""

import json

import pytest

from tests.reports.outcomes import outcomes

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
    "test/a.test.js::sums > lacks a name": "failed: no name",
    "test/a.test.js::sums > is skipped": "skipped",
    "test/0.test.js": "failed to load: no name",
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
    assert report.tests["test/a.test.js::sums > fails"].message == "Error: one is not two"
    assert trial.code and "one is not two" in trial.output


def test_a_run_is_narrowed_to_files(trial, runner):
    report = trial.run(COMMANDS[runner], only=["test/b.test.js::nests"])
    assert outcomes(report) == {"test/b.test.js::nests": "passed"}
    assert trial.code == 0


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
        "a.test.js::parent": "failed",
        "a.test.js::later": "skipped",
        "b.test.js": "passed",
        "direct.js::runs": "passed",
    }
    assert ".X" in trial.output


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
