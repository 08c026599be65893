// Tells Sprag that `bun test` makes progress, and in which file. Bun writes its own report only at the end.
const { openSync, writeSync } = require("node:fs");
// @ts-expect-error Only Bun has this module.
const { beforeEach } = require("bun:test");

const report = openSync(process.env.SPRAG_EVENTS ?? "", "a");
let openFile = "";

/** @param {object} event */
function emit(event) {
  writeSync(report, `${JSON.stringify(event)}\n`);
}

beforeEach(() => {
  // @ts-expect-error Only Bun has this global.
  const file = Bun.main;
  if (file === openFile) return emit({ event: "progress" });
  if (openFile) emit({ event: "closed", file: openFile });
  emit({ event: "opened", file });
  openFile = file;
});
