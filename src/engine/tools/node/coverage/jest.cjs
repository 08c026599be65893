// Stands in for Jest's test runner, outside the tests' sandbox, and listens to the real one.
const { dirname } = require("node:path");
const countersIn = require("./istanbul.cjs");
const recorder = require("./recorder.cjs");

/**
 * @typedef {{name: string, parent?: Block, concurrent?: boolean}} Block
 * @typedef {{name: string, test?: Block, hook?: {type: string}}} Event
 */

/** @param {string} project */
function circus(project) {
  const paths = [dirname(require.main?.filename ?? project), project];
  return require(require.resolve("jest-circus/runner", { paths }));
}

/** @param {Block} block @returns {string[]} */
function titlesOf(block) {
  return block.parent ? [...titlesOf(block.parent), block.name] : [];
}

/** @param {string} file @param {Event} event */
function notice(file, { name, test, hook }) {
  if (name === "run_start") recorder.loaded();
  if (name === "hook_start" && hook?.type.endsWith("All")) recorder.share();
  // Some versions start concurrent tests before they announce them.
  if (name === "test_start" && test) recorder.begin(test, { file, titles: titlesOf(test), partial: test.concurrent });
  if (["test_done", "test_skip", "test_todo"].includes(name)) recorder.end(test, name === "test_done");
}

/** @param {[object, {rootDir: string}, {global: {}, handleTestEvent?: Function}, object, string]} parameters */
module.exports = async function run(...parameters) {
  const [, config, environment, , file] = parameters;
  recorder.start(countersIn(environment.global));
  const own = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (/** @type {Event} */ event, /** @type {unknown} */ state) => {
    notice(file, event);
    return own?.(event, state);
  };
  try {
    const runner = circus(config.rootDir);
    return await (runner.default ?? runner)(...parameters);
  } finally {
    recorder.stop();
  }
};
