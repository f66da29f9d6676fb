// Keeps Vitest warm, as its watch mode does. Vite's server stays, and each test file still gets a new worker.
"use strict";
const { mutatedFiles } = require("./mutants.cjs");
const { Outcomes, refuse, serve, textOf } = require("./serving.cjs");

const fileOf = (spec) => spec.moduleId || spec[1];
const projectOf = (spec) => spec.project || spec[0];

function getsNewWorker(spec) {
  const { config } = projectOf(spec);
  const pool = spec.pool || config.pool;
  const options = (config.poolOptions || {})[pool] || {};
  return ["forks", "threads"].includes(pool) && config.isolate !== false && options.isolate !== false;
}

function requireNoSharedCode(projects) {
  for (const project of projects) {
    if ([].concat(project.config.globalSetup || []).length) refuse("a global set-up would run only once");
    const server = project.vite || project.server;
    if (server.config.configFileDependencies.some((file) => mutatedFiles.has(file))) refuse("the settings load a mutated file");
  }
}

// `runFiles` is Vitest's own method. `addResults` adds a file's outcomes to a report.
exports.keepWarm = (vitest, specs, runFiles, addResults) => {
  const projects = [vitest, ...vitest.projects];
  requireNoSharedCode(projects);
  const unsuitable = new Set(specs.filter((spec) => !getsNewWorker(spec)).map(fileOf));
  const testFiles = specs.map(fileOf).filter((file) => !unsuitable.has(file));

  for (const { config } of projects) {
    config.bail = 1;
    config.coverage.enabled = false;
  }
  Object.defineProperty(vitest, "coverageProvider", { value: null });
  vitest.reporters = [];
  vitest.cache.results.writeToCache = async () => {};

  const [outcomes, texts] = [new Outcomes(), new Map()];
  const caches = projects.map((project) => project.tmpDir || project._tmpDir).filter(Boolean);
  return serve({ testFiles, caches, sharesProcess: false }, outcomes, async (testFile) => {
    for (const file of mutatedFiles) {
      const text = textOf(file);
      if (texts.get(file) !== text) (vitest.invalidateFile || vitest.updateLastChanged).call(vitest, file);
      texts.set(file, text);
    }
    await runFiles.call(vitest, specs.filter((spec) => fileOf(spec) === testFile), false);
    addResults(outcomes, vitest.state, testFile);
  });
};
