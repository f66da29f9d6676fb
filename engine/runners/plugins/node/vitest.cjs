// Vitest's flags would replace the project's reporters, so this listens to what Vitest tells them.
"use strict";
const fs = require("fs");
const path = require("path");
const { pathToFileURL } = require("url");
const board = require("./board.cjs");
const { claim, gist, isWanted, isWarm, listOnly, namer, stopAtFailure, unwanted, EXPECTED_TO_FAIL, TO_DO } = require("./report.cjs");

const OUTCOMES = { pass: "passed", fail: "failed" };
const messageOf = (task) => ((task.result && task.result.errors) || []).map(gist).join("\n");

// Vitest 2 does not export the class. Its plugin makes an instance, whose logger at once stores it as `ctx`.
// We stop it there, before it has done anything.
function classMadeBy(plugin) {
  let made;
  function set(instance) {
    made = instance.constructor;
    throw new Error("This instance is not needed.");
  }
  Object.defineProperty(Object.prototype, "ctx", { set, configurable: true });
  plugin().catch(() => {});
  delete Object.prototype.ctx;
  return made;
}

// The class is exported only from a chunk, whose name changes with each release.
async function findVitest() {
  const dist = path.join(fs.realpathSync(process.argv[1]).replace(/(vitest\.mjs|dist\/cli\.m?js)$/, ""), "dist");
  for (const folder of ["chunks", "vendor"].map((name) => path.join(dist, name)).filter(fs.existsSync)) {
    for (const name of fs.readdirSync(folder).filter((name) => /^(cli-api|node|index)\./.test(name))) {
      const file = path.join(folder, name);
      if (!/^(class Vitest |var Vitest = class)/m.test(fs.readFileSync(file, "utf8"))) continue;
      const exported = Object.values(await import(pathToFileURL(file)));
      const named = (wanted) => exported.find((value) => value && value.name === wanted);
      const isVitest1 = path.basename(folder) === "vendor";
      return named("Vitest") || (isVitest1 ? null : classMadeBy(named("VitestPlugin")));
    }
  }
}

// Every suite and test in a file, each with its titles and the suites around it. The file itself comes first.
function entriesOf(task, titles = [], around = []) {
  const project = task.filepath && task.projectName ? [`[${task.projectName}]`] : [];
  const inner = (task.tasks || []).flatMap((each) => entriesOf(each, [...titles, ...project, each.name], [task, ...around]));
  return [{ task, titles, around }, ...inner];
}

const testsOf = (file) => entriesOf(file).filter(({ task }) => !task.tasks);
const leftOutOf = (file, tests) => unwanted(file.filepath, tests, ({ titles }) => titles);
const hasRun = (task) => Boolean(task.result && OUTCOMES[task.result.state]);

function addFile(report, file) {
  const tests = testsOf(file);
  if (messageOf(file) && !tests.some(({ task }) => hasRun(task))) {
    report.add(file.filepath, [], "failed", messageOf(file), false);
    return;
  }
  const leftOut = leftOutOf(file, tests);
  for (const { task, titles, around } of tests.filter((test) => !leftOut.has(test))) {
    const add = (outcome, message) => report.add(file.filepath, titles, outcome, message);
    const note = (task.result && task.result.note) || "";
    // Vitest calls a test skipped when a hook of its suite has failed.
    const hindrance = (task.mode === "run" || task.result) && !note && around.map(messageOf).find(Boolean);
    if (!hasRun(task) && hindrance) add("failed", hindrance);
    else if (!hasRun(task) && stopAtFailure && !note) continue;
    else if (!hasRun(task)) add("skipped", task.mode === "todo" ? TO_DO : note);
    else if (task.result.state === "fail") add("failed", messageOf(task));
    else if (task.fails) add("skipped", EXPECTED_TO_FAIL);
    else add("passed");
  }
  for (const { task, titles } of entriesOf(file)) {
    if (task.tasks && messageOf(task)) report.add(file.filepath, titles, "failed", messageOf(task));
  }
}

