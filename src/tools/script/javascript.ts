import { CALLS_FD, REPLIES_FD, SCRIPT_TOOLS } from "./protocol.ts";

/** The counterpart of python/hermes_tools.py. */
const TOOLS = String.raw`
import { writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const waiting = new Map();
const replies = new Socket({ fd: ${REPLIES_FD}, writable: false }).unref();
let calls = 0;

createInterface({ input: replies }).on("line", (line) => {
  try {
    const { id, result } = JSON.parse(line);
    waiting.get(id)?.(result);
    waiting.delete(id);
  } catch {
    // A runner died in the middle of this reply. The next one repeats it.
  }
  if (waiting.size === 0) replies.unref();
});

const tool = (name, order) => async (...values) => {
  const named = values.at(-1)?.constructor === Object ? values.pop() : {};
  const given = [...values.map((value, i) => [order[i], value]), ...Object.entries(named)];
  const input = Object.fromEntries(given.filter(([, value]) => value !== null));
  if (typeof input.urls === "string") input.urls = [input.urls];
  const id = calls++;
  writeFileSync(${CALLS_FD}, JSON.stringify({ id, name, input }) + "\n");
  replies.ref();
  return new Promise((resolve) => waiting.set(id, resolve));
};

${Object.entries(SCRIPT_TOOLS)
  .map(([name, order]) => `export const ${name} = tool("${name}", ${JSON.stringify(order)});`)
  .join("\n")}

const escapeControls = (text) => text.replace(/[\0-\x1f]/g, (control) => JSON.stringify(control).slice(1, -1));
export const json_parse = (text) => JSON.parse(text.trim().replace(/"[^"\\]*(?:\\.[^"\\]*)*"/g, escapeControls));

export const shell_quote = (value) => "'" + String(value).replaceAll("'", "'\\''") + "'";

export async function retry(fn, max_attempts = 3, delay = 2) {
  for (let attempt = 0; attempt < max_attempts - 1; attempt++) {
    try {
      return await fn();
    } catch {
      await sleep(delay * 1000 * 2 ** attempt);
    }
  }
  return fn();
}

export default { ${Object.keys(SCRIPT_TOOLS).join(", ")}, json_parse, shell_quote, retry };
`;

/** The script lies outside the task's folder, and imports as if it lay in it. */
const HOOKS = `
import { pathToFileURL } from "node:url";

const beside = (name) => new URL(name, import.meta.url).href;
const inProject = pathToFileURL("script.mjs").href;

export function resolve(specifier, context, next) {
  if (specifier === "hermes_tools") return { url: beside("hermes_tools.mjs"), shortCircuit: true };
  return next(specifier, context.parentURL === beside("script.mjs") ? { ...context, parentURL: inProject } : context);
}
`;

const MAIN = String.raw`
import { readFileSync } from "node:fs";
import module from "node:module";
import tools from "./hermes_tools.mjs";

const script = new URL("script.mjs", import.meta.url);
const required = module.createRequire(process.cwd() + "/script.mjs");
const require = Object.assign((name) => (name === "hermes_tools" ? tools : required(name)), required);
Object.assign(globalThis, tools, { require });

// Or a crash would lose what was printed and still waits for room in the pipe.
for (const stream of [process.stdout, process.stderr]) stream._handle?.setBlocking(true);

// Before Node 22.15 a hook takes a thread of its own, which a script with no import is spared.
if (module.registerHooks) module.registerHooks(await import("./hooks.mjs"));
else if (/\bimport\b/.test(readFileSync(script, "utf8"))) module.register("./hooks.mjs", import.meta.url);
await import(script);
`;

export const JAVASCRIPT_FILES = { "hermes_tools.mjs": TOOLS, "hooks.mjs": HOOKS, "main.mjs": MAIN };
