// The counters that Jest puts into the code for `--coverage`. Reading them costs only what the repository has loaded.
const { isOwn, originsOf } = require("./places.cjs");

/**
 * @typedef {import("./recorder.cjs").Place} Place
 * @typedef {{line?: number, column?: number}} Point
 * @typedef {{start: Point, end: Point}} Span
 * @typedef {object} FileCoverage
 * @property {Record<string, Span>} statementMap
 * @property {Record<string, {loc: Span}>} fnMap
 * @property {Record<string, {loc: Span, locations: Span[]}>} branchMap
 * @property {Record<string, number>} s
 * @property {Record<string, number[]>} b
 * @property {import("./places.cjs").SourceMap} [inputSourceMap]
 */

/** @param {Span} span */
function linesOf({ start: { line: first = 1 }, end: { line: last = first } }) {
  return Array.from({ length: last - first + 1 }, (_, step) => first + step);
}

/** The lines of each statement, less those of the statements and functions within it. @param {FileCoverage} file */
function ownLines({ statementMap, fnMap }) {
  const statements = Object.values(statementMap).map((span) => linesOf(span));
  const bodies = Object.values(fnMap).map(({ loc }) => linesOf(loc).slice(1));
  /** @type {Map<number, number[]>} */
  const owners = new Map();
  for (const lines of [...bodies, ...statements].sort((a, b) => b.length - a.length)) {
    for (const line of lines) owners.set(line, lines);
  }
  return statements.map((lines) => lines.filter((line, step) => step === 0 || owners.get(line) === lines));
}

/** The places of each counter, in the order of `countsOf`. @param {string} file @param {FileCoverage} coverage */
function placesOf(file, coverage) {
  const origins = coverage.inputSourceMap && originsOf(file, coverage.inputSourceMap);
  const locate = (/** @type {number} */ line) => (origins ? (origins.get(line) ?? []) : [{ file, line }]);
  const statements = ownLines(coverage).map((lines) => lines.flatMap(locate));
  // An `else` that is not written has no line of its own.
  const arms = Object.values(coverage.branchMap).flatMap(({ loc, locations }) => {
    return locations.map(({ start }) => locate(start.line ?? loc.start.line ?? 1).slice(0, 1));
  });
  return [...statements, ...arms.map((places, arm) => places.map((place) => ({ ...place, arm })))];
}

/** @param {FileCoverage} coverage */
function countsOf({ s, b }) {
  return Object.values(s).concat(Object.values(b).flat());
}

/**
 * @param {{__coverage__?: Record<string, FileCoverage>}} scope the globals of one test file
 * @returns {import("./recorder.cjs").Counters}
 */
module.exports = function countersIn(scope) {
  /** @type {Map<string, {places: Place[][], counts: number[]}>} */
  const seen = new Map();
  return function read() {
    /** @type {Place[][]} */
    const loaded = [];
    const files = Object.entries(scope.__coverage__ ?? {}).filter(([file]) => isOwn(file));
    const ran = files.flatMap(([file, coverage]) => {
      const [known, counts] = [seen.get(file), countsOf(coverage)];
      const places = known?.places ?? placesOf(file, coverage);
      if (!known) loaded.push(places.flat());
      seen.set(file, { places, counts });
      return places.filter((_, at) => counts[at] > (known?.counts[at] ?? 0)).flat();
    });
    return { loaded, ran };
  };
};
