// Writes the main thread's stack to a file once a second. A worker does that, so an endless loop does not stop it.
const { writeFileSync } = require("node:fs");
const { join } = require("node:path");
const { Worker, isMainThread, workerData } = require("node:worker_threads");

const ROLE = "stack sampler";
// Evaluated on top of whatever is running. Reading `stack` there applies the runner's source maps.
const CAPTURE = "new Error().stack";

function sample() {
  const session = new (require("node:inspector").Session)();
  session.connectToMainThread();
  session.post("Runtime.evaluate", { expression: CAPTURE }, (error, answer) => {
    session.disconnect();
    if (!error) writeFileSync(join(__dirname, `${process.pid}.txt`), `${answer.result.value}\n`);
  });
}

// The parent process of `node --test` has no inspector, and aborts if a worker connects to it.
const hasInspector = process.features.inspector && !process.execArgv.includes("--test");

if (isMainThread && hasInspector) {
  const worker = new Worker(__filename, { workerData: ROLE, execArgv: [], env: {} });
  worker.on("error", () => {});
  worker.unref();
} else if (workerData === ROLE) {
  setInterval(sample, 1000);
}
