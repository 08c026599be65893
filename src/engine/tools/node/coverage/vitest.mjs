// A reporter in name only: Vitest has no option that adds a set-up file to those of the project.
import { fileURLToPath } from "node:url";

/** @typedef {{setupFiles: string[], sequence: {setupFiles?: string}, browser?: {enabled?: boolean}}} Config */
/** @typedef {{config?: {server?: {fs?: {allow?: string[]}}}}} Server */
/** @typedef {{config: Config, vite?: Server, server?: Server}} Project */

const SETUP = fileURLToPath(new URL("../vitest_setup.mjs", import.meta.url));

export default class Attach {
  /** @param {Project & {projects: Project[]}} vitest */
  onInit(vitest) {
    for (const project of [vitest, ...vitest.projects]) {
      const { config } = project;
      (project.vite ?? project.server)?.config?.server?.fs?.allow?.push(SETUP);
      if (config.browser?.enabled || config.setupFiles.includes(SETUP)) continue;
      config.setupFiles.unshift(SETUP);
      config.sequence.setupFiles = "list";
    }
  }
}
