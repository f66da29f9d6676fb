// Keeps what one test file leaves on disk from reaching the next.
"use strict";
const fs = require("fs");
const os = require("os");
const path = require("path");
const { SCRIPT, batch, callBegan } = require("./mutants.cjs");

const NOT_WATCHED = new Set([".git", "__pycache__", "node_modules", "site-packages"]);
const folders = batch.folders.map((folder) => folder.replace(/^~$/, os.homedir())).filter(fs.existsSync);
const [project] = folders;

class NeedsFreshStart extends Error {}

function isWritable(folder) {
  try {
    fs.accessSync(folder, fs.constants.W_OK | fs.constants.R_OK);
    return true;
  } catch (_) {
    return false;
  }
}

// The toolchains that the sandbox has mounted are left out: they are read-only, or on another device.
function scan(leftOut) {
  const entries = new Map();
  function add(folder, device) {
    for (const name of fs.readdirSync(folder)) {
      const entry = path.join(folder, name);
      if (NOT_WATCHED.has(name) || leftOut.has(entry)) continue;
      const status = fs.lstatSync(entry);
      if (status.isDirectory() && (status.dev !== device || !isWritable(entry))) continue;
      entries.set(entry, status);
      if (status.isDirectory()) add(entry, device);
    }
  }
  for (const folder of folders) add(folder, fs.statSync(folder).dev);
  return entries;
}

// Putting a mutated file back keeps its time only to the millisecond.
const isSame = (then, now) =>
  now && then.mode === now.mode && (then.isDirectory() || (then.size === now.size && Math.abs(then.mtimeMs - now.mtimeMs) <= 1));

// The files as they were before any test had run.
class Surroundings {
  constructor() {
    this.caches = new Set();
  }

  // To be called when a runner has started. All that it writes to its `caches` is left alone.
  takeStock(caches) {
    for (const folder of caches) this.caches.add(folder);
    this.entries = scan(this.caches);
    for (const [entry, status] of this.entries) {
      const mayBeBuilt = status.isFile() && (entry.startsWith(`${project}/`) || SCRIPT.test(entry));
      if (mayBeBuilt && status.mtimeMs > callBegan) {
        throw new NeedsFreshStart(`the command has written ${entry}, and might write it otherwise for a mutant`);
      }
    }
  }

  restore() {
    const entries = scan(this.caches);
    for (const [entry, then] of this.entries) {
      if (!isSame(then, entries.get(entry))) throw new NeedsFreshStart(`the tests have changed ${entry}`);
    }
    const holdsCache = (folder) => [...this.caches].some((cache) => cache.startsWith(`${folder}/`));
    for (const [entry, status] of [...entries].reverse()) {
      if (!this.entries.has(entry) && !holdsCache(entry)) (status.isDirectory() ? fs.rmdirSync : fs.unlinkSync)(entry);
    }
  }
}

// Whether a server is listening in the sandbox. It would remember what earlier mutants have done.
function isAnythingListening() {
  const tables = { tcp: "0A", tcp6: "0A", unix: "00010000" };
  const rowsOf = (table) => (fs.existsSync(table) ? fs.readFileSync(table, "utf8").split("\n") : []);
  const listens = ([table, state]) => rowsOf(`/proc/net/${table}`).some((row) => row.trim().split(/\s+/)[3] === state);
  return batch.has_own_network && Object.entries(tables).some(listens);
}

module.exports = { NeedsFreshStart, Surroundings, isAnythingListening };
