// V8's own block counters. They need no change to the code, but each reading visits all that the process has loaded.
const { Session } = require("node:inspector");
const { isOwn, pathOf, placesOf } = require("./places.cjs");

/**
 * @typedef {ReturnType<typeof placesOf>} Script
 * @typedef {import("node:inspector").Profiler.ScriptCoverage} Counts
 */

const session = new Session();
/** By their ids; null for those of others. @type {Map<string, Script | null>} */
const scripts = new Map();

/** A session with its own thread answers at once. @param {string} method @param {object} [parameters] @returns {any} */
function ask(method, parameters) {
  let answer;
  session.post(method, parameters, (_, result) => (answer = result));
  return answer;
}

/** @param {Counts} counts */
function describe({ scriptId, url }) {
  const file = pathOf(url);
  const source = isOwn(file) && ask("Debugger.getScriptSource", { scriptId })?.scriptSource;
  return source ? placesOf(file, source) : null;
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

session.connect();
ask("Debugger.enable");
ask("Debugger.setSkipAllPauses", { skip: true });
ask("Profiler.enable");
ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });

/** @type {import("./recorder.cjs").Counters} */
module.exports = function read() {
  /** @type {Script["places"][]} */
  const loaded = [];
  /** @type {Counts[]} */
  const counted = ask("Profiler.takePreciseCoverage")?.result ?? [];
  const ran = counted.flatMap((counts) => {
    const isNew = !scripts.has(counts.scriptId);
    const script = isNew ? describe(counts) : scripts.get(counts.scriptId);
    scripts.set(counts.scriptId, script ?? null);
    if (script && isNew) loaded.push(script.places);
    return script ? placesRun(script, counts) : [];
  });
  return { loaded, ran };
};
