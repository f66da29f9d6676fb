// One runner's report: a line of JSON for each test, and a last line to say that it finished.
// These files run in the project's Node, which may be old.
"use strict";
const { existsSync, openSync, readFileSync, realpathSync, writeSync } = require("fs");
const path = require("path");

const VARIABLE = "PROBE_ENGINE_REPORTS";
// Set in a runner that stays warm for a batch of mutants. It names a file with the tests to run next.
const SELECTION = "PROBE_ENGINE_SELECTION";
const TRYING_BATCHES = ["jest", "vitest"];
const MESSAGE_CHARACTERS = 4000;
const LINGERING_MILLISECONDS = 1000;
const { stringify } = JSON;
const { setTimeout } = require("timers");

// Returns a function that names the tests of a run, in order. Tests may share a title, so later ones are numbered.
exports.namer = () => {
  const counts = new Map();
  return (file, titles) => {
    const name = titles.join(" > ") || null;
    const key = `${file}::${name}`;
    const count = (counts.get(key) || 0) + 1;
    counts.set(key, count);
    return name && count > 1 ? `${name} #${count}` : name;
  };
};

class Report {
  constructor(folder, runner) {
    this.folder = folder;
    this.file = openSync(path.join(folder, `${require("crypto").randomBytes(8).toString("hex")}.${runner}`), "a");
    this.name = exports.namer();
  }

  // With no titles, it is about the file as a whole. Returns the test's name.
  add(file, titles, outcome, message = "", loads = true) {
    const name = this.name(file, titles);
    this.write({ file: file || null, name, outcome, message: message.slice(0, MESSAGE_CHARACTERS), loads });
    return name;
  }

  // Says how many tests are going to run.
  expect(total) {
    this.write({ total });
  }

  finish() {
    this.write({ finished: true });
    process.env[VARIABLE] = this.folder;
    // A server that a test file started as it loaded is still open, because the hook that stops it was skipped.
    if (exports.listOnly) setTimeout(() => process.exit(), LINGERING_MILLISECONDS).unref();
  }

  finishAndExit() {
    this.finish();
    process.removeAllListeners("exit"); // The runner would fail the run for the tests that it has not run.
    process.exit(0);
  }

  write(record) {
    writeSync(this.file, `${stringify(record)}\n`);
  }
}

// A report, or null inside another runner's tests: that one has taken the variable away.
// A runner that cannot try the engine's batch of mutants has nothing to tell it, and ends here.
exports.claim = (runner) => {
  const folder = process.env[VARIABLE];
  exports.silenceOthers();
  const report = folder ? new Report(folder, runner) : null;
  if (report && exports.hasBatch && !TRYING_BATCHES.includes(runner)) report.finishAndExit();
  return report;
};

exports.silenceOthers = () => delete process.env[VARIABLE];

const request = JSON.parse(readFileSync(path.join(__dirname, "../request.json"), "utf8"));
const { only } = request;
const selection = process.env[SELECTION];
exports.SELECTION = SELECTION;
exports.hasBatch = existsSync(path.join(__dirname, "../batch.json"));
exports.isWarm = Boolean(selection);
exports.stopAtFailure = request.stop_at_failure || exports.isWarm;
exports.listOnly = request.list_only && !exports.isWarm;
exports.EXPECTED_TO_FAIL = "It is expected to fail.";
exports.TO_DO = "It is marked as still to do.";
exports.onlyFiles = only && Object.keys(only);
exports.isWanted = (file) => {
  try {
    return !only || realpathSync(file) in only;
  } catch (_) {
    return true;
  }
};

// The names to run in a file, without their numbers. Null if all of its tests are to run.
exports.wantedNames = (file) => {
  const names = (selection ? JSON.parse(readFileSync(selection, "utf8")) : only || {})[file];
  if (!names || names.includes("")) return null;
  return names.map((name) => name.replace(/ #\d+$/, ""));
};

// Of a file's tests, those that were not asked for. If one that was asked for is missing, there are none:
// the engine shortens ids and blanks parts of them, so it could be any.
exports.unwanted = (file, tests, titlesOf) => {
  const wanted = new Set(exports.wantedNames(file));
  const nameOf = (test) => titlesOf(test).join(" > ").replace(/ #\d+$/, "");
  const present = new Set(wanted.size ? tests.map(nameOf) : []);
  const isNarrowed = wanted.size && [...wanted].every((name) => present.has(name));
  return new Set(isNarrowed ? tests.filter((test) => !wanted.has(nameOf(test))) : []);
};

exports.gist = (error) => {
  if (!error || !error.message) return String(error);
  // An error that has come from another process may have its type only in its stack.
  const [name] = /^\w*Error\b/.exec(error.stack) || [error.name || "Error"];
  return `${name}: ${error.message}`;
};
