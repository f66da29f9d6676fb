// Listens to node:test's stream of events in the process of each test file. A reporter flag would displace
// the project's own, would miss `node a.test.js`, and would be told that a file which exits early has passed.
"use strict";
const { EventEmitter } = require("events");
const fs = require("fs");
const path = require("path");
const { Readable } = require("stream");
const { fileURLToPath } = require("url");
const board = require("./board.cjs");
const { claim, gist, isWanted, listOnly, stopAtFailure, wantedNames, EXPECTED_TO_FAIL, TO_DO } = require("./report.cjs");

const cause = (error) => (error && error.cause ? error.cause : error);

function reasonToSkip({ skip, todo, expectFailure }) {
  const given = [skip, todo, expectFailure].find((each) => typeof each === "string");
  return given || (skip ? "" : todo ? TO_DO : EXPECTED_TO_FAIL);
}

// Node matches a pattern against a test's own title, and a title may itself hold " > " or "::".
function patternFor(file) {
  const names = wantedNames(file);
  // The engine shortens ids, blanks parts of them, and makes the paths in them relative.
  if (!names || names.some((name) => /[…\ufffd]|\[secret\]|\w\/\w|^\s|\s$/.test(name))) return null;
  const titles = names.flatMap((name) => {
    const parts = name.split(/( > |::)/);
    const outermost = parts.includes("::") ? parts.indexOf("::") : parts.length;
    const ends = [outermost, parts.length];
    return ends.flatMap((end) => parts.slice(0, outermost).map((_, start) => parts.slice(start, end).join("")));
  });
  const escaped = [...new Set(titles)].map((title) => title.replace(/[.*+?^${}()|[\]\\/]/g, "\\$&"));
  const pattern = `^(${escaped.join("|")})( #\\d+)?$`;
  return pattern.length < 50000 ? pattern : null;
}

// Before Node 20, a pattern also keeps the subtests of a matching test from running.
function narrowChildren(flags) {
  if (parseInt(process.versions.node, 10) < 20 || /test-(name-pattern|only)/.test(flags + process.env.NODE_OPTIONS)) return;
  const { prototype } = require("child_process").ChildProcess;
  const { spawn } = prototype;
  prototype.spawn = function (options) {
    const pattern = patternFor(path.resolve(options.args[options.args.length - 1]));
    if (pattern) options.args.splice(1, 0, `--test-name-pattern=${pattern}`);
    return spawn.call(this, options);
  };
}

// A clean-up may fail for lack of what a `before` hook makes, since those do not run.
const withoutErrors = (cleanUp) =>
  async function (context) {
    try {
      await cleanUp.call(this, context, () => {});
    } catch (_) {
      // There was nothing to clean up.
    }
  };

// Since Node 22, a test that a flag leaves out is not reported, so each one is skipped as it is about to run.
// Node does not export its class of tests, but shows the first of them, the root, to an async hook.
function skipEveryTest() {
  const hook = require("async_hooks").createHook({
    init(_id, type, _trigger, root) {
      if (type !== "Test") return;
      hook.disable();
      const prototype = Object.getPrototypeOf(root);
      const { createHook, run } = prototype;
      // A file may start a server as it loads, and would never end unless its `after` hook stopped that.
      const cleanUps = new WeakSet();
      prototype.createHook = function (name, given, ...rest) {
        const fn = name === "after" && typeof given === "function" ? withoutErrors(given) : given;
        if (fn !== given) cleanUps.add(fn);
        return createHook.call(this, name, fn, ...rest);
      };
      prototype.run = function (...args) {
        const isTest = this.parent && Object.getPrototypeOf(this) === prototype;
        if (isTest) this.skip();
        if (this !== root && !cleanUps.has(this.fn)) this.fn = () => {}; // Hooks come this way too, but suites do not.
        return run.apply(this, args);
      };
    },
  });
  hook.enable();
}

// Node's events name neither a test's parent nor, until it ends, whether it is a suite.
class Scopes {
  constructor(running) {
    Object.assign(this, { running, open: [], closed: [] });
  }

  begin({ name, nesting }) {
    const above = this.open.filter((each) => each.nesting === nesting - 1);
    this.open.push({ name, nesting, scope: this.running.begin(above.length === 1 ? above[0].scope : null, true) });
  }

  end(data) {
    const entry = Scopes.remove(this.open, data);
    if (!entry) return;
    this.running.end(entry.scope);
    this.closed.push(entry);
  }

  // What a test or suite ran itself, apart from those inside it.
  slotsOf(data) {
    let entry = Scopes.remove(this.closed, data);
    if (!entry) {
      this.end(data);
      entry = Scopes.remove(this.closed, data);
    }
    return entry ? entry.scope.slots : 0n;
  }

