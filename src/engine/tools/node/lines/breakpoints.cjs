// Loaded into every Node process and thread. Sets a breakpoint on each wanted line, and reports it when it is first hit.
// V8's coverage counters would not do: reading them resets them, which spoils the project's own coverage.
const { closeSync, openSync, readFileSync, writeSync } = require("node:fs");
const { Session } = require("node:inspector");
const { join } = require("node:path");
const { ROOT, isOwn, pathOf, placesOf } = require("../coverage/places.cjs");
const { countedPlaces } = require("./istanbul.cjs");

/**
 * @typedef {import("node:inspector").Debugger.Location} Location
 * @typedef {import("node:inspector").Debugger.ScriptParsedEventDataType} Script
 * @typedef {ReturnType<typeof placesOf>["places"]} Places
 */

// Source maps often begin a statement after its keyword, but V8 stops at the keyword.
const KEYWORD_BEFORE = /\b(?:return|throw|if|for|while|switch|await|new|const|let|var)[\s(!]*$/;
// In `const a = {`, V8 stops at the brace.
const OBJECT_AFTER = /^[^\n=]*=\s*\{/;
// Istanbul's counters are mapped to the statements beside them.
const COUNTER = /\bcov_\w+\(\)\.[bfs]\[\d+\](?:\[\d+\])?\+\+|^function cov_\w+\(\) \{$.*?^\}$/gms;

// Tests may replace this.
const { stringify } = JSON;
const report = join(process.env.SPRAG_RECORDINGS ?? "", `${process.pid}.jsonl`);
/** @type {Record<string, number[]>} */
const listed = JSON.parse(readFileSync(process.env.SPRAG_LINES ?? "", "utf8"));
/** The lines that have not run yet, by the whole path of their file. */
const wanted = new Map(Object.entries(listed).map(([file, lines]) => [ROOT + file, new Set(lines)]));
/** @type {Map<string, {file: string, line: number}[]>} */
const breakpoints = new Map();
const session = new Session();

/** A session with its own thread answers at once. @param {string} method @param {object} [parameters] @returns {any} */
function ask(method, parameters) {
  let answer;
  session.post(method, parameters, (_, result) => (answer = result));
  return answer;
}

/**
 * `appendFileSync` would not do: it calls functions of `fs` that a test may have replaced.
 * @param {string} kind @param {string} file @param {number[]} lines
 */
function emit(kind, file, lines) {
  const descriptor = openSync(report, "a");
  writeSync(descriptor, `${stringify({ kind, file: file.slice(ROOT.length), lines })}\n`);
  closeSync(descriptor);
}

/** Converts offsets into V8's rows and columns. @param {Script} script @param {string} source */
function locator({ scriptId, startLine, startColumn }, source) {
  const starts = [0, ...[...source.matchAll(/\r\n|[\n\r\u2028\u2029]/g)].map(({ index, 0: end }) => index + end.length)];
  return (/** @type {number} */ offset) => {
    const after = starts.findIndex((start) => start > offset);
    const row = (after < 0 ? starts.length : after) - 1;
    return { scriptId, lineNumber: row + startLine, columnNumber: offset - starts[row] + (row ? 0 : startColumn) };
  };
}

/** @param {Places} places @param {string} source */
function withoutCounters(places, source) {
  const counters = [...source.matchAll(COUNTER)].map(({ index, 0: text }) => [index, index + text.length]);
  let next = 0;
  return places.filter(({ offset }) => {
    while (counters[next]?.[1] <= offset) next += 1;
    return !(counters[next]?.[0] <= offset);
  });
}

/** The stretches of a script that stand for one line each. @param {Places} places @param {string} source */
function* stretches(places, source) {
  let first = 0;
  for (const [at, { file, line, offset }] of places.entries()) {
    const next = places[at + 1];
    if (next?.file === file && next.line === line) continue;
    const mapped = places[first].offset;
    const before = source.slice(Math.max(mapped - 12, (places[first - 1]?.offset ?? -1) + 1), mapped);
    const start = mapped - (KEYWORD_BEFORE.exec(before)?.[0].length ?? 0);
    yield { file, line, start, end: offset + (OBJECT_AFTER.exec(source.slice(offset, next?.offset))?.[0].length ?? 1) };
    first = at + 1;
  }
}

/** @param {Script} script */
function watch(script) {
  const path = pathOf(script.url);
  if (!isOwn(path) || !(wanted.get(path)?.size || script.sourceMapURL)) return;
  /** @type {string} */
  const source = ask("Debugger.getScriptSource", { scriptId: script.scriptId })?.scriptSource ?? "";
  const counted = wanted.has(path) ? countedPlaces(path, source) : undefined;
  const { places, exact } = counted ? { places: counted, exact: true } : placesOf(path, source);
  if (!exact) return wanted.has(path) ? emit("unmeasured", path, []) : undefined;
  const locate = locator(script, source);
  /** @type {Map<string, number[]>} */
  const executable = new Map([...new Set(places.map(({ file }) => file))].map((file) => [file, []]));
  for (const { file, line, start, end } of stretches(counted ?? withoutCounters(places, source), source)) {
    if (!wanted.get(file)?.has(line)) continue;
    /** @type {(Location & {type?: string})[]} */
    const found = ask("Debugger.getPossibleBreakpoints", { start: locate(start), end: locate(end) })?.locations ?? [];
    if (found.length === 0) continue;
    const { scriptId, lineNumber, columnNumber } = found[0];
    const id = ask("Debugger.setBreakpoint", { location: { scriptId, lineNumber, columnNumber } })?.breakpointId;
    if (!id) continue;
    breakpoints.set(id, [...(breakpoints.get(id) ?? []), { file, line }]);
    executable.get(file)?.push(line);
  }
  for (const [file, lines] of executable) if (wanted.has(file)) emit("executable", file, lines);
}

/** @param {string} id */
function noteHit(id) {
  for (const { file, line } of breakpoints.get(id) ?? []) if (wanted.get(file)?.delete(line)) emit("ran", file, [line]);
  ask("Debugger.removeBreakpoint", { breakpointId: id });
}

session.connect();
session.on("Debugger.scriptParsed", ({ params }) => watch(params));
session.on("Debugger.paused", ({ params }) => {
  params.hitBreakpoints?.forEach(noteHit);
  ask("Debugger.resume");
});
ask("Debugger.enable", { maxScriptsCacheSize: 0 });
emit("attached", ROOT, []);
