"use strict";

/**
 * A test's name, state, runs, failures, catches, flakes, seconds, last failure and timeline.
 * @typedef {[string, string, number, number, number, number, number | null, string, string]} Row
 *
 * @typedef {object} Data
 * @property {string} headline
 * @property {number} runs
 * @property {string[]} periods The day on which each period of the timelines began.
 * @property {[string, number, number][]} days Each day with its pass rate in percent, and its seconds for one run.
 * @property {Row[]} tests
 * @property {string[]} gaps
 * @property {string} sections The rest of the dashboard, as text.
 */

const PAGE_SIZE = 200;
/** @type {[string, number | null][]} Each column's title, and its place in a row if it can be sorted. */
const COLUMNS = [
  ["Test", 0], ["Runs over time", null], ["Runs", 2], ["Failures", 3], ["Catches", 4], ["Flakes", 5], ["Seconds", 6],
  ["Last failure", 7],
];
/** @type {Record<string, string>} */
const RESULTS = { p: "passed", m: "mixed results", f: "failed", n: "not run" };
/** @type {Record<string, number>} */
const URGENCY = { broken: 2, flaky: 1 };

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
/** @type {Data} */
const data = JSON.parse(byId("data").textContent ?? "");

/** @type {{place: number, direction: number} | null} With none, the tests that need attention come first. */
let order = null;
/** @type {Row[]} */
let matches = [];

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {string} text
 * @param {Record<string, string | number>} attributes
 */
function add(parent, tag, text = "", attributes = {}) {
  const isSvg = tag === "svg" || parent instanceof SVGElement;
  const element = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  element.textContent = text;
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return parent.appendChild(element);
}

/**
 * @param {string} title
 * @param {1 | 2} place
 * @param {string} unit
 */
function drawChart(title, place, unit) {
  const values = data.days.map((day) => day[place]);
  const low = Math.min(...values);
  const high = Math.max(...values);
  /** @param {number} value */
  const format = (value) => `${Math.floor(value * 10) / 10}${unit}`;
  const figure = add(byId("charts"), "figure");
  const caption = add(figure, "figcaption");
  add(caption, "strong", `${title}: ${format(values[values.length - 1])}`);
  add(caption, "span", `${format(low)} to ${format(high)}`, { class: "quiet" });

  const times = data.days.map((day) => Date.parse(day[0]));
  const span = times[times.length - 1] - times[0];
  /** @param {number} value */
  const height = (value) => (high === low ? 50 : (100 * (high - value)) / (high - low));
  const points = span === 0 ? ["0,50", "100,50"] : values.map((value, at) => `${(100 * (times[at] - times[0])) / span},${height(value)}`);
  const svg = add(figure, "svg", "", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": title });
  add(svg, "polyline", "", { points: points.join(" ") });
  const axis = add(figure, "div", "", { class: "axis" });
  add(axis, "span", data.days[0][0]);
  add(axis, "span", data.days[data.days.length - 1][0]);
}

/**
 * @param {Element} cell
 * @param {string} timeline Such as `80p1f9p`.
 */
function drawTimeline(cell, timeline) {
  const svg = add(cell, "svg", "", { viewBox: `0 0 ${data.periods.length} 1`, preserveAspectRatio: "none" });
  let start = 0;
  for (const [, count, letter] of timeline.matchAll(/(\d+)(\D)/g)) {
    const stretch = add(svg, "rect", "", { x: start, width: count, height: 1, class: letter });
    add(stretch, "title", `From ${data.periods[start]}: ${RESULTS[letter]}`);
    start += Number(count);
  }
}

function showMore() {
  const body = byId("rows");
  for (const test of matches.slice(body.children.length, body.children.length + PAGE_SIZE)) {
    const row = add(body, "tr");
    const name = add(row, "td", test[0]);
    if (test[1]) add(name, "mark", test[1], { class: test[1] });
    drawTimeline(add(row, "td"), test[8]);
    for (const [title, place] of COLUMNS.slice(2)) add(row, "td", String(test[place ?? 0] ?? ""), { "data-label": title });
  }
  byId("more").hidden = body.children.length === matches.length;
}

/**
 * @param {Row} one
 * @param {Row} other
 */
function compare(one, other) {
  if (order === null) {
    return (URGENCY[other[1]] ?? 0) - (URGENCY[one[1]] ?? 0) || other[5] - one[5] || other[3] - one[3];
  }
  const [a, b] = [one[order.place] ?? 0, other[order.place] ?? 0];
  return order.direction * (Number(a > b) - Number(a < b));
}

function update() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const state = byId("state").value;
  /** @param {Row} test */
  const hasState = (test) => state === "all" || test[1] === state || (state === "failed" && test[3] > 0) || (state === "flaky" && test[5] > 0);
  matches = data.tests.filter((test) => hasState(test) && words.every((word) => test[0].toLowerCase().includes(word)));
  matches.sort(compare);
  byId("count").textContent = `${matches.length} of ${data.tests.length} tests`;
  byId("rows").replaceChildren();
  showMore();
}

for (const [title, place] of COLUMNS) {
  const cell = add(byId("header"), "th", place === null ? title : "", { scope: "col" });
  if (place === null) continue;
  add(cell, "button", title, { type: "button" }).addEventListener("click", () => {
    const first = place === 0 ? 1 : -1;
    order = { place, direction: order?.place === place ? -order.direction : first };
    for (const other of byId("header").children) other.removeAttribute("aria-sort");
    cell.setAttribute("aria-sort", order.direction > 0 ? "ascending" : "descending");
    update();
  });
}
byId("headline").textContent = data.headline;
const since = data.periods.length > 0 ? ` since ${data.periods[0]}` : "";
byId("summary").textContent = [`Runs on record${since}: ${data.runs}.`, ...data.gaps].join(" ");
byId("sections").textContent = data.sections;
byId("other").hidden = data.sections === "";
if (data.days.length > 0) {
  drawChart("Pass rate", 1, "%");
  drawChart("Duration", 2, " s");
}
byId("filter").addEventListener("input", update);
byId("state").addEventListener("change", update);
byId("more").addEventListener("click", showMore);
update();
