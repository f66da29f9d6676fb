// What Jest's test files have in common although each has a context of its own: Node's modules and its event loop.
// A test that a mutant makes fail often misses its own tidying up.
"use strict";

const MODULES = "assert buffer child_process crypto dns events fs http http2 https net os path readline stream timers tls url util zlib";
const SETTLING_MILLISECONDS = 50;
const { setTimeout } = globalThis;

// Node 16 has no list of its timers.
const activeCount = () => (process.getActiveResourcesInfo || process._getActiveHandles).call(process).length;

function putBack(object, properties) {
  for (const key of Reflect.ownKeys(object)) if (!(key in properties)) Reflect.deleteProperty(object, key);
  for (const key of Reflect.ownKeys(properties)) Reflect.defineProperty(object, key, properties[key]);
}

exports.SharedProcess = class {
  constructor() {
    const modules = [...MODULES.split(" ").map(require), require("fs").promises];
    this.modules = modules.map((module) => [module, Object.getOwnPropertyDescriptors(module)]);
    this.streams = [process.stdout, process.stderr].map((stream) => [stream, stream.write, stream.isTTY, stream.columns]);
    this.folder = process.cwd();
    this.active = activeCount();
  }

  // Puts back what can be put back. Returns whether the tests have left something running.
  async restore() {
    for (const [object, properties] of this.modules) putBack(object, properties);
    for (const [stream, write, isTTY, columns] of this.streams) Object.assign(stream, { write, isTTY, columns });
    process.chdir(this.folder);
    if (activeCount() > this.active) await new Promise((resolve) => setTimeout(resolve, SETTLING_MILLISECONDS));
    return activeCount() > this.active;
  }
};
