// Credits what has been counted since the last reading, and the files opened meanwhile, to whoever was running.
const childProcess = require("node:child_process");
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { join, relative, resolve } = require("node:path");
const workers = require("node:worker_threads");
const { ROOT, isOwn, pathOf } = require("./places.cjs");

/**
 * @typedef {{file: string, titles: string[], partial?: boolean}} Test
 * @typedef {{file: string, line: number, arm?: number}} Place
 * @typedef {() => {loaded: Place[][], ran: Place[]}} Counters
 *   Tells what has run since it was last called, and all that can run in each module that is new.
 */

// Tests may replace any of these.
const { writeSync } = fs;
const { stringify } = JSON;
const report = fs.openSync(join(process.env.SPRAG_RECORDINGS ?? "", `${process.pid}-${workers.threadId}.jsonl`), "a");

/** @type {Counters} */
let read = () => ({ loaded: [], ran: [] });
/** @type {Map<unknown, Test>} */
const running = new Map();
/** @type {Set<string>} */
const opened = new Set();
let phase = "import";
let [hasStartedProgram, isBetweenTests] = [false, false];

/** @param {object} record */
function emit(record) {
  writeSync(report, `${stringify(record)}\n`);
}

/** @param {Place[]} places */
function byFile(places) {
  /** @type {Record<string, {lines: number[], branches: number[][]}>} */
  const files = {};
  for (const { file, line, arm } of places) {
    const ran = (files[file] ??= { lines: [], branches: [] });
    if (ran.lines[ran.lines.length - 1] !== line) ran.lines.push(line);
    if (arm !== undefined) ran.branches.push([line, arm]);
  }
  const own = Object.entries(files).filter(([file]) => isOwn(file));
  return Object.fromEntries(own.map(([file, ran]) => [file.slice(ROOT.length), ran]));
}

function flush() {
  const { loaded, ran } = read();
  for (const [file, { lines }] of Object.entries(byFile(loaded.flat()))) emit({ kind: "executable", file, lines });
  const touched = { files: byFile(ran), opened: [...opened], partial: hasStartedProgram };
  opened.clear();
  hasStartedProgram = false;
  for (const { file, titles, partial } of running.values()) {
    const own = partial ? { ...touched, partial } : touched;
    emit({ kind: "test", file: relative(ROOT, file), titles, touched: own });
  }
  // What a module ran as a test loaded it cannot be told from the rest, and will not run for the next test.
  if (running.size === 0 || loaded.length > 0) emit({ kind: running.size === 0 ? phase : "shared", touched });
}

/** @param {any} owner @param {string[]} names @param {(first: unknown) => void} notice */
function watch(owner, names, notice) {
  for (const name of names) {
    owner[name] = new Proxy(owner[name], {
      apply: (target, self, parameters) => (notice(parameters[0]), Reflect.apply(target, self, parameters)),
      construct: (target, parameters, kind) => (notice(parameters[0]), Reflect.construct(target, parameters, kind)),
    });
  }
}

/** @param {unknown} file */
function noteOpening(file) {
  try {
    const name = String(file);
    const path = resolve(name.startsWith("file://") ? pathOf(name) : name);
    if (isOwn(path) && !/\.[cm]?[jt]sx?$/.test(path)) opened.add(path.slice(ROOT.length));
  } catch {
    // The call itself will say what is wrong with its argument.
  }
}

const noteProgram = () => (hasStartedProgram = true);
watch(fs, ["open", "openSync", "readFile", "readFileSync", "createReadStream", "copyFile", "copyFileSync"], noteOpening);
watch(fs.promises, ["open", "readFile", "copyFile"], noteOpening);
watch(childProcess, ["spawnSync", "execSync", "execFileSync"], noteProgram);
watch(/** @type {any} */ (childProcess).ChildProcess.prototype, ["spawn"], noteProgram);
watch(workers, ["Worker"], noteProgram);
syncBuiltinESMExports();

module.exports = {
  /** Modules load from now on. @param {Counters} counters */
  start(counters) {
    [read, phase] = [counters, "import"];
  },

  /** The tests have loaded. */
  loaded() {
    flush();
    [phase, isBetweenTests] = ["shared", false];
  },

  /** Hooks that several tests share may run before the next test begins. */
  share() {
    isBetweenTests = true;
  },

  /** @param {unknown} key @param {Test} test */
  begin(key, test) {
    if (isBetweenTests || running.size > 0) flush();
    isBetweenTests = false;
    running.set(key, test);
  },

  /** @param {unknown} key @param {boolean} hasRun */
  end(key, hasRun = true) {
    if (hasRun && running.has(key)) flush();
    running.delete(key);
  },

  stop() {
    flush();
    running.clear();
  },

  flush,
};
