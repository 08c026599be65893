// Reports to Sprag what Vitest's JSON leaves out: failed hooks, retries, expected failures and progress.
import { appendFileSync, writeFileSync } from "node:fs";

/**
 * @typedef {{message?: string, name?: string, stack?: string}} Problem
 * @typedef {{state?: string, errors?: Problem[], duration?: number, retryCount?: number, hooks?: object}} Result
 * @typedef {{name: string, mode?: string, fails?: boolean, filepath?: string, tasks?: Task[], result?: Result}} Task
 * @typedef {{config: {inspector?: {openInMainProcess?: boolean}}}} Project
 */

const REPORT = process.env.SPRAG_EVENTS ?? "";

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
  const test = { titles, native: titles.join(" > "), seconds: duration / 1000 };
  if (state === "fail") {
    const inHook = Object.values(hooks).some((hook) => hook !== "pass");
    return [{ event: inHook ? "errored" : "failed", ...test, ...describe(errors) }];
  }
  if (around.length > 0) return [{ event: "errored", ...test, ...describe(around) }];
  return [{ event: state === "pass" && !task.fails ? "passed" : "skipped", retried: retryCount > 0, ...test }];
}

/** @param {readonly Task[]} files @param {readonly Problem[]} unhandled */
function report(files, unhandled) {
  const events = files.flatMap((file) => {
    const errors = file.result?.errors ?? [];
    const tests = eventsOf(file, [], []);
    const found = errors.length > 0 && tests.length === 0 ? [{ event: "unloadable", ...describe(errors) }] : tests;
    return found.map((event) => ({ ...event, file: file.filepath }));
  });
  const unfinished = files.filter((file) => !isFinished(file) && file.result?.state);
  const open = unfinished.map((file) => ({ event: "opened", file: file.filepath }));
  const last = unfinished[0] && { event: "stopped", message: `its worker died in \`${unfinished[0].name}\`` };
  const stray = unhandled.length > 0 ? { event: "stray" } : undefined;
  if (stray) console.error(describe(unhandled).message);
  writeFileSync(REPORT, [...events, ...open, last, stray, { event: "ended" }].filter(Boolean).map(line).join(""));
}

/** @param {object | undefined} event */
function line(event) {
  return `${JSON.stringify(event)}\n`;
}

/** @param {Task} file */
function isFinished(file) {
  return !["run", "queued", undefined].includes(file.result?.state);
}

export default class Reporter {
  /** @type {Map<Task, boolean>} Whether each file has finished. */
  files = new Map();

  /** @param {Project & {projects?: Project[], state: {getFiles(): Task[]}}} vitest */
  onInit(vitest) {
    this.state = vitest.state;
    // Coverage needs source maps in the scripts. From Vitest 5 on, they are there only if a debugger may attach.
    for (const { config } of process.env.SPRAG_RECORDINGS ? [vitest, ...(vitest.projects ?? [])] : []) {
      if (config.inspector) config.inspector.openInMainProcess = true;
    }
  }

  onCollected() {
    this.onTaskUpdate();
  }

  onTestModuleQueued() {
    this.onTaskUpdate();
  }

  /** A worker reports its tests in batches, and not at all from an endless loop. So only files are named. */
  onTaskUpdate() {
    /** @type {object[]} */
    const events = [{ event: "progress" }];
    for (const file of this.state?.getFiles() ?? []) {
      const isDone = isFinished(file);
      if (!file.result || this.files.get(file) === isDone) continue;
      this.files.set(file, isDone);
      events.push({ event: isDone ? "closed" : "opened", file: file.filepath });
    }
    appendFileSync(REPORT, events.map(line).join(""));
  }

  /** Up to Vitest 3. @param {Task[]} files @param {Problem[]} unhandled */
  onFinished(files = [], unhandled = []) {
    report(files, unhandled);
  }

  /** From Vitest 3 on. @param {{task: Task}[]} modules @param {Problem[]} unhandled */
  onTestRunEnd(modules, unhandled) {
    report(modules.map((module) => module.task), unhandled);
  }
}
