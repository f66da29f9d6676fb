// The batch that the engine has sent, and the files that its mutants edit.
"use strict";
const fs = require("fs");
const path = require("path");
const { gzipSync } = require("zlib");

const FILE = path.join(__dirname, "../../batch.json");
const batch = JSON.parse(fs.readFileSync(FILE, "utf8"));
const SCRIPT = /\.[cm]?[jt]sx?$/;
const mutants = batch.mutants.map((mutant, position) => ({ ...mutant, position })).filter((mutant) => SCRIPT.test(mutant.path));

// Node has had a function for this only since version 20, but gzip has always ended with one.
function crc32(text) {
  const packed = gzipSync(text);
  return packed.readUInt32LE(packed.length - 8);
}

// The file's text with the mutant, or null if it is not the file that the engine has mutated.
function mutatedText({ path: file, checksum, start, end, replacement }) {
  const saved = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "";
  const text = saved.replace(/^\ufeff/, "").replace(/\r\n/g, "\n");
  if (crc32(text) !== checksum) return null;
  const characters = Array.from(text);
  return characters.slice(0, start).join("") + replacement + characters.slice(end).join("");
}

// Calls `action` while the file has that text.
async function whileReading(file, text, action) {
  const [original, { atime, mtime }] = [fs.readFileSync(file), fs.statSync(file)];
  fs.writeFileSync(file, text);
  try {
    return await action();
  } finally {
    fs.writeFileSync(file, original);
    fs.utimesSync(file, atime, mtime);
  }
}

// The names of the mutant's tests, for each test file.
function testsOf(mutant) {
  const names = new Map();
  for (const position of mutant.tests) {
    const [file, ...rest] = batch.tests[position].split("::");
    if (!names.has(file)) names.set(file, []);
    names.get(file).push(rest.join("::"));
  }
  return names;
}

module.exports = {
  SCRIPT,
  batch,
  mutants,
  mutatedFiles: new Set(mutants.map((mutant) => mutant.path)),
  callBegan: fs.statSync(FILE).mtimeMs,
  mutatedText,
  testsOf,
  whileReading,
};
