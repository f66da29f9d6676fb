// Gives the watched files their probes as a module loader reads them, and notes other ways in which they may run.
// Every other reader, such as a linter, a type checker or a bundler, gets the file as it is on disk.
"use strict";
const fs = require("fs");
const path = require("path");
const { fileURLToPath } = require("url");
const { watch, note, bits, isInherited } = require("./board.cjs");
const { callers } = require("./callers.cjs");
const probes = require("./probes.cjs");

const [readFileSync, realpath] = [fs.readFileSync, fs.realpathSync.native];
const PLUGINS = path.dirname(__dirname);
const SCRIPT = /\.[cm]?[jt]sx?$/;
const LOADER = /^(node:)?internal\/modules\/|\/node_modules\/(jest-runtime|@jest\/transform|tsx|jiti)\//;
// These read a file again to make sense of V8's offsets into it, so they must see the text that ran.
const COVERAGE_TOOL = /^node:internal\/test_runner\/coverage|\/node_modules\/v8-to-istanbul\//;

const byPath = new Map(watch.files.map((file) => [path.join(watch.root, file.path), file]));
const names = new Set(watch.files.map((file) => path.basename(file.path)));
const packages = [...new Set(watch.files.filter((file) => file.package).map((file) => `/node_modules/${file.package}/`))];
const installedAs = (name) => watch.files.find((file) => name.endsWith(`/node_modules/${file.package}/${file.pathInPackage}`));

function kindOfReader(frames) {
  const file = frames[0].getFileName();
  if (LOADER.test(file)) return "loader";
  if (file.includes("/node_modules/") && frames[0].getFunctionName() === "loadAndTransform") return "vite";
  // What ts-jest reads to check types, it also hands to Jest to run.
  if (COVERAGE_TOOL.test(file) || frames.some((frame) => frame.getFileName().includes("/ts-jest/"))) return "helper";
  return /^node:|\/node_modules\//.test(file) || file.startsWith(PLUGINS) ? "tool" : "project";
}

// The watched file that this one is, or is a faithful copy of.
function sourceOf(name, text) {
  if (!names.has(path.basename(name)) || (watch.namesakes.includes(name) && !byPath.has(name))) return null;
  const digest = probes.digest(text);
  const candidates = byPath.has(name) ? [byPath.get(name)] : name.includes("/node_modules/") ? [installedAs(name)] : watch.files;
  return candidates.find((file) => file && file.digest === digest && path.basename(file.path) === path.basename(name));
}

function planFor(name, text, tell) {
  const source = sourceOf(name, text);
  if (source) {
    const starts = probes.lineStarts(text);
    const offset = ([line, column]) => starts[line] + column;
    return { files: [source], probes: source.probes.map((at) => ({ ...at, start: offset(at.start), end: offset(at.end) })) };
  }
  if (byPath.has(name)) return tell("unwatched", byPath.get(name).path); // A command has rewritten it.
  if (installedAs(name)) return tell("stand-in", installedAs(name).path, name);
  const hasMap = watch.files.length && text.includes("sourceMappingURL=");
  const build = hasMap && require("./builds.cjs").follow(name, text, (at) => byPath.get(at) || installedAs(at));
  if (!build) tell("script", name);
  return build;
}

function withProbes(name, text, reader) {
  const tell = reader === "helper" ? () => {} : note;
  const plan = planFor(name, text, tell);
  if (plan && !byPath.has(name)) tell("file", name);
  if (!plan || !plan.probes.length) return text;
  for (const file of plan.files) {
    if (file.unprobed.length) tell("unknown", bits(file.unprobed));
    if (!isInherited) tell("at load", bits(file.probes.filter((at) => at.at_load).flatMap((at) => at.slots)));
  }
  // Vitest would apply the hint to the whole line.
  return probes.insert(text, plan.probes, { isTypeScript: /\.[cm]?tsx?$/.test(name), hint: reader !== "vite" });
}

// Returns what to do with the file's content, or null to leave it alone.
function intercept(target, wrapper) {
  try {
    let name = target instanceof URL ? fileURLToPath(target) : target;
    if (typeof name !== "string" || !(SCRIPT.test(name) || names.has(path.basename(name)))) return null;
    if (name.includes("/node_modules/") && !packages.some((folder) => name.includes(folder))) return null;
    if (name.startsWith(PLUGINS)) return null;
    const reader = kindOfReader(callers(wrapper));
    if (reader === "tool") return null;
    name = realpath(name);
    if (reader === "project") {
      if (byPath.has(name)) note("unwatched", byPath.get(name).path); // Its text may be run with `eval`.
      return null;
    }
    return (content) => {
      try {
        const text = content.toString();
        const probed = withProbes(name, text, reader);
        return probed === text ? content : typeof content === "string" ? probed : Buffer.from(probed);
      } catch (_) {
        note("blind", "node");
        return content;
      }
    };
  } catch (_) {
    return null; // There is no such file, which the reader will now find out.
  }
}

function watchReads() {
  fs.readFileSync = function wrapper(target) {
    const change = intercept(target, wrapper);
    const content = readFileSync.apply(this, arguments);
    return change ? change(content) : content;
  };
  const { readFile } = fs.promises;
  fs.promises.readFile = function wrapper(target) {
    const change = intercept(target, wrapper);
    const reading = readFile.apply(this, arguments);
    return change ? reading.then(change) : reading;
  };
  const { dlopen } = process;
  process.dlopen = function (_module, file) {
    note("file", String(file));
    return dlopen.apply(this, arguments);
  };
}

// Notes a child process, and whether the variables that load the recorders reach it.
function started(program, words, folder, env) {
  note("command", words.join(" ").slice(0, 4000));
  if (program.includes("/")) note("file", path.resolve(String(folder || ""), program));
  const has = (variable) => String(env[variable]).includes(PLUGINS);
  const meetsShim = has("PATH") && !/\/node$/.test(program);
  if (!has("NODE_OPTIONS") && !meetsShim) note("blind", "node");
  if (!has("PYTHONPATH")) note("blind", "python");
}

function watchChildren() {
  const children = require("child_process");
  const { spawn } = children.ChildProcess.prototype;
  children.ChildProcess.prototype.spawn = function (options) {
    const { file, args, cwd, envPairs } = options || {};
    if (typeof file === "string" && args && envPairs) {
      started(file, args, cwd, Object.fromEntries(envPairs.map((pair) => pair.split(/=(.*)/s))));
    }
    return spawn.apply(this, arguments);
  };
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    const original = children[name];
    children[name] = function (program, ...rest) {
      const options = rest.find((each) => each && typeof each === "object" && !Array.isArray(each)) || {};
      const words = [program, ...(Array.isArray(rest[0]) ? rest[0] : [])];
      const file = name === "execSync" || options.shell ? "sh" : program;
      if (typeof program === "string") started(file, words, options.cwd, options.env || process.env);
      return original.apply(this, arguments);
    };
  }
}

exports.install = () => {
  if (watch.files.length) probes.install();
  watchReads();
  watchChildren();
  require("module").syncBuiltinESMExports();
};
