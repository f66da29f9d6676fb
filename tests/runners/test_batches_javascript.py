"""Jest and Vitest try mutants in a runner that stays warm, and say nothing where that could mislead them."""

import json
import shutil
import zlib
from pathlib import Path

import pytest

from engine.core.proof.batch import Batch, BatchedMutant

pytestmark = pytest.mark.runners

SHOP = """// 🛒 counts as one character.
const fs = require("fs");
const RATE = 20;
exports.price = (n) => {
  let unused = 0;
  return n + 1;
};
exports.tax = () => RATE;
exports.save = () => fs.writeFileSync("saved", "yes");
"""
TESTS = """
const fs = require("fs");
const os = require("os");
const shop = IMPORT;
let seen = false;
it("price", () => { seen = true; expect(shop.price(1)).toBe(2); });
it("tax", () => { expect(shop.tax()).toBe(20); });
it("save", () => { shop.save(); expect(fs.existsSync("saved")).toBe(true); });
it("child", () => {
  const printed = require("child_process").execFileSync("node", ["-p", "require('./shop.cjs').tax()"]);
  expect(Number(printed)).toBe(20);
});
it("patches", () => {
  const { hostname } = os;
  os.hostname = () => "patched";
  expect(shop.price(1)).toBe(2);
  os.hostname = hostname;
});
it("is not patched", () => { if (os.hostname() !== "patched") expect(shop.tax()).toBe(20); });
it("needs another", () => { expect(seen).toBe(true); });
it("appends", () => { fs.appendFileSync("data.txt", "more"); });
it.skip("skips", () => {});
"""
COMMANDS = {"jest": "jest --coverage", "vitest": "vitest run --globals --coverage"}
IMPORTS = {"jest": 'require("./shop.cjs")', "vitest": '(await import("./shop.cjs")).default'}
HARMLESS = "unused = 0", "unused = 1"


@pytest.fixture(params=list(COMMANDS))
def runner(request, trial):
    trial.need("node", request.param)
    tests = TESTS.replace("IMPORT", IMPORTS[request.param])
    trial.write({"package.json": "{}", "shop.cjs": SHOP, "shop.test.js": tests, "data.txt": "data"})
    (trial.root / "node_modules").mkdir()
    (trial.root / "node_modules/@vitest").symlink_to(packages_of(request.param) / "@vitest")
    return request.param


def tried(trial, command, edits, *, path="shop.cjs", text=SHOP, test_file="shop.test.js"):
    """For each (old, new, *tests): whether it was noticed, or None if it needs a fresh start."""
    tests = sorted({test for _, _, *tests in edits for test in tests})
    mutants = [
        BatchedMutant(
            path=path,
            checksum=zlib.crc32(text.encode()),
            start=text.index(old),
            end=text.index(old) + len(old),
            replacement=new,
            tests=tuple(map(tests.index, own)),
        )
        for old, new, *own in edits
    ]
    saved = (trial.root / path).read_bytes()
    only = [test if "::" in test else f"{test_file}::{test}" for test in tests]
    report = trial.run(command, only=only, list_only=True, batch=Batch(mutants=tuple(mutants)))
    assert trial.code == 0 and report.flaw is None
    assert (trial.root / path).read_bytes() == saved
    for result in report.mutants:
        assert result.noticed or result.passed == len(mutants[result.position].tests)
    noticed = {each.position: each.noticed for each in report.mutants}
    return [noticed.get(position) for position in range(len(edits))]


def check(trial, command, expected, **where):
    assert dict(zip(expected, tried(trial, command, list(expected), **where), strict=True)) == expected


