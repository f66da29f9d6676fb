// A program that tries a batch of mutants on a runner that stays warm, one test file at a time.
// It gives a result only where it is sure of it. The engine starts the runner afresh for any other mutant.
"use strict";
const fs = require("fs");
const path = require("path");
const { NeedsFreshStart, Surroundings, isAnythingListening } = require("./leftovers.cjs");
const { batch, mutants, mutatedText, testsOf, whileReading } = require("./mutants.cjs");
const { WarmRunner } = require("./runner.cjs");

// Longer than the five seconds after which Jest and Vitest fail a test that waits in vain.
const LEAST_PATIENCE_MILLISECONDS = 8000;
// Most mutants are noticed in their first files. Those get their turn before any mutant gets a long one.
const FILES_IN_FIRST_ROUND = 3;
const WITHOUT_MUTANT = Symbol("without a mutant");

// What the tests of one file came to. The ending is `passed`, `failed`, `unclear` or `stalled`.
// `ran` has the names of the tests that were asked for and have run, up to the first that failed.
function judge(answer, names) {
  if (!answer) return { ending: "stalled" };
  const asked = new Set(names);
  const tests = answer.tests.filter((test) => asked.has(test.name));
  const failing = tests.findIndex((test) => test.outcome === "failed");
  const ran = tests.slice(0, failing + 1 || undefined).map((test) => test.name);
  const hasPassed = tests.length === asked.size && tests.every((test) => test.outcome === "passed");
  const hasOtherFailure = answer.tests.some((test) => test.outcome === "failed");
  return { ran, ending: failing >= 0 ? "failed" : hasPassed && !hasOtherFailure ? "passed" : "unclear" };
}

class Trials {
  constructor(start, folder) {
    Object.assign(this, { start, folder, surroundings: new Surroundings() });
    this.runner = null;
    // What has left a timer, a connection or a server running in that runner: a trial, or `WITHOUT_MUTANT`.
    this.leftRunningBy = null;
    // How long to wait for a test file with a mutant. It is learnt from runs without one.
    this.patience = 0;
    this.noticings = new Map();
    this.knownToPass = new Set();
    this.knownToFail = new Set();
  }

  async tryAll() {
    if (!mutants.length) return;
    await this.startRunner();
    const all = mutants.map((mutant) => ({
      mutant,
      text: mutatedText(mutant),
      left: new Map([...testsOf(mutant)].filter(([file]) => this.testFiles.has(file))),
      passed: 0,
      wasRead: false,
      isUnclear: false,
    }));
    const trials = all.filter(({ text }) => text !== null);
    for (const trial of trials) await this.advance(trial, FILES_IN_FIRST_ROUND);
    for (const trial of trials.filter(({ isUnclear }) => !isUnclear)) await this.advance(trial, Infinity);
  }

  // Runs up to that many of the mutant's test files, and writes its result if there is one by then.
  async advance(trial, files) {
    for (let count = 0; count < files && trial.left.size; count++) {
      const [file, names] = [...trial.left].reduce((best, each) => (this.rank(each) > this.rank(best) ? each : best));
      trial.left.delete(file);
      const { ending, ran } = await this.runWithMutant(trial, file, names);
      if (ending === "passed") {
        trial.passed += ran.length;
        // If the runner never read the file, a cache or an earlier build may have stood in for the mutant.
        if (!trial.left.size && trial.wasRead && !trial.isUnclear) this.addResult(trial, false);
      } else if (ending === "failed" && (await this.passWithoutMutant(file, ran))) {
        this.noticings.set(file, (this.noticings.get(file) || 0) + 1);
        trial.left.clear();
        this.addResult(trial, true);
      } else {
        // This file may not even load with the mutant, while a test in the next one notices it.
        trial.isUnclear = true;
        if (ending === "stalled") trial.left.clear();
      }
    }
  }

  // A file comes first if it has noticed other mutants, is one of the likeliest, or has many of the tests.
  rank([file, names]) {
    const tier = 2 * (this.noticings.has(file) ? 1 : 0) + (batch.likeliest_files.includes(file) ? 1 : 0);
    return tier - 1 / (1 + names.length + (this.noticings.get(file) || 0));
  }

