// Node loads this first in every process and thread. A test may start Node with only some of its variables.
if (process.env.SPRAG_LINES) {
  try {
    require("./breakpoints.cjs");
  } catch {
    // The process has no inspector, as the parent of `node --test` does not. It runs none of the project's code.
  }
}