def test_a_warm_runner_gives_the_verdict_of_a_fresh_start_or_none(trial, runner):
    expected = {
        ("n + 1", "n - 1", "price", "tax"): True,
        (*HARMLESS, "price", "tax"): False,
        ("n + 1", "n + 2", "tax"): False,  # The test that would notice it is not one of its own.
        ("RATE = 20", "RATE = 21", "tax"): True,  # It runs as the file loads.
        ("RATE = 20", "RATE = 22", "child"): True,
        ('"yes"', '"no"', "save"): False,
        ('fs.writeFileSync("saved", "yes")', "0", "save"): True,  # The run before it has left that file.
        ("n + 1", "n * 1", "patches"): True,
        ("RATE = 20", "RATE = 23", "is not patched"): True,  # The run before it has left its patch.
        ("unused = 0", "unused = (", "price"): None,
        ("RATE = 20", "RATE = null.rate", "tax"): None,
        ("unused = 0", "unused = process.reallyExit(0)", "price"): None,
        (*HARMLESS, "needs another"): None,
        (*HARMLESS, "skips"): None,
        ("unused = 0", "unused = 2", "price"): False,
        (*HARMLESS, "appends"): None,
        ("unused = 0", "unused = 3", "price"): None,  # A test has changed a file, which ends the batch.
    }
    check(trial, COMMANDS[runner], expected)


def test_an_endless_loop_does_not_lose_the_other_mutants(trial, runner):
    expected = {("let unused = 0;", "for (;;);", "price"): None, ("n + 1", "n - 1", "price"): True}
    check(trial, COMMANDS[runner], expected)


def test_a_file_that_does_not_load_leaves_the_verdict_to_a_test_that_fails(trial, runner):
    trial.write({"0.test.js": f'if (({IMPORTS[runner]}).price(1) !== 2) throw 0; it("t", () => {{}});'})
    expected = {
        ("n + 1", "n - 1", "0.test.js::t", "price"): True,
        ("n + 1", "n", "0.test.js::t", "tax"): None,
    }
    check(trial, COMMANDS[runner], expected)


def test_a_timer_that_one_mutant_leaves_does_not_reach_the_next(trial, runner):
    timer = """setInterval(() => require("os").hostname = () => "patched", 1)"""
    waits = 'it("waits", async () => { await new Promise((end) => setTimeout(end, 50)); CHECK });'
    waits = waits.replace("CHECK", 'expect(os.hostname()).not.toBe("patched");')
    trial.write({"shop.test.js": TESTS.replace("IMPORT", IMPORTS[runner]) + waits})
    check(
        trial,
        COMMANDS[runner],
        {("unused = 0", f"unused = {timer}", "price"): False, (*HARMLESS, "waits"): False},
    )


@pytest.mark.parametrize("command", ["node --test", "mocha one.test.js", "tape one.test.js"])
def test_a_runner_that_stays_cold_does_nothing_for_a_batch(trial, command):
    trial.need("node", command.split()[0])
    head = f"require({json.dumps(str(packages_of('tape') / 'tape'))})('t');" if "tape" in command else ""
    trial.write({"shop.cjs": SHOP, "one.test.js": head + 'require("fs").writeFileSync("loaded", "");'})
    assert tried(trial, command, [(*HARMLESS, "price")], test_file="one.test.js") == [None]
    assert not (trial.root / "loaded").exists()


def test_a_mutant_is_tried_on_all_of_its_files(trial, runner):
    head = f"const shop = {IMPORTS[runner]};\n"
    trial.write(
        {
            f"{n}.test.js": head + f'it("t", () => {{ expect(shop.price({n})).toBe({n + 1}); }});'
            for n in range(5)
        }
    )
    tests = [f"{n}.test.js::t" for n in range(5)]
    expected = {
        (*HARMLESS, *tests): False,
        ("n + 1", "n + (n < 4)", *tests): True,
        (*HARMLESS, *tests, "0.test.js::is missing"): None,
    }
    check(trial, COMMANDS[runner], expected)


@pytest.mark.parametrize(
    ("saved", "noticed"), [("\ufeff" + SHOP.replace("\n", "\r\n"), True), ("//\n" + SHOP, None)]
)
def test_the_file_must_have_the_text_that_was_mutated(trial, runner, saved, noticed):
    trial.write({"shop.cjs": saved})
    assert tried(trial, COMMANDS[runner], [("n + 1", "n - 1", "price")]) == [noticed]


