// Finds the statements of a script that Vitest has instrumented with Istanbul. Its source map is missing or off by whole
// lines, so this reads the table of statements that Istanbul writes into it.
const { readFileSync } = require("node:fs");
const { dirname } = require("node:path");
const { runInNewContext } = require("node:vm");
const { isWrappedByVitest, segmentsOf } = require("../coverage/places.cjs");

const TABLE = /\bvar coverageData ?= ?(\{.*?\});\s*var coverage ?=/s;
const STATEMENT_COUNTER = /\bcov_\w+\(\)\.s\[(\d+)\]\+\+/g;

/**
 * Whether Istanbul was given the file as it is written: there, too, each statement starts and ends at a token.
 * @param {string} file @param {Record<"start" | "end", {line: number, column: number}>[]} statements
 */
function fitsFile(file, statements) {
  const lines = readFileSync(file, "utf8").split(/\r?\n/);
  return statements.every(({ start, end }) => {
    const first = lines[start.line - 1]?.slice(0, start.column + 1) ?? "";
    const last = lines[end.line - 1]?.charAt(end.column - 1) ?? "";
    return first.length > start.column && !/(?:\s|\w\w)$/.test(first) && /\S/.test(last);
  });
}

/**
 * The counter of each statement, with the line on which the statement starts. `undefined` if that is not known.
 * @param {string} file @param {string} source
 */
function countedPlaces(file, source) {
  const table = isWrappedByVitest(source) && TABLE.exec(source)?.[1];
  if (!table) return undefined;
  const { statementMap, inputSourceMap } = runInNewContext(`(${table})`);
  if (!inputSourceMap && !fitsFile(file, Object.values(statementMap))) return undefined;
  /** @type {Map<number, {at: number, line: number}[]>} The origins of each line that Istanbul was given. */
  const origins = new Map();
  for (const { row, at, line } of inputSourceMap ? segmentsOf(file, inputSourceMap, dirname(file)) : []) {
    if (!origins.get(row + 1)?.push({ at, line })) origins.set(row + 1, [{ at, line }]);
  }
  return [...source.matchAll(STATEMENT_COUNTER)].flatMap(({ index, 1: number }) => {
    const { start } = statementMap[number];
    const origin = inputSourceMap ? origins.get(start.line)?.filter(({ at }) => at <= start.column).pop() : start;
    return origin ? [{ offset: index, file, line: origin.line }] : [];
  });
}

module.exports = { countedPlaces };
