// Preloaded into runners. Each line on stdin sets how far the wall clock is from the truth, in milliseconds.
let shift = 0;
const TrueDate = Date;
const now = () => TrueDate.now() + shift;

globalThis.Date = new Proxy(TrueDate, {
  construct: (target, given, kind) => Reflect.construct(target, given.length > 0 ? given : [now()], kind),
  get: (target, name) => (name === "now" ? now : target[name]),
});
process.stdin.on("data", (lines) => (shift = Number(String(lines).trim().split("\n").at(-1))));
// Nothing else ends a runner whose harness has died.
process.stdin.on("end", () => process.exit(1)).unref();
