// Root hooks: they run before all other hooks of a test, and after them.
const recorder = require("./recorder.cjs");

/** @typedef {{currentTest: {file: string, parent: object, titlePath(): string[]}, timeout(limit: number): void}} Context */

/** @type {object | undefined} */
let lastSuite;

recorder.start(require("./v8.cjs"));

exports.mochaHooks = {
  /** @this {Context} */
  beforeAll() {
    this.timeout(0);
    recorder.loaded();
    process.once("exit", recorder.stop);
  },

  /** @this {Context} */
  beforeEach() {
    const test = this.currentTest;
    this.timeout(0);
    if (test.parent !== lastSuite) recorder.share();
    lastSuite = test.parent;
    recorder.begin("test", { file: test.file, titles: test.titlePath() });
  },

  /** @this {Context} */
  afterEach() {
    this.timeout(0);
    recorder.end("test");
  },
};
