// Finds the lines of the repository's files that the offsets of a running script stand for.
const { existsSync, readFileSync } = require("node:fs");
const { dirname, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");

/**
 * @typedef {{offset: number, file: string, line: number, arm?: number}} Place
 *   `arm` is the column of code that its line may run without.
 * @typedef {{sources: (string | null)[], sourceRoot?: string, mappings: string}} SourceMap
 */

// Vitest and older Jests put a function's head before the first line, which the source map does not count.
const WRAPPER = /^(?:'use strict';async \([^)]*\)=>\{\{|\(\{"Object\.<anonymous>":function\([^)]*\)\{)/;
const AFTER_DECISION = /(?:\?|\s:|&&|\|\||\belse)\s*$/;
const JUMP = /^(?:return|throw|break|continue)\b/;
const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/** @param {string} url */
function pathOf(url) {
  return url.startsWith("file://") ? fileURLToPath(url) : url.replace(/\?.*/, "");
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

/** @param {string} script @param {string} source @param {SourceMap} map @param {string} folder */
function mappedPlaces(script, source, map, folder) {
  const files = map.sources.map((name) => {
    const named = resolve(folder, pathOf(map.sourceRoot ?? ""), pathOf(name ?? ""));
    return map.sources.length === 1 && !(name && existsSync(named)) ? script : named;
  });
  const lines = linesOf(source);
  /** @type {Place[]} */
  const places = [];
  let [file, line, column] = [0, 1, 0];
  map.mappings.split(";").forEach((segments, row) => {
    const [start, text] = lines[row] ?? [source.length, ""];
    let at = 0;
    for (const [step, ...origin] of segments.split(",").map(decode)) {
      at += step ?? 0;
      if (origin.length < 3) continue;
      [file, line, column] = [file + origin[0], line + origin[1], column + origin[2]];
      if (!/[\w$"'`[]/.test(text.charAt(at))) continue;
      places.push({ offset: start + at, file: files[file] ?? "", line, arm: isArm(text, at) ? column : undefined });
    }
  });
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
 * In the order of their offsets. Where they are not `exact`, any of the script may stand for any of them.
 * @param {string} file
 * @param {string} source as it runs
 * @returns {{places: Place[], exact: boolean}}
 */
function placesOf(file, source) {
  const mapped = sourceMapOf(file, source);
  if (mapped) return { places: mappedPlaces(file, source, mapped.map, mapped.folder), exact: true };
  const written = existsSync(file) ? readFileSync(file, "utf8").replace(/^\uFEFF/, "") : "";
  const exact = source.includes(written.replace(/^#!.*/, ""));
  return { places: written ? plainPlaces(file, exact ? source : written) : [], exact };
}

module.exports = { pathOf, placesOf };
