// The warm runner, as `trials.cjs` sees it: a child process that runs one test file at a time.
// `serving.cjs` is the other end, and says what the answers hold.
"use strict";
const { spawn } = require("child_process");
const { once } = require("events");
const fs = require("fs");
const path = require("path");
const { SELECTION } = require("../report.cjs");

class WarmRunner {
  // `start` is how the command had started the runner.
  constructor(start, folder) {
    this.selection = path.join(folder, "batch.selection");
    this.child = spawn(process.execPath, start.args, {
      cwd: start.cwd,
      env: { ...start.env, [SELECTION]: this.selection },
      stdio: ["ignore", "ignore", "inherit", "ipc"],
      detached: true, // It leads a process group, so that its workers can be ended with it.
    });
    this.exited = once(this.child, "exit").then(() => null);
  }

  // Null if the runner has ended, or has said nothing for that long.
  async answer(milliseconds) {
    let timer;
    const silence = new Promise((resolve) => (timer = milliseconds && setTimeout(resolve, milliseconds, null)));
    const message = once(this.child, "message").then(([answer]) => answer);
    const answer = await Promise.race([message, this.exited, silence]);
    clearTimeout(timer);
    return answer;
  }

  run(file, names, milliseconds) {
    fs.writeFileSync(this.selection, JSON.stringify({ [file]: names }));
    this.child.send({ file }, () => {}); // If it has ended, `answer` says so.
    return this.answer(milliseconds);
  }

  async end() {
    try {
      process.kill(-this.child.pid, "SIGKILL");
    } catch (_) {
      // It has ended by itself, and left no children.
    }
    await this.exited;
  }
}

module.exports = { WarmRunner };
