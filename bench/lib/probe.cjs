// Loaded ahead of each timed program, because Node cannot read a child's peak memory from outside.
const { appendFileSync } = require("node:fs");

const TIME_LIMIT_MINUTES = 10;

process.on("exit", () => appendFileSync(process.env.BENCH_PEAK_FILE, `${process.resourceUsage().maxRSS}\n`));

setTimeout(() => {
  console.error(`Error: still running after ${TIME_LIMIT_MINUTES} minutes.`);
  process.exit(1);
}, TIME_LIMIT_MINUTES * 60_000).unref();
