// A root hook that has each test repeat itself for the mutants.
const { attach, repeated } = require("./repeater.cjs");

/** @typedef {{currentTest: {fn: () => unknown, timeout(limit: number): void}}} Context */

attach(globalThis);

exports.mochaHooks = {
  /** @this {Context} */
  beforeEach() {
    const test = this.currentTest;
    if (test.fn.length > 0) return;
    test.fn = repeated(test.fn);
    test.timeout(0);
  },
};
