// A scripted ACP agent. Its argument is JSON: `{ turns, loads, ignoresCancel }`. `turns` maps a word of a prompt to
// the steps that answer it, and the first word that matches wins.
import { spawn, spawnSync } from "node:child_process";
import { resolve } from "node:path";
import { createInterface } from "node:readline";

const { turns = { "": [{ say: "done" }] }, loads = false, ignoresCancel = false } = JSON.parse(process.argv[2] ?? "{}");
const sessionId = "scripted";
const answers = new Map();
let [requests, prompts, wasLoaded, cancel] = [0, 0, false, () => {}];

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const update = (sessionUpdate, fields) =>
  send({ method: "session/update", params: { sessionId, update: { sessionUpdate, ...fields } } });
const say = (text) => update("agent_message_chunk", { content: { type: "text", text } });
const ask = (method, params) =>
  new Promise((done) => {
    answers.set(++requests, done);
    send({ id: requests, method, params: { sessionId, ...params } });
  });

async function run(command) {
  const toolCall = { toolCallId: "call", title: command, kind: "execute", rawInput: { command } };
  const options = ["allow_always", "allow_once", "reject_once"].map((kind) => ({ kind, name: kind, optionId: kind }));
  update("tool_call", toolCall);
  const { result } = await ask("session/request_permission", { toolCall: { toolCallId: "call" }, options });
  if (result.outcome.optionId !== "allow_once") return say(result.outcome.optionId ?? result.outcome.outcome);
  const { stdout, status } = spawnSync("sh", ["-c", command], { encoding: "utf8" });
  update("tool_call_update", { toolCallId: "call", status: "completed", rawOutput: { stdout, exit_code: status } });
}

async function file(method, path, content) {
  const { result, error } = await ask(method, { path: resolve(path), content });
  say(error?.message ?? result.content ?? "");
}

async function prompt({ prompt: [{ text }, image] }) {
  prompts++;
  for (const step of Object.entries(turns).find(([word]) => text.includes(word))[1]) {
    if (step.say) say(step.say);
    if (step.report) update("tool_call", { toolCallId: "call", status: "completed", ...step.report });
    if (step.echo) say(JSON.stringify({ prompts, wasLoaded, text, image: image?.data }));
    if (step.run) await run(step.run);
    if (step.read) await file("fs/read_text_file", step.read);
    if (step.write) await file("fs/write_text_file", step.write, step.content);
    if (step.spawn) spawn("sh", ["-c", step.spawn], { detached: true, stdio: "ignore" });
    if (step.hang) await new Promise((done) => (cancel = done));
    if (step.exit) process.exit(step.exit);
    if (step.usd) update("usage_update", { used: 1, size: 2, cost: { amount: step.usd, currency: "USD" } });
    if (step.hang || step.stop) return { stopReason: step.stop ?? "cancelled" };
  }
  return { stopReason: "end_turn" };
}

const methods = {
  initialize: () => ({
    protocolVersion: 1,
    agentCapabilities: {
      loadSession: loads === true,
      sessionCapabilities: loads === "resume" ? { resume: {} } : {},
      promptCapabilities: { image: true },
    },
  }),
  "session/new": () => ({ sessionId }),
  "session/load"() {
    wasLoaded = true;
    say("replayed");
    return {};
  },
  "session/resume"() {
    wasLoaded = true;
    return {};
  },
  "session/prompt": prompt,
  "session/cancel": () => ignoresCancel || cancel(),
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const message = JSON.parse(line);
  if (!message.method) return answers.get(message.id)?.(message);
  const result = await methods[message.method](message.params);
  if ("id" in message) send({ id: message.id, result });
});