  async runWithMutant(trial, file, names) {
    if (!this.patience) await this.runWithoutMutant(file, names);
    // What a mutant's own tests have left running may stay, as it would after a fresh start.
    if (this.leftRunningBy && this.leftRunningBy !== trial) await this.endRunner();
    if (!this.runner) await this.startRunner();
    const { mutant, text } = trial;
    const { patience } = this;
    const answer = await whileReading(mutant.path, text, () => this.ask(file, names, trial));
    this.surroundings.restore();
    if (answer && answer.held.includes(mutant.path)) return { ending: "unclear" };
    if (answer && answer.read.includes(mutant.path)) trial.wasRead = true;
    if (answer) return judge(answer, names);
    await this.runWithoutMutant(file, names);
    const isSlowByItself = this.patience > 2 * patience;
    return isSlowByItself ? this.runWithMutant(trial, file, names) : { ending: "stalled" };
  }

  // Where test files share a process, a pass from earlier does not show that the process is still sound.
  async passWithoutMutant(file, names) {
    const key = JSON.stringify([file, names]);
    if (this.knownToFail.has(key)) return false;
    if (this.knownToPass.has(key) && !this.sharesProcess) return true;
    const hasPassed = (await this.runWithoutMutant(file, names)).ending === "passed";
    (hasPassed ? this.knownToPass : this.knownToFail).add(key);
    if (!hasPassed && this.sharesProcess) await this.endRunner();
    return hasPassed;
  }

  // Waits for as long as the tests take.
  async runWithoutMutant(file, names) {
    if (!this.runner) await this.startRunner();
    const began = Date.now();
    const answer = await this.ask(file, names, WITHOUT_MUTANT);
    this.patience = Math.max(this.patience, LEAST_PATIENCE_MILLISECONDS, 3 * (Date.now() - began));
    this.surroundings.restore();
    return judge(answer, names);
  }

  async ask(file, names, trial) {
    const answer = await this.runner.run(file, names, trial === WITHOUT_MUTANT ? null : this.patience);
    if (!answer || answer.isShortOfMemory) await this.endRunner();
    else if (answer.isStillBusy || isAnythingListening()) this.leftRunningBy = trial;
    return answer;
  }

  async startRunner() {
    if (isAnythingListening()) throw new NeedsFreshStart("a server is listening");
    this.runner = new WarmRunner(this.start, this.folder);
    const ready = await this.runner.answer(null);
    if (!ready || ready.refusal) throw new NeedsFreshStart(ready ? ready.refusal : "the runner has ended");
    this.testFiles = new Set(ready.testFiles);
    this.sharesProcess = ready.sharesProcess;
    this.surroundings.takeStock(ready.caches);
  }

  async endRunner() {
    if (this.runner) await this.runner.end();
    this.runner = null;
    this.leftRunningBy = null;
  }

  addResult({ mutant: { position }, passed }, noticed) {
    fs.appendFileSync(path.join(this.folder, "batch.results"), `${JSON.stringify({ position, noticed, passed })}\n`);
  }
}

// A command may start several runners at once, and each must be the only one to edit files.
async function takingTurns(folder, action) {
  const lock = path.join(folder, "batch.lock");
  try {
    fs.mkdirSync(lock);
  } catch (error) {
    if (error.code !== "EEXIST") throw error;
    await new Promise((resolve) => setTimeout(resolve, 50));
    return takingTurns(folder, action);
  }
  return action().finally(() => fs.rmdirSync(lock));
}

async function tryBatch({ start, folder }) {
  const trials = new Trials(start, folder);
  try {
    await trials.tryAll();
  } finally {
    await trials.endRunner();
  }
}

const order = JSON.parse(fs.readFileSync(0, "utf8"));
takingTurns(order.folder, () => tryBatch(order)).catch((error) => {
  console.error(`The remaining mutants need a fresh start: ${error instanceof NeedsFreshStart ? error.message : error.stack}.`);
});
