// Reports `node --test` to Sprag. Tests are announced from the outside in, and concluded from the inside out.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

/**
 * @typedef {{event: string, message?: string, trace?: string, [field: string]: unknown}} Row
 * @typedef {{title: string, rows: Row[]}} Open
 */

/** @param {any} wrapper */
function describe(wrapper) {
  const error = wrapper?.cause ?? wrapper;
  return { message: String(error?.message ?? error), trace: String(error?.stack ?? "") };
}

/** @param {Row} row */
function line(row) {
  return `${JSON.stringify(row)}\n`;
}

/** @param {string} [file] */
function pathOf(file = "") {
  return file.startsWith("file:") ? fileURLToPath(file) : file;
}

/**
 * The rows of a test or suite that has ended, with those of its subtests.
 * @param {any} data @param {string[]} titles @param {Row[]} inner
 * @returns {Row[]}
 */
function conclude(data, titles, inner) {
  const error = data.details?.error;
  const cause = error?.failureType === "subtestsFailed" ? undefined : error;
  const seconds = (data.details?.duration_ms ?? 0) / 1000;
  const test = { file: pathOf(data.file), titles, native: data.name, line: data.line, seconds };
  if (data.details?.type === "suite") {
    if (!cause) return inner;
    if (inner.length === 0) return [{ event: "unloadable", file: test.file, ...describe(cause) }];
    const isSpared = (/** @type {Row} */ row) => row.event === "failed" || row.event === "skipped";
    return inner.map((row) => (isSpared(row) ? row : { ...row, event: "errored", ...describe(cause) }));
  }
  // A subtest can be chosen only by its parent's name.
  const subtests = inner.map((row) => ({ ...row, native: data.name }));
  if (data.skip !== undefined || data.todo !== undefined || (data.expectFailure && !cause)) return [...subtests, { event: "skipped", ...test }];
  if (!cause) return [...subtests, { event: "passed", ...test }];
  const isOwn = !["hookFailed", "cancelledByParent"].includes(cause.failureType);
  return [...subtests, { event: isOwn ? "failed" : "errored", ...test, ...describe(cause) }];
}

/** @param {string} file @param {string} printed @param {any} error @returns {Row} */
function crashOf(file, printed, error) {
  const message = printed.match(/^\w*Error\b.*/m)?.[0] ?? `Its process ended with status ${error.exitCode}`;
  return { event: "unloadable", file, message, trace: printed };
}

/** @param {AsyncIterable<{type: string, data: any}>} source */
export default async function* report(source) {
  /** @type {Open[]} */
  const open = [];
  /** @type {Map<string, string>} */
  const printed = new Map();
  /** @type {Map<string, number>} For each file, how many of its tests have started and not ended. */
  const running = new Map();
  for await (const { type, data } of source) {
    if (["test:dequeue", "test:complete", "test:pass", "test:fail"].includes(type)) {
      const file = resolve(pathOf(data.file ?? data.name));
      const change = { "test:dequeue": 1, "test:pass": -1, "test:fail": -1 }[type] ?? 0;
      if (data.nesting > 0 || file !== resolve(data.name)) {
        running.set(file, Math.max(0, (running.get(file) ?? 0) + change));
        yield line({ event: "progress" });
      } else {
        yield line({ event: change > 0 ? "opened" : "closed", file });
      }
    }
    if (type === "test:stderr") {
      const file = resolve(pathOf(data.file));
      printed.set(file, ((printed.get(file) ?? "") + data.message).slice(-8000));
    } else if (type === "test:start") {
      open.splice(data.nesting, Infinity, { title: data.name, rows: [] });
    } else if (type === "test:pass" || type === "test:fail") {
      const titles = [...open.slice(0, data.nesting).map(({ title }) => title), data.name];
      const file = resolve(data.name);
      const isFile = data.nesting === 0 && file === resolve(pathOf(data.file ?? data.name));
      // A file with no tests of its own stands for itself, under a name that holds the checkout's path.
      let rows = conclude(data, isFile ? ["(whole file)"] : titles, open[data.nesting]?.rows ?? []);
      if (isFile && type === "test:fail") {
        // What a process had yet to report dies with it, so a test may have been running.
        const wasKilled = data.details.error.signal;
        if (wasKilled) running.set(file, 1);
        rows = wasKilled ? [] : [crashOf(file, printed.get(file) ?? "", data.details.error)];
      }
      open.length = Math.min(open.length, data.nesting);
      if (open.length > 0) open[open.length - 1].rows.push(...rows);
      else yield rows.map(line).join("");
    }
  }
  for (const [file, count] of running) {
    if (count === 0) continue;
    yield line({ event: "opened", file });
    yield line({ event: "stopped", message: `the process of \`${file}\` ended in the middle of a test` });
  }
  yield line({ event: "ended" });
}
