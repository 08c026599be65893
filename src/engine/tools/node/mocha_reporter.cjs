// Reports to Sprag, and keeps Mocha going past a file that does not load.
const { openSync, writeSync } = require("node:fs");
const { resolve } = require("node:path");

const report = openSync(process.env.SPRAG_EVENTS ?? "", "a");

/**
 * @typedef {{title: string, file?: string, root?: boolean, parent?: Suite, eachTest(visit: (test: Test) => void): void}} Suite
 * @typedef {{title: string, type: string, file?: string, duration?: number, parent: Suite, fullTitle(): string,
 *   isPending(): boolean, currentRetry(): number, retriedTest?(): Test | undefined}} Test
 */

/** @param {object} event */
function emit(event) {
  writeSync(report, `${JSON.stringify(event)}\n`);
}

/** @param {any} error */
function describe(error) {
  return { message: `${error?.name ?? "Error"}: ${error?.message ?? error}`, trace: String(error?.stack ?? "") };
}

/** @param {Test} test */
function identify(test) {
  const titles = [test.title];
  // A file that throws within a `describe` leaves it open around the files after it.
  for (let suite = test.parent; suite.parent; suite = suite.parent) {
    if (!unloadable.has(suite.file ?? "") || suite.file === test.file) titles.unshift(suite.title);
  }
  return { file: test.file, titles, native: test.fullTitle(), seconds: (test.duration ?? 0) / 1000 };
}

/** @type {Set<string>} */
const unloadable = new Set();

function loadFilesOneByOne() {
  const exported = Object.entries(require.cache).filter(([path]) => path.includes("/mocha/"));
  const mocha = exported.map(([, module]) => module?.exports).find((found) => {
    return typeof found === "function" && found.prototype?.loadFilesAsync;
  });
  if (!mocha) return;
  const load = mocha.prototype.loadFilesAsync;
  mocha.prototype.loadFilesAsync = async function (/** @type {unknown[]} */ ...options) {
    const files = this.files;
    for (const file of files) {
      this.files = [file];
      emit({ event: "opened", file: resolve(file) });
      await load.apply(this, options).catch((/** @type {unknown} */ error) => {
        unloadable.add(resolve(file));
        emit({ event: "unloadable", file: resolve(file), ...describe(error) });
      });
      emit({ event: "closed", file: resolve(file) });
    }
    this.files = files;
  };
}

loadFilesOneByOne();

/** @param {import("node:events").EventEmitter & {suite: Suite}} runner */
module.exports = function Reporter(runner) {
  /** @type {Map<Test, object>} */
  const results = new Map();
  /** @param {Test} test @param {object} result */
  const note = (test, result) => results.set(test.retriedTest?.() ?? test, { ...identify(test), ...result });

  runner.on("test", (test) => emit({ event: "started", ...identify(test) }));
  runner.on("test end", (test) => emit({ event: "finished", ...identify(test) }));
  runner.on("pass", (test) => note(test, { event: "passed", retried: test.currentRetry() > 0 }));
  runner.on("pending", (test) => note(test, { event: "skipped" }));
  runner.on("fail", (/** @type {Test} */ failed, error) => {
    if (failed.type === "test") return note(failed, { event: "failed", ...describe(error) });
    if (failed.type !== "hook") return emit({ event: "stopped", message: describe(error).message });
    /** @type {Test[]} */
    const tests = [];
    failed.parent.eachTest((test) => test.isPending() || tests.push(test));
    const unrun = tests.filter((test) => !results.has(test));
    for (const test of unrun.length > 0 ? unrun : tests.slice(-1)) note(test, { event: "errored", ...describe(error) });
  });
  runner.once("end", () => {
    results.forEach(emit);
    emit({ event: "ended" });
  });
};
