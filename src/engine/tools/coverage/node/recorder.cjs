// Credits what V8 has counted since it was last asked, and the files opened meanwhile, to whoever was running.
const childProcess = require("node:child_process");
const fs = require("node:fs");
const { Session } = require("node:inspector");
const { syncBuiltinESMExports } = require("node:module");
const { join, relative, resolve, sep } = require("node:path");
const workers = require("node:worker_threads");
const { pathOf, placesOf } = require("./places.cjs");

/**
 * @typedef {{file: string, titles: string[], partial?: boolean}} Test
 * @typedef {ReturnType<typeof placesOf>} Script
 * @typedef {import("node:inspector").Profiler.ScriptCoverage} Counts
 */

// Tests may replace any of these.
const { writeSync } = fs;
const { stringify } = JSON;
const ROOT = fs.realpathSync(process.env.SPRAG_ROOT ?? "") + sep;
const report = fs.openSync(join(process.env.SPRAG_RECORDINGS ?? "", `${process.pid}-${workers.threadId}.jsonl`), "a");
const session = new Session();

/** By their ids; null for those of others. @type {Map<string, Script | null>} */
const scripts = new Map();
/** Jest loads a module anew for each test file. @type {Map<string, Script>} */
const described = new Map();
/** @type {Map<unknown, Test>} */
const running = new Map();
/** @type {Set<string>} */
const opened = new Set();
let phase = "import";
let [isCounting, hasStartedProgram, isBetweenTests] = [false, false, false];

/** A session with its own thread answers at once. @param {string} method @param {object} [parameters] @returns {any} */
function ask(method, parameters) {
  let answer;
  session.post(method, parameters, (_, result) => (answer = result));
  return answer;
}

/** @param {object} record */
function emit(record) {
  writeSync(report, `${stringify(record)}\n`);
}

/** @param {string} path */
function isOwn(path) {
  return path.startsWith(ROOT) && !path.includes(`${sep}node_modules${sep}`, ROOT.length - 1);
}

/** @param {Counts} counts */
function describe({ scriptId, url }) {
  const file = pathOf(url);
  const source = isOwn(file) && ask("Debugger.getScriptSource", { scriptId })?.scriptSource;
  if (!source) return null;
  const key = `${source.length} ${file}`;
  const known = described.get(key);
  if (known) return known;
  const script = placesOf(file, source);
  for (const [name, { lines }] of Object.entries(byFile(script.places))) emit({ kind: "executable", file: name, lines });
  described.set(key, script);
  return script;
}

/** @param {Script["places"]} places */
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

/** @param {Script["places"]} places @param {number} offset */
function firstFrom(places, offset) {
  let [low, high] = [0, places.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (places[middle].offset < offset) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Outer ranges come first, and inner ones overrule them. @param {Script} script @param {Counts} counts */
function placesRun({ places, exact }, { functions }) {
  if (!exact) return places;
  const hasRun = new Uint8Array(places.length);
  for (const { startOffset, endOffset, count } of functions.flatMap((counted) => counted.ranges)) {
    hasRun.fill(count > 0 ? 1 : 0, firstFrom(places, startOffset), firstFrom(places, endOffset));
  }
  return places.filter((_, at) => hasRun[at]);
}

function flush() {
  const touched = { files: {}, opened: [...opened], partial: hasStartedProgram };
  let hasLoaded = false;
  /** @type {Counts[]} */
  const counted = ask("Profiler.takePreciseCoverage")?.result ?? [];
  const places = counted.flatMap((counts) => {
    if (!scripts.has(counts.scriptId)) {
      scripts.set(counts.scriptId, describe(counts));
      hasLoaded ||= Boolean(scripts.get(counts.scriptId));
    }
    const script = scripts.get(counts.scriptId);
    return script ? placesRun(script, counts) : [];
  });
  touched.files = byFile(places);
  opened.clear();
  hasStartedProgram = false;
  for (const { file, titles, partial } of running.values()) {
    const own = partial ? { ...touched, partial } : touched;
    emit({ kind: "test", file: relative(ROOT, file), titles, touched: own });
  }
  // What a module ran as a test loaded it cannot be told from the rest, and will not run for the next test.
  if (running.size === 0 || hasLoaded) emit({ kind: running.size === 0 ? phase : "shared", touched });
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
session.connect();
ask("Debugger.enable");
ask("Debugger.setSkipAllPauses", { skip: true });
ask("Profiler.enable");

module.exports = {
  /** Modules load from now on. */
  start() {
    if (!isCounting) ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
    [isCounting, phase] = [true, "import"];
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

  /** While it counts, V8 frees no script, and each reading takes longer. */
  stop() {
    flush();
    running.clear();
    ask("Profiler.stopPreciseCoverage");
    isCounting = false;
  },

  flush,
};
