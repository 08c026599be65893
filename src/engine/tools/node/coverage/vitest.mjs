// A reporter in name only: Vitest has no option that adds a set-up file to those of the project.
import { fileURLToPath } from "node:url";

/** @typedef {{setupFiles: string[], sequence: {setupFiles?: string}, browser?: {enabled?: boolean}}} Config */

const SETUP = fileURLToPath(new URL("vitest_setup.mjs", import.meta.url));

export default class Attach {
  /** @param {{config: Config, projects: {config: Config}[]}} vitest */
  onInit(vitest) {
    for (const { config } of [vitest, ...vitest.projects]) {
      if (config.browser?.enabled || config.setupFiles.includes(SETUP)) continue;
      config.setupFiles.unshift(SETUP);
      config.sequence.setupFiles = "list";
    }
  }
}