// Returns a function to call whenever a worker turns to another suite or test.
function follower() {
  const [names, scopes, files] = [new Map(), new Map(), new WeakSet()];
  let running = null;

  function beginFile(file) {
    files.add(file);
    const [tests, nameOf] = [testsOf(file), namer()];
    for (const { task } of listOnly ? entriesOf(file) : leftOutOf(file, tests)) task.mode = "skip";
    for (const { task, titles } of tests) names.set(task, nameOf(file.filepath, titles));
    running = running || board.claim();
  }

  const isOver = (task) => task.result && task.result.state !== "run";
  return (current) => {
    const file = current && (current.file || current);
    if (file && file.tasks && file.tasks.length && !files.has(file)) beginFile(file);
    if (!running) return;
    for (const [task, scope] of [...scopes].reverse()) {
      if (current && !isOver(task) && (task.file || task) === file) continue;
      const slots = running.end(scope);
      scopes.delete(task);
      if (names.has(task)) board.noteTest(task.file.filepath, names.get(task), slots);
    }
    if (!files.has(file) || scopes.has(current) || isOver(current) || current.mode !== "run") return;
    scopes.set(current, running.begin(scopes.get(current.suite || file), !current.tasks));
  };
}

// A worker keeps its current task in its state, which exists by the time that it evaluates a module.
exports.installInWorker = () => {
  const [vm, followed] = [require("vm"), new WeakSet()];
  for (const method of ["runInThisContext", "runInContext"]) {
    const original = vm[method];
    vm[method] = function (_code, context) {
      const state = (method === "runInContext" ? context || {} : globalThis).__vitest_worker__;
      if (state && !followed.has(state)) {
        followed.add(state);
        const follow = follower();
        let { current } = state;
        const set = (task) => follow((current = task));
        Object.defineProperty(state, "current", { get: () => current, set, configurable: true, enumerable: true });
      }
      return original.apply(this, arguments);
    };
  }
  require("module").syncBuiltinESMExports();
};

// Adds each file to the report as soon as it has ended. Returns a function that adds the rest.
function reportAsFilesEnd(report, state) {
  const added = new Set();
  function add(file) {
    if (!added.has(file.id)) addFile(report, file);
    added.add(file.id);
  }
  const { updateTasks } = state;
  state.updateTasks = function (updates) {
    updateTasks.apply(this, arguments);
    for (const [id, result] of updates) {
      const task = state.idMap.get(id);
      // A file can have failed while its last hooks still run. It gets its duration after them.
      if (task && task.filepath && result && OUTCOMES[result.state] && result.duration !== undefined) add(task);
    }
  };
  return () => {
    state.updateTasks = updateTasks;
    state.getFiles().forEach(add);
  };
}

function addUnhandledErrors(report, state) {
  const errors = state.getUnhandledErrors();
  if (errors.length) report.add(null, ["vitest: unhandled errors"], "failed", errors.map(gist).join("\n"));
}

function addResults(report, state, testFile) {
  for (const file of state.getFiles([testFile])) addFile(report, file);
  addUnhandledErrors(report, state);
}

function listen(Vitest) {
  const { runFiles } = Vitest.prototype;
  Vitest.prototype.runFiles = async function (specs, ...rest) {
    if (isWarm) return require("./batch/vitest.cjs").keepWarm(this, specs, runFiles, addResults);
    const report = claim("vitest");
    if (!report) return runFiles.call(this, specs, ...rest);
    for (const { config } of [this, ...(this.projects || [])]) config.bail = stopAtFailure ? 1 : 0;
    const wanted = specs.filter((spec) => isWanted(spec.moduleId || spec[1]));
    if (listOnly) this.reportCoverage = async () => {}; // With no test run, a threshold would fail.
    const addTheRest = reportAsFilesEnd(report, this.state);
    const result = await runFiles.call(this, wanted.length ? wanted : specs, ...rest);
    addTheRest();
    const files = this.state.getFiles();
    addUnhandledErrors(report, this.state);
    const ended = (file) => file.result && !["run", "queued"].includes(file.result.state);
    if (files.every((file) => ended(file) || file.mode !== "run")) report.finish();
    return result;
  };
}

// A release that is laid out in another way gives no report, and runs as it would without us.
exports.install = () =>
  findVitest()
    .then(listen)
    .catch(() => isWarm && require("./batch/serving.cjs").refuse("this release of Vitest cannot be kept warm"));
