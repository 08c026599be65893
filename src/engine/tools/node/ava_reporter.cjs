// Reports AVA's results to Sprag. AVA accepts no custom reporter, and its TAP output names neither files nor expected
// failures. So Node preloads this file, which listens to the events that AVA's own reporters get.
const { openSync, realpathSync, writeSync } = require("node:fs");
const { join } = require("node:path");
const { pathToFileURL } = require("node:url");
const { isMainThread } = require("node:worker_threads");

/**
 * @typedef {{message: string, trace: string}} Failure
 * @typedef {{unselected: Set<string>, pending: Set<string>, hasStarted: boolean, hookFailure?: Failure,
 *   exception?: Failure}} FileState
 */

/** AVA's folder, if this process is its command line. */
function avaFolder() {
  try {
    return /^(.*\/ava)\/(?:entrypoints\/)?cli\.m?js$/.exec(realpathSync(process.argv[1]))?.[1];
  } catch {
    return undefined;
  }
}

/** @param {any} error @returns {Failure} */
function describe(error) {
  const details = error?.formattedDetails ?? error?.values ?? [];
  const lines = [error?.message ?? error?.formattedError ?? error?.formatted];
  for (const { label, formatted } of details) lines.push(label, formatted);
  return { message: lines.filter(Boolean).join("\n"), trace: String(error?.stack ?? "") };
}

class Reporter {
  /** @param {string} path */
  constructor(path) {
    this.report = openSync(path, "a");
    /** @type {Map<string, FileState>} */
    this.files = new Map();
  }

  /** @param {object} event */
  emit(event) {
    writeSync(this.report, `${JSON.stringify(event)}\n`);
  }

  /** @param {string} event @param {string} file @param {string} title @param {object} [fields] */
  emitTest(event, file, title, fields) {
    this.emit({ event, file, titles: [title], native: title, ...fields });
  }

  /** @param {string} file */
  open(file) {
    this.files.set(file, { unselected: new Set(), pending: new Set(), hasStarted: false });
    this.emit({ event: "opened", file });
  }

  /** @param {any} change */
  onChange({ type, testFile: file, title, err, ...change }) {
    if (type === "timeout") return this.emit({ event: "stopped", message: "no test ended within AVA's time-out" });
    if (type === "internal-error") return this.emit({ event: "stopped", message: describe(err).message });
    if (type === "unhandled-rejection" || type === "shared-worker-error") return this.emit({ event: "stray" });
    const state = this.files.get(file);
    if (!state) return;
    const seconds = (change.duration ?? 0) / 1000;
    switch (type) {
      case "declared-test":
        return state.unselected.add(title);
      case "selected-test":
        state.hasStarted = true;
        state.unselected.delete(title);
        if (change.skip || change.todo) return this.emitTest("skipped", file, title);
        // A file's tests run concurrently, so each counts as running from here on.
        state.pending.add(title);
        return this.emitTest("started", file, title);
      case "test-passed":
        state.pending.delete(title);
        return this.emitTest(change.knownFailing ? "skipped" : "passed", file, title, { seconds });
      case "test-failed":
        state.pending.delete(title);
        return this.emitTest("failed", file, title, { seconds, ...describe(err) });
      case "hook-finished":
        return this.emit({ event: "progress" });
      case "hook-failed":
        state.hookFailure ??= describe(err);
        return;
      case "uncaught-exception":
        state.exception ??= describe(err);
        return;
      case "missing-ava-import":
        state.exception ??= { message: "The file does not import AVA", trace: "" };
        return;
      case "worker-finished":
      case "worker-failed":
        return this.close(file, state, type === "worker-failed" && !change.forcedExit);
    }
  }

  /** @param {string} file @param {FileState} state @param {boolean} hasFailed */
  close(file, state, hasFailed) {
    this.files.delete(file);
    if (state.exception && !state.hasStarted) {
      this.emit({ event: "unloadable", file, ...state.exception });
    } else if (state.hookFailure && state.pending.size > 0) {
      for (const title of state.pending) this.emitTest("errored", file, title, state.hookFailure);
    } else if (state.pending.size > 0 || (hasFailed && !state.hasStarted)) {
      // The file stays open, so that Sprag looks for the test that is to blame.
      return this.emit({ event: "stopped", message: `the worker for ${file} ended before its tests did` });
    } else if (state.exception || state.hookFailure || hasFailed) {
      this.emit({ event: "stray" });
    }
    if (state.hasStarted || !state.exception) {
      for (const title of state.unselected) this.emitTest("skipped", file, title);
    }
    this.emit({ event: "closed", file });
  }
}

/** @param {string} folder @param {string} path */
async function listen(folder, path) {
  const { prototype } = (await import(pathToFileURL(join(folder, "lib/run-status.js")).href)).default;
  const { observeWorker, emitStateChange } = prototype;
  const reporter = new Reporter(path);
  let hasRun = false;
  prototype.observeWorker = function (/** @type {any[]} */ ...parameters) {
    reporter.open(parameters[1]);
    return observeWorker.apply(this, parameters);
  };
  prototype.emitStateChange = function (/** @type {unknown} */ change) {
    hasRun = true;
    reporter.onChange(change);
    return emitStateChange.call(this, change);
  };
  process.on("exit", () => hasRun && reporter.emit({ event: "ended" }));
}

const ava = isMainThread && avaFolder();
const events = process.env.SPRAG_EVENTS;
if (ava && events) {
  // A test may start AVA itself.
  delete process.env.SPRAG_EVENTS;
  listen(ava, events);
}
