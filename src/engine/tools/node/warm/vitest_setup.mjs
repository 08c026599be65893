// Runs in the worker before each test file, and has each test repeat itself for the mutants.
import { createRequire } from "node:module";
import { join } from "node:path";
// @ts-expect-error: the project's Vitest resolves it
import * as vitest from "vitest";

/** @typedef {{concurrent?: boolean, fails?: boolean}} Task */

const beside = join(process.env.SPRAG_MUTANTS ?? "", "../repeater.cjs");
/** @type {typeof import("./repeater.cjs")} */
const { attach, repeated } = createRequire(beside)(beside);

/** @param {Task} task @param {() => unknown} body */
function bodyToRun(task, body) {
  return task.concurrent || task.fails ? body : repeated(() => body());
}

attach(globalThis);
const { TestRunner } = vitest;
if (TestRunner) {
  TestRunner.prototype.runTask = (/** @type {Task} */ task) => bodyToRun(task, TestRunner.getTestFn(task))();
} else {
  // Versions with a `TestRunner` may lack this module, so its name must not be resolved any earlier.
  const name = "vitest/suite";
  const { getFn, setFn } = await import(/* @vite-ignore */ name);
  vitest.beforeEach((/** @type {{task: Task}} */ { task }) => void setFn(task, bodyToRun(task, getFn(task))));
}
