// Reports to Sprag what Vitest's JSON leaves out: failed hooks and retries.
import { writeFileSync } from "node:fs";

/**
 * @typedef {{message?: string, name?: string, stack?: string}} Problem
 * @typedef {{state?: string, errors?: Problem[], duration?: number, retryCount?: number, hooks?: object}} Result
 * @typedef {{name: string, mode?: string, filepath?: string, tasks?: Task[], result?: Result}} Task
 */

/** @param {readonly Problem[]} errors */
function describe(errors) {
  return {
    message: errors.map((error) => `${error.name ?? "Error"}: ${error.message ?? error}`).join("\n"),
    trace: errors.map((error) => error.stack ?? "").join("\n"),
  };
}

/**
 * @param {Task} task
 * @param {string[]} titles
 * @param {Problem[]} around errors in the hooks of the suites around it
 * @returns {object[]}
 */
function eventsOf(task, titles, around) {
  const { state, errors = [], duration = 0, retryCount = 0, hooks = {} } = task.result ?? {};
  if (task.tasks) {
    return task.tasks.flatMap((inner) => eventsOf(inner, [...titles, inner.name], [...around, ...errors]));
  }
  const test = { titles, native: titles.join(" "), seconds: duration / 1000 };
  if (state === "fail") {
    const inHook = Object.values(hooks).some((hook) => hook !== "pass");
    return [{ event: inHook ? "errored" : "failed", ...test, ...describe(errors) }];
  }
  if (around.length > 0) return [{ event: "errored", ...test, ...describe(around) }];
  return [{ event: state === "pass" ? "passed" : "skipped", retried: retryCount > 0, ...test }];
}

/** @param {readonly Task[]} files @param {readonly Problem[]} unhandled */
function report(files, unhandled) {
  const events = files.flatMap((file) => {
    const errors = file.result?.errors ?? [];
    const tests = eventsOf(file, [], []);
    const found = errors.length > 0 && tests.length === 0 ? [{ event: "unloadable", ...describe(errors) }] : tests;
    return found.map((event) => ({ ...event, file: file.filepath }));
  });
  const unfinished = files.find((file) => ["run", "queued"].includes(file.result?.state ?? ""));
  const last = unfinished ? { event: "stopped", message: `its worker died in \`${unfinished.name}\`` } : undefined;
  const stray = unhandled.length > 0 ? { event: "stray" } : undefined;
  if (stray) console.error(describe(unhandled).message);
  const lines = [...events, last, stray, { event: "ended" }].filter(Boolean).map((event) => `${JSON.stringify(event)}\n`);
  writeFileSync(process.env.SPRAG_EVENTS ?? "", lines.join(""));
}

export default class Reporter {
  /** Up to Vitest 3. @param {Task[]} files @param {Problem[]} unhandled */
  onFinished(files = [], unhandled = []) {
    report(files, unhandled);
  }

  /** From Vitest 3 on. @param {{task: Task}[]} modules @param {Problem[]} unhandled */
  onTestRunEnd(modules, unhandled) {
    report(modules.map((module) => module.task), unhandled);
  }
}
