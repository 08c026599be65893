// Finds the lines of the repository's files that the offsets of a running script stand for.
const { existsSync, readFileSync, realpathSync } = require("node:fs");
const { dirname, resolve, sep } = require("node:path");
const { fileURLToPath } = require("node:url");

/**
 * @typedef {{offset: number, file: string, line: number, arm?: number}} Place
 *   `arm` is the column of code that its line may run without.
 * @typedef {{sources: (string | null)[], sourceRoot?: string, mappings: string}} SourceMap
 */

const ROOT = realpathSync(process.env.SPRAG_ROOT ?? "") + sep;
// Vitest puts a function's head before the first line, which the source map does not count.
const WRAPPER = /^'use strict';async \([^)]*\)=>\{\{/;
const AFTER_DECISION = /(?:\?|\s:|&&|\|\||\belse)\s*$/;
const JUMP = /^(?:return|throw|break|continue)\b/;
const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/** @param {string} url */
function pathOf(url) {
  return url.startsWith("file://") ? fileURLToPath(url) : url.replace(/\?.*/, "");
}

/** @param {string} path */
function isOwn(path) {
  return path.startsWith(ROOT) && !path.includes(`${sep}node_modules${sep}`, ROOT.length - 1);
}

/** @param {string} source */
function isWrappedByVitest(source) {
  return WRAPPER.test(source);
}

/** @param {string} segment */
function decode(segment) {
  const numbers = [];
  let [value, shift] = [0, 0];
  for (const letter of segment) {
    const digit = DIGITS.indexOf(letter);
    value += (digit & 31) << shift;
    shift += 5;
    if (digit & 32) continue;
    numbers.push(value & 1 ? -(value >>> 1) : value >>> 1);
    value = shift = 0;
  }
  return numbers;
}

/** @param {string} file @param {string} source @returns {{map: SourceMap, folder: string} | undefined} */
function sourceMapOf(file, source) {
  const url = [...source.matchAll(/^\/\/# sourceMappingURL=(\S+)/gm)].pop()?.[1];
  if (!url) return undefined;
  try {
    const isInline = url.startsWith("data:");
    const path = isInline ? file : resolve(dirname(file), url);
    const json = isInline ? Buffer.from(url.slice(url.indexOf(",") + 1), "base64") : readFileSync(path);
    const map = JSON.parse(json.toString());
    return map.mappings && map.sources ? { map, folder: dirname(path) } : undefined;
  } catch {
    return undefined;
  }
}

/** @param {string} source @returns {[number, string][]} each line's offset and text */
function linesOf(source) {
  let offset = WRAPPER.exec(source)?.[0].length ?? 0;
  return source.slice(offset).split("\n").map((text) => {
    offset += text.length + 1;
    return [offset - text.length - 1, text];
  });
}

/** @param {string} text @param {number} column */
function isArm(text, column) {
  const before = text.slice(Math.max(0, column - 8), column);
  return AFTER_DECISION.test(before) || (/\)\s*$/.test(before) && JUMP.test(text.slice(column, column + 9)));
}

/**
 * Each point of the generated code that has an origin, by its row from 0 and its column.
 * @param {string} script @param {SourceMap} map @param {string} folder
 */
function* segmentsOf(script, map, folder) {
  const files = map.sources.map((name) => {
    const named = resolve(folder, pathOf(map.sourceRoot ?? ""), pathOf(name ?? ""));
    return map.sources.length === 1 && !(name && existsSync(named)) ? script : named;
  });
  let [file, line, column] = [0, 1, 0];
  for (const [row, segments] of map.mappings.split(";").entries()) {
    let at = 0;
    for (const [step, ...origin] of segments.split(",").map(decode)) {
      at += step ?? 0;
      if (origin.length < 3) continue;
      [file, line, column] = [file + origin[0], line + origin[1], column + origin[2]];
      yield { row, at, file: files[file] ?? "", line, column };
    }
  }
}

/** The lines that each line of the generated code comes from. @param {string} script @param {SourceMap} map */
function originsOf(script, map) {
  /** @type {Map<number, {file: string, line: number}[]>} */
  const origins = new Map();
  const segments = [...segmentsOf(script, map, dirname(script))];
  for (const [place, { row, file, line }] of segments.entries()) {
    const known = origins.get(row + 1) ?? [];
    // A row's last segment marks where its origin ends: for `exports.f = f`, in the body of `f`.
    const isEnd = known.length > 0 && segments[place + 1]?.row !== row;
    if (!isEnd && !known.some((origin) => origin.line === line)) origins.set(row + 1, [...known, { file, line }]);
  }
  return origins;
}

/** @param {string} script @param {string} source @param {SourceMap} map @param {string} folder */
function mappedPlaces(script, source, map, folder) {
  const lines = linesOf(source);
  /** @type {Place[]} */
  const places = [];
  for (const { row, at, file, line, column } of segmentsOf(script, map, folder)) {
    const [start, text] = lines[row] ?? [source.length, ""];
    if (!/[\w$"'`[]/.test(text.charAt(at))) continue;
    places.push({ offset: start + at, file, line, arm: isArm(text, at) ? column : undefined });
  }
  return places.sort((a, b) => a.offset - b.offset);
}

/** @param {string} file @param {string} source @returns {Place[]} */
function plainPlaces(file, source) {
  return linesOf(source).flatMap(([start, text], row) => {
    const words = /^\s*(?:\/\/|\/\*.*\*\/\s*$|\/\*(?!.*\*\/)|\*(?:\s|\/|$))/.test(text) ? [] : text.matchAll(/[\w$]+|["'`[]/g);
    return [...words].map(({ index = 0 }) => {
      return { offset: start + index, file, line: row + 1, arm: isArm(text, index) ? index : undefined };
    });
  });
}

/**
 * Whether the script is TypeScript as Node runs it: with blanks in place of its types, and a few marks moved.
 * @param {string} file @param {string} source @param {string} written
 */
function hasTypesStripped(file, source, written) {
  const isInPlace = (/** @type {RegExpExecArray} */ word) => written.startsWith(word[0], word.index);
  const words = source.slice(0, written.length).matchAll(/[\w$]+/g);
  return /\.[cm]?ts$/.test(file) && source.length >= written.length && [...words].every(isInPlace);
}

/**
 * In the order of their offsets. Where they are not `exact`, any of the script may stand for any of them.
 * @param {string} file
 * @param {string} source as it runs
 * @returns {{places: Place[], exact: boolean}}
 */
function placesOf(file, source) {
  const mapped = sourceMapOf(file, source);
  if (mapped) return { places: mappedPlaces(file, source, mapped.map, mapped.folder), exact: true };
  const written = existsSync(file) ? readFileSync(file, "utf8").replace(/^\uFEFF/, "") : "";
  const exact = source.includes(written.replace(/^#!.*/, "")) || hasTypesStripped(file, source, written);
  return { places: written ? plainPlaces(file, exact ? source : written) : [], exact };
}

module.exports = { ROOT, isOwn, isWrappedByVitest, originsOf, pathOf, placesOf, segmentsOf };
