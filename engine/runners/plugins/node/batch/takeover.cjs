// When the engine sends a batch of mutants, the command's Jest or Vitest hands over to `trials.cjs`.
// That program starts the same command line again, as the warm runner, so that it can end one that hangs.
"use strict";
const { spawnSync } = require("child_process");
const path = require("path");
const { claim } = require("../report.cjs");

// A script that calls the runner may change these first, and will do so again.
const start = { args: [...process.execArgv, ...process.argv.slice(1)], cwd: process.cwd(), env: { ...process.env } };

// Ends the process. The engine reads only the mutants' results, so no tests are listed.
exports.takeOver = (runner) => {
  const report = claim(runner);
  if (!report) return;
  spawnSync(process.execPath, [path.join(__dirname, "trials.cjs")], {
    input: JSON.stringify({ start, folder: report.folder }),
    env: { HOME: process.env.HOME },
    stdio: ["pipe", "inherit", "inherit"],
  });
  report.finishAndExit();
};
