// Jest's flags would replace the project's reporters, so ours is added to the settings once they are read.
"use strict";
const board = require("./board.cjs");
const { claim, isWarm, listOnly, onlyFiles, stopAtFailure, unwanted, EXPECTED_TO_FAIL, TO_DO } = require("./report.cjs");

const OUTCOMES = { passed: "passed", failed: "failed" };
let report = null;

class Reporter {
  onTestResult(_test, result) {
    const file = result.testFilePath;
    const heard = new Map(result.probeEngine);
    delete result.probeEngine;
    for (const test of result.testResults) {
      const titles = [...test.ancestorTitles, test.title];
      const { failing, leftOut, slots = "0" } = (heard.get(titles.join(" > ")) || []).shift() || {};
      if (leftOut) continue;
      const expected = (failing || test.failing) && test.status === "passed";
      const outcome = (!expected && OUTCOMES[test.status]) || "skipped";
      const reason = expected ? EXPECTED_TO_FAIL : test.status === "todo" ? TO_DO : "";
      const name = report.add(file, titles, outcome, reason || (test.failureMessages || []).join("\n"));
      board.noteTest(file, name, BigInt(slots));
    }
    if (result.testExecError) {
      const { name, message } = result.testExecError;
      const text = message ? `${name || "Error"}: ${message}` : result.failureMessage || "";
      report.add(file, [], "failed", text, result.testResults.length > 0);
    }
  }

  onRunComplete(_contexts, results) {
    if (!results.wasInterrupted && !results.runExecError) report.finish();
  }

  getLastError() {}
}

function narrowed(config) {
  const files = onlyFiles.map((file) => file.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
  return { ...config, testPathIgnorePatterns: [...config.testPathIgnorePatterns, `^(?!(${files.join("|")})$)`] };
}

function adjustForBatch({ globalConfig, configs, ...rest }) {
  const settings = {
    ...rest,
    globalConfig: {
      ...globalConfig,
      reporters: [[__filename, {}]],
      bail: 0,
      collectCoverage: false,
      maxWorkers: 1,
      workerIdleMemoryLimit: undefined,
    },
    configs,
  };
  report = require("./batch/jest.cjs").keepWarm(settings);
  return settings;
}

function adjust(settings) {
  const { globalConfig, configs } = settings;
  if (isWarm) return adjustForBatch(settings);
  const own = globalConfig.listTests ? null : claim("jest");
  if (!own) return settings;
  report = own;
  const reporters = [...(globalConfig.reporters || [["default", {}]]), [__filename, {}]];
  return {
    ...settings,
    globalConfig: {
      ...globalConfig,
      reporters,
      bail: stopAtFailure ? 1 : 0,
      ...(onlyFiles && { passWithNoTests: true }),
      ...(listOnly && { collectCoverage: false }),
    },
    configs: onlyFiles ? configs.map(narrowed) : configs,
  };
}

const testsIn = (block) => block.children.flatMap((child) => (child.children ? testsIn(child) : [child]));
const titlesOf = (entry) => (entry.parent ? [...titlesOf(entry.parent), entry.name] : []);

// Hears the events of one test file, in the process that runs it. Returns what the reporter needs to know.
function listen(environment, file) {
  const running = board.claim(environment.global.process.env);
  const [scopes, slots] = [new Map(), new Map()];
  let [tests, leftOut] = [[], new Set()];

  function hear({ name, test, describeBlock }, state) {
    if (name === "run_start") {
      tests = testsIn(state.rootDescribeBlock);
      leftOut = unwanted(file, tests, titlesOf);
      for (const each of listOnly ? tests : leftOut) each.mode = "skip";
    }
    if (isWarm && report && name === "test_done" && test.errors.length) for (const each of tests) each.mode = "skip";
    const entry = test || describeBlock;
    if (!running) return;
    if (name === "run_describe_start" || name === "test_start") {
      scopes.set(entry, running.begin(scopes.get(entry.parent), Boolean(test)));
    } else if (/^(run_describe_finish|test_done|test_skip|test_todo)$/.test(name) && scopes.has(entry)) {
      slots.set(entry, (slots.get(entry) || 0n) | running.end(scopes.get(entry)));
    }
  }

  const own = environment.handleTestEvent;
  environment.handleTestEvent = function (event, state) {
    hear(event, state);
    return own ? own.call(this, event, state) : undefined;
  };
  return () => {
    if (running) running.share();
    const byName = new Map();
    for (const test of tests) {
      const name = titlesOf(test).join(" > ");
      if (!byName.has(name)) byName.set(name, []);
      byName.get(name).push({ failing: test.failing, leftOut: leftOut.has(test), slots: String(slots.get(test) || 0) });
    }
    return [...byName];
  };
}

module.exports = Reporter;
module.exports.withListener = (circus) =>
  async function (globalConfig, config, environment, runtime, file) {
    const heard = listen(environment, file);
    const result = await (circus.default || circus).apply(this, arguments);
    if (globalConfig.reporters && globalConfig.reporters.some(([name]) => name === __filename)) result.probeEngine = heard();
    return result;
  };
module.exports.withReporter = (jestConfig) =>
  new Proxy(Object.create(jestConfig), {
    get: (_, key) =>
      key !== "readConfigs" || process.argv.some((word) => /^--(showConfig|clearCache)$/.test(word))
        ? jestConfig[key]
        : async (...args) => adjust(await jestConfig.readConfigs(...args)),
  });
