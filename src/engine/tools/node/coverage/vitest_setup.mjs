// Runs in the worker, before each test file and the project's own set-up files.
import { createRequire } from "node:module";
import { join } from "node:path";
// @ts-expect-error: the project's Vitest resolves it
import { afterEach, beforeAll, beforeEach } from "vitest";

/** @typedef {{name: string, type: string, suite?: Task, filepath?: string, file: {filepath: string}}} Task */

const beside = join(process.env.SPRAG_RECORDINGS ?? "", "../recorder.cjs");
/** @type {typeof import("./recorder.cjs")} */
const recorder = createRequire(beside)(beside);
const counters = createRequire(beside)("./v8.cjs");

/** @type {Task | undefined} */
let lastSuite;

/** @param {Task | undefined} task @returns {string[]} */
function titlesOf(task) {
  // Older versions keep a file's top-level tests in a suite without a name.
  const isTop = !task || task.filepath || (task.type === "suite" && !task.name && !task.suite);
  return isTop ? [] : [...titlesOf(task.suite), task.name];
}

recorder.start(counters);
beforeAll(() => {
  recorder.loaded();
  recorder.share();
  // It runs after every `afterAll`.
  return () => recorder.flush();
});
beforeEach((/** @type {{task: Task}} */ { task }) => {
  if (task.suite !== lastSuite) recorder.share();
  lastSuite = task.suite;
  recorder.begin(task, { file: task.file.filepath, titles: titlesOf(task) });
});
afterEach((/** @type {{task: Task}} */ { task }) => recorder.end(task));
