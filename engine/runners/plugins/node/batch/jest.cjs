// Keeps Jest warm. It loads every module afresh for each test file, so only its caches and its process are shared.
"use strict";
const { createRequire } = require("module");
const { SharedProcess } = require("./process.cjs");
const { Outcomes, refuse, serve } = require("./serving.cjs");
const typeChecks = require("./ts-jest.cjs");

const OWN_RUNNER = /\/jest-runner\/build\/index\.js$/;

// Jest keeps what it has compiled in memory, by each file's time. Its cache on disk goes by content.
async function forgetCompiledFiles(config) {
  const transformer = await createRequire(config.runner)("@jest/transform").createScriptTransformer(config);
  transformer._cache.transformedFiles.clear();
}

// Once Jest has found its test files, it serves the batch in place of running them. Returns the report to fill.
exports.keepWarm = ({ globalConfig, configs }) => {
  if ([globalConfig, ...configs].some((config) => config.globalSetup)) refuse("a global set-up would run only once");
  if (!configs.every((config) => OWN_RUNNER.test(config.runner))) refuse("the project has a runner of its own");
  typeChecks.install();
  const outcomes = new Outcomes();
  const { prototype } = require(configs[0].runner).default || require(configs[0].runner);
  const { runTests } = prototype;
  prototype.runTests = function (tests, ...rest) {
    let shared = null;
    const ready = {
      testFiles: tests.map((test) => test.path),
      caches: configs.map((config) => config.cacheDirectory),
      sharesProcess: true,
    };
    return serve(ready, outcomes, async (file) => {
      shared = shared || new SharedProcess();
      const wanted = tests.filter((test) => test.path === file);
      for (const test of wanted) await forgetCompiledFiles(test.context.config);
      typeChecks.noticeEdits();
      await runTests.call(this, wanted, ...rest);
      return shared.restore();
    });
  };
  return outcomes;
};
