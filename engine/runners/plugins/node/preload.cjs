// Loaded into every Node process and thread. It adds the reporting to a runner when, and only if, that runner loads.
"use strict";
const Module = require("module");

function isProgram(pattern) {
  try {
    return pattern.test(require("fs").realpathSync(process.argv[1]));
  } catch (_) {
    return false;
  }
}

// A worker of Jest, Mocha or Vitest writes no report, but it is the one that knows which test is running.
const mayReport = process.env.PROBE_ENGINE_REPORTS && require("worker_threads").isMainThread;
const { hasBatch, isWarm } = mayReport ? require("./report.cjs") : {};
const batch = hasBatch && !isWarm && require("./batch/takeover.cjs");
const load = Module._load;
Module._load = function (request, parent) {
  if (batch && /^(jest-cli|jest-cli\/bin\/jest|@jest\/core)$/.test(request)) batch.takeOver("jest");
  const loaded = load.apply(this, arguments);
  if (parent && parent.path && parent.path.startsWith(__dirname)) return loaded;
  if (request === "jest-config" && mayReport) return require("./jest.cjs").withReporter(loaded);
  if (/\/jest-circus\/(build\/)?runner\.js$/.test(request)) return require("./jest.cjs").withListener(loaded);
  if (/(^|\/)mocha(\.c?js)?$/.test(request)) require("./mocha.cjs").install(loaded);
  if (request === "./lib/results" && /\/tape\/index\.js$/.test(parent && parent.filename)) require("./tape.cjs").install(loaded);
  return loaded;
};
if (isWarm) require("./batch/serving.cjs").watchReads();
if (require("./board.cjs").watch) require("./reach.cjs").install();
if (!mayReport) {
  if (process.env.VITEST) require("./vitest.cjs").installInWorker();
} else if (isProgram(/\/vitest\/(vitest\.mjs|dist\/cli\.m?js)$/)) {
  if (batch) batch.takeOver("vitest");
  require("./vitest.cjs").install();
} else require("./node-test.cjs").install();
