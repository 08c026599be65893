// Stands in for Jest's test runner, and has the real one repeat each test for the mutants.
const { dirname } = require("node:path");
const { attach, repeated } = require("./repeater.cjs");

/** @typedef {{fn: () => unknown, timeout?: number, concurrent?: boolean, failing?: boolean}} Test */
/** @typedef {{name: string, test?: Test}} Event */

const LONGEST_TIMEOUT = 2 ** 31 - 1;

/** @param {[object, {rootDir: string}, {global: {}, handleTestEvent?: Function}, object, string]} parameters */
module.exports = function run(...parameters) {
  const [, config, environment] = parameters;
  attach(environment.global);
  const own = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (/** @type {Event} */ event, /** @type {unknown} */ state) => {
    const { name, test } = event;
    if (name === "test_start" && test?.fn && !test.concurrent && !test.failing && test.fn.length === 0) {
      test.fn = repeated(test.fn);
      test.timeout = LONGEST_TIMEOUT;
    }
    return own?.(event, state);
  };
  const paths = [dirname(require.main?.filename ?? config.rootDir), config.rootDir];
  const runner = require(require.resolve("jest-circus/runner", { paths }));
  return (runner.default ?? runner)(...parameters);
};