@pytest.mark.parametrize(
    "command",
    [
        "jest --globalSetup ./setup.cjs",
        "jest --env ./environment.cjs",
        "cp shop.cjs built.cjs && jest",
        "vitest run --globals --config with-setup.mjs",
        "vitest run --globals --config with-shop.mjs",
        "vitest run --globals --no-isolate",
        "vitest run --globals --pool vmThreads",
    ],
)
def test_what_would_happen_only_once_calls_for_a_fresh_start(trial, command):
    name = "vitest" if "vitest" in command else "jest"
    trial.need("node", name)
    environment = json.dumps(str(packages_of(name) / "jest-environment-node"))
    files = {
        "package.json": "{}",
        "shop.cjs": SHOP,
        "shop.test.js": TESTS.replace("IMPORT", IMPORTS[name]),
        "setup.cjs": "module.exports = () => {};",
        "environment.cjs": f'require("./shop.cjs"); module.exports = require({environment});',
        "with-setup.mjs": 'export default { test: { globalSetup: "setup.cjs" } };',
        "with-shop.mjs": 'import "./rate.mjs"; export default {};',
        "rate.mjs": "export const rate = 20;",
    }
    trial.write(files)
    if "with-shop" in command:
        assert tried(trial, command, [("20", "21", "price")], path="rate.mjs", text=files["rate.mjs"]) == [
            None
        ]
    else:
        assert tried(trial, command, [(*HARMLESS, "price")]) == [None]


def test_runners_that_start_together_take_turns(trial, runner):
    trial.write({"other.test.js": (trial.root / "shop.test.js").read_text()})
    command = COMMANDS[runner].removesuffix(" --coverage")
    expected = {
        ("n + 1", "n - 1", "price"): True,
        ("n + 1", "n + 2", "other.test.js::tax"): False,
        ("RATE = 20", "RATE = 21", "other.test.js::tax"): True,
        ("RATE = 20", "RATE = 22", "price"): False,
    }
    check(trial, f"{command} shop.test & {command} other.test; wait", expected)


def packages_of(program):
    return next(
        folder for folder in Path(shutil.which(program)).resolve().parents if folder.name == "node_modules"
    )


TYPED = """export const price = (n: number) => n + 1;
export const label = (n: number): string => `${n}`;
"""
TYPED_FILES = {
    "package.json": "{}",
    "tsconfig.json": json.dumps({"compilerOptions": {"strict": True, "lib": ["es2020"], "types": []}}),
    "shop.ts": TYPED,
    "inner.ts": 'export * from "./shop";',
    "outer.ts": 'export * from "./inner";',
    "index.ts": 'export * from "./outer";',
    "shop.test.ts": """
import { label, price } from "./index";
declare const it: any, expect: any;
it("price", () => { const cost: number = price(1); expect(cost).toBe(2); });
it("label", () => { expect(label(1)).toBe("1"); });
""",
}


@pytest.mark.parametrize("name", ["jest", "vitest"])
def test_a_type_error_gives_no_result_where_the_runner_checks_types(trial, name):
    trial.need("node", name, "ts-jest")
    trial.write(TYPED_FILES)
    (trial.root / "node_modules").symlink_to(packages_of("ts-jest"))
    command = "jest --preset ts-jest" if name == "jest" else "vitest run --globals --no-cache"
    checks_types = name == "jest"
    expected = {
        ("n + 1", "n - 1", "price"): True,
        ("n + 1", "1 + n", "price"): False,
        ("`${n}`", "n", "label"): None if checks_types else True,
        ("n + 1", "`${n}`", "label"): None if checks_types else False,  # Only the test file has the error.
        ("`${n}`", "`${-n}`", "label"): True,
        ("`${n}`", "String(n)", "label"): False,
    }
    check(trial, command, expected, path="shop.ts", text=TYPED, test_file="shop.test.ts")
