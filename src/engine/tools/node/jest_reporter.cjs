// Tells Sprag which files and tests are running. The results come from Jest's own JSON report.
const { appendFileSync } = require("node:fs");

/**
 * @typedef {{path: string}} File
 * @typedef {{ancestorTitles: string[], title: string, fullName: string, mode?: string}} Case
 */

// Tests that run in this process may change the environment.
const report = process.env.SPRAG_EVENTS ?? "";

/** @param {string} event @param {File} [file] @param {Case} [test] */
function emit(event, file, test) {
  const titles = test && [...test.ancestorTitles, test.title];
  appendFileSync(report, `${JSON.stringify({ event, file: file?.path, titles, native: test?.fullName })}\n`);
}

module.exports = class Reporter {
  /** @param {File} file */
  onTestFileStart(file) {
    emit("opened", file);
  }

  /** From Jest 29.6 on. @param {File} file @param {Case} test */
  onTestCaseStart(file, test) {
    emit("started", file, test);
  }

  /** @param {File} file @param {Case} test */
  onTestCaseResult(file, test) {
    emit("finished", file, test);
  }

  /** @param {File} file @param {{testExecError?: object, testResults: object[]}} result */
  onTestFileResult(file, result) {
    const mayHaveDied = result.testExecError && result.testResults.length === 0;
    if (!mayHaveDied) emit("closed", file);
  }

  onRunComplete() {
    emit("ended");
  }
};
