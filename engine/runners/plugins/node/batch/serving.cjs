// The warm runner's end of a batch: it runs the test files that `trials.cjs` asks for, and says what it saw.
"use strict";
const fs = require("fs");
const { fileURLToPath } = require("url");
const { getHeapStatistics } = require("v8");
const { callers } = require("../callers.cjs");
const { namer, silenceOthers } = require("../report.cjs");
const { mutatedFiles } = require("./mutants.cjs");

const send = process.send.bind(process);
const { readFileSync } = fs;
// The mutated files that were read for the present test file.
const read = new Set();
// Those that Node has loaded into this process, say for a plugin. They keep the code that they had then.
const held = new Set();

function noteRead(target, wrapper) {
  const file = target instanceof URL && target.protocol === "file:" ? fileURLToPath(target) : target;
  if (!mutatedFiles.has(file)) return;
  const [caller] = callers(wrapper);
  (caller && /^(node:)?internal\/modules\//.test(caller.getFileName()) ? held : read).add(file);
}

exports.watchReads = () => {
  for (const [owner, name] of [[fs, "readFileSync"], [fs.promises, "readFile"]]) {
    const original = owner[name];
    owner[name] = function wrapper(target) {
      noteRead(target, wrapper);
      return original.apply(this, arguments);
    };
  }
  require("module").syncBuiltinESMExports();
};

// The text that a mutated file has just now. This does not count as a read.
exports.textOf = (file) => readFileSync(file, "utf8");

// Takes the place of a report, and keeps the outcomes for the next answer.
exports.Outcomes = class {
  constructor() {
    this.take();
  }

  add(file, titles, outcome) {
    const name = this.name(file, titles);
    this.tests.push({ name, outcome });
    return name;
  }

  take() {
    const { tests } = this;
    Object.assign(this, { tests: [], name: namer() });
    return tests;
  }

  finish() {}
};

// Ends the runner, because it could give other answers than a fresh start.
exports.refuse = (refusal) => {
  send({ refusal });
  process.exit(0);
};

// Answers until the process is ended. `runFile` puts a file's tests into `outcomes`, and may return true to say
// that they have left something running in this process. `ready` has these keys:
// - `testFiles`, which this runner can run;
// - `caches`, the folders that it writes to for itself;
// - `sharesProcess`, which says whether one test file runs in the same process as the next.
exports.serve = (ready, outcomes, runFile) => {
  silenceOthers();
  process.on("disconnect", () => process.exit(0));
  process.on("message", async ({ file }) => {
    read.clear();
    const isStillBusy = await runFile(file).catch((error) => {
      console.error(error);
      process.exit(1);
    });
    const heap = getHeapStatistics();
    const isShortOfMemory = heap.used_heap_size > heap.heap_size_limit / 2;
    send({ tests: outcomes.take(), read: [...read], held: [...held], isStillBusy, isShortOfMemory });
  });
  send(ready);
  return new Promise(() => {});
};
