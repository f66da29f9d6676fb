// ts-jest checks types as it compiles, so a mutant can break a file that only imports it. A fresh start would find
// that out. A warm ts-jest would not: it remembers the text of each file, and its cache looks only two imports deep.
// So we tell it of each edit, and compile every file again if the mutated one declares other types than before.
"use strict";
const { createHash } = require("crypto");
const Module = require("module");
const { mutatedFiles } = require("./mutants.cjs");
const { textOf } = require("./serving.cjs");

let texts = new Map();
const checkers = new WeakMap();

// One of ts-jest's compilers. Each Jest project has its own.
class Checker {
  constructor(compiler, settings) {
    this.compiler = compiler;
    this.settings = settings.parsedTsConfig.options;
    this.files = [...mutatedFiles].filter((file) => /\.[cm]?tsx?$/.test(file) || this.settings.allowJs);
    this.known = new Map();
    this.declarations = new Map();
  }

  // Compiling a file is the only way to give the compiler its text. At first sight, it only takes note of the name.
  catchUp(compile) {
    for (const file of this.files.filter((file) => this.known.get(file) !== texts.get(file))) {
      for (let times = this.known.has(file) ? 1 : 2; times; times--) {
        try {
          compile(texts.get(file), file);
        } catch (_) {
          // It has the text now. The error comes again if a test loads the file.
        }
      }
      this.known.set(file, texts.get(file));
    }
  }

  // All that the types of other files can depend on.
  declared(compile) {
    return this.files.map((file) => {
      const key = `${file}\n${texts.get(file)}`;
      if (!this.declarations.has(key)) {
        this.catchUp(compile);
        this.declarations.set(key, this.declarationOf(file) || texts.get(file));
      }
      return this.declarations.get(key);
    });
  }

  // Null if the declaration would leave out types that other files can see.
  declarationOf(file) {
    try {
      const { outputFiles } = this.compiler._compilerInstance._languageService.getEmitOutput(file, true, true);
      const { text } = outputFiles.find(({ name }) => /\.d\.[cm]?ts$/.test(name));
      return this.settings.stripInternal || /^\s*private /m.test(text) ? null : text;
    } catch (_) {
      return null;
    }
  }
}

function followEdits({ prototype }) {
  const { getCacheKey, process: compile } = prototype;

  // Null if ts-jest compiles each file by itself.
  function checkerOf(transformer, options) {
    const settings = transformer._configsFor(options);
    if (settings.isolatedModules) return null;
    if (!checkers.has(settings)) checkers.set(settings, new Checker(transformer._compiler, settings));
    return checkers.get(settings);
  }

  prototype.getCacheKey = function (text, file, options) {
    const checker = checkerOf(this, options);
    if (!checker) return getCacheKey.apply(this, arguments);
    const declared = checker.declared((...edit) => compile.call(this, ...edit, options));
    const parts = [text, file, options.configString, options.supportsStaticESM, declared];
    return createHash("sha256").update(JSON.stringify(parts)).digest("hex");
  };

  for (const name of ["process", "processAsync"].filter((name) => prototype[name])) {
    const original = prototype[name];
    prototype[name] = function (_text, _file, options) {
      const checker = checkerOf(this, options);
      if (checker) checker.catchUp((...edit) => compile.call(this, ...edit, options));
      return original.apply(this, arguments);
    };
  }
}

exports.noticeEdits = () => (texts = new Map([...mutatedFiles].map((file) => [file, textOf(file)])));

exports.install = () => {
  const followed = new WeakSet();
  function follow(loaded) {
    const Transformer = loaded && loaded.TsJestTransformer;
    if (Transformer && !followed.has(Transformer)) followEdits(Transformer);
    if (Transformer) followed.add(Transformer);
  }
  // The project's settings may have loaded it already, for a preset.
  for (const [file, module] of Object.entries(require.cache)) if (file.endsWith("/ts-jest-transformer.js")) follow(module.exports);
  const load = Module._load;
  Module._load = function (request) {
    const loaded = load.apply(this, arguments);
    if (request.endsWith("/ts-jest-transformer")) follow(loaded);
    return loaded;
  };
  exports.noticeEdits();
};