  static remove(entries, { name, nesting }) {
    const index = entries.findIndex((each) => each.name === name && each.nesting === nesting);
    return index < 0 ? null : entries.splice(index, 1)[0];
  }
}

exports.install = () => {
  const flags = process.execArgv.join(" ");
  const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
  const startsChildren = process.execArgv.includes("--test") && !/test-isolation[= ]none/.test(flags);
  if (startsChildren && !isChild) return narrowChildren(flags);
  const main = process.argv[1];
  const failureSign = path.join(process.env.PROBE_ENGINE_REPORTS, "failure-seen");
  if (isChild && (!isWanted(main) || fs.existsSync(failureSign))) process.exit(0);
  if (listOnly) skipEveryTest();

  let report = isChild ? claim("node") : null;
  let [stream, running, scopes] = [null, null, null];
  let [ended, failures, count, crash] = [false, 0, 0, null];
  // A test is told of after those inside it, and only then is it known whether it is a suite.
  const finishedAt = [];

  function finish(data, failed) {
    const { error, type } = data.details || {};
    const inner = finishedAt.splice(data.nesting + 1).flat();
    const skipped = data.skip || data.todo || data.expectFailure;
    const innerOnly = error && error.failureType === "subtestsFailed";
    const failedItself = failed && !innerOnly;
    const own = {
      name: data.name,
      outcome: skipped ? "skipped" : failedItself ? "failed" : "passed",
      message: skipped ? reasonToSkip(data) : failedItself ? gist(cause(error)) : "",
      slots: scopes ? scopes.slotsOf(data) : 0n,
    };
    const isSuite = type === "suite";
    if (isSuite && own.slots) board.note("outside", own.slots);
    const tests = inner.map((test) => ({
      ...test,
      ...(skipped && { outcome: own.outcome, message: own.message }),
      name: `${data.name}${isSuite ? " > " : "::"}${test.name}`,
      slots: isSuite ? test.slots | own.slots : test.slots,
    }));
    if (!isSuite) own.slots = inner.reduce((slots, test) => slots | test.slots, own.slots);
    const leftOut = data.skip === "test name does not match pattern" && wantedNames(main);
    if (!leftOut && (!isSuite || failedItself || (skipped && !inner.length))) tests.push(own);
    const siblings = finishedAt[data.nesting] || (finishedAt[data.nesting] = []);
    for (const test of tests) siblings.push(test);
    if (data.nesting > 0) return;
    // `data.file` may be a helper that defines tests for several files, so a child goes by its program.
    const file = isChild || !data.file ? main : data.file.replace(/^file:.*/, (url) => fileURLToPath(url));
    for (const test of siblings.splice(0)) {
      board.noteTest(file, report.add(file, [test.name], test.outcome, test.message), test.slots);
      count += 1;
      if (test.outcome === "failed") failures += 1;
    }
  }

  function atExit(code) {
    const failed = Boolean(code || process.exitCode || crash);
    if (failed && stopAtFailure) fs.writeFileSync(failureSign, "");
    const unloaded = crash && !count;
    const slots = running ? running.share() : 0n;
    // A file with no tests is one test, as it is to Node.
    if (failed ? !failures : !count && ended && !flags.includes("test-name-pattern")) {
      const message = crash ? gist(crash) : failed ? `It exited with code ${code || process.exitCode}.` : "";
      report.add(main, [], failed ? "failed" : "passed", message, !unloaded);
      if (!stream) board.noteTest(main, null, slots);
    }
    if (ended || unloaded) report.finish();
  }

  function watchProcess() {
    running = board.claim();
    scopes = running && new Scopes(running);
    process.on("uncaughtExceptionMonitor", (error) => (crash = crash || error));
    process.on("beforeExit", () => (ended = ended || !stream));
    process.on("exit", atExit);
  }

  if (report) watchProcess();
  Readable.prototype.emit = function (type, data) {
    if (typeof type === "string" && type.startsWith("test:") && this.constructor.name === "TestsStream") {
      if (!stream) {
        stream = this;
        if (!isChild && (report = claim("node"))) watchProcess();
      }
      if (report && this === stream) {
        if (scopes && type === "test:dequeue") scopes.begin(data);
        if (scopes && type === "test:complete") scopes.end(data);
        if (type === "test:pass" || type === "test:fail") finish(data, type === "test:fail");
        if (type === "test:plan" && data.nesting === 0) ended = true;
      }
    }
    return EventEmitter.prototype.emit.apply(this, arguments);
  };
};
