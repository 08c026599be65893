// Repeats a test's body once for each mutant whose switch the test reaches.
const { appendFileSync, readFileSync } = require("node:fs");
const { clearTimeout, setTimeout } = require("node:timers");
const { Script, createContext } = require("node:vm");

/** @typedef {(this: unknown) => unknown} Body */
/** @typedef {"passed" | "failed" | "hung"} Ending */

const RESULTS = process.env.SPRAG_MUTANT_RESULTS ?? "";
const REQUEST = JSON.parse(readFileSync(process.env.SPRAG_MUTANTS ?? "", "utf8"));
const STALL_MILLISECONDS = Math.min(Math.ceil(REQUEST.stall_seconds * 1000), 2 ** 31 - 1);
// Only a script can be interrupted in an endless loop.
const CALL = new Script("call()");
const caller = createContext();

/** @type {number | undefined} */
let active;
/** @type {Set<number>} */
let reached = new Set();
/** @type {Set<number>} */
const passed = new Set();
/** @type {WeakSet<Body>} */
const wrappers = new WeakSet();

/** Gives the switches in the code under test their function. @param {object} global */
function attach(global) {
  const value = (/** @type {number} */ id) => (reached.add(id), id === active);
  Object.defineProperty(global, "spragIsOn", { value, configurable: true });
}

/** Other workers write to the same file. @param {number} id */
function isDecided(id) {
  const results = readFileSync(RESULTS, "utf8");
  return results.includes(`[${id},"killed"]`) || results.includes(`[${id},"hung"]`);
}

/** @param {number} id @param {string} result */
function report(id, result) {
  appendFileSync(RESULTS, `${JSON.stringify([id, result])}\n`);
}

/** @param {() => unknown} call @param {number} [mutant] @returns {Promise<Ending>} */
async function attempt(call, mutant) {
  /** @type {NodeJS.Timeout | undefined} */
  let timer;
  const stall = new Promise((_, reject) => (timer = setTimeout(reject, STALL_MILLISECONDS, new Error("timed out"))));
  active = mutant;
  try {
    caller.call = call;
    await Promise.race([CALL.runInContext(caller, { timeout: STALL_MILLISECONDS }), stall]);
    return "passed";
  } catch (error) {
    return /timeout|timed out|deadline exceeded/i.test(String(Object(error).message)) ? "hung" : "failed";
  } finally {
    active = undefined;
    clearTimeout(timer);
  }
}

/** A failure counts only if the body passes without the mutant, twice before it and once after. @param {() => unknown} call */
async function repeat(call) {
  reached = new Set();
  if ((await attempt(call)) !== "passed") return;
  const mutants = [...reached].filter((id) => !isDecided(id));
  if (mutants.length === 0 || (await attempt(call)) !== "passed") return;
  for (const id of mutants) {
    const ending = await attempt(call, id);
    if (ending === "passed") {
      if (!passed.has(id)) report(id, ending);
      passed.add(id);
      continue;
    }
    if ((await attempt(call)) !== "passed") return;
    report(id, ending === "hung" ? "hung" : "killed");
  }
}

/** A body that takes a `done` callback stays as it is. @param {Body} body @returns {Body} */
function repeated(body) {
  if (body.length > 0 || wrappers.has(body)) return body;
  /** @type {Body} */
  const wrapper = function () {
    return repeat(() => body.call(this));
  };
  wrappers.add(wrapper);
  return wrapper;
}

module.exports = { attach, repeated };
