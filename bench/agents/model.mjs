// The model's process for one run. It leads each agent through its files, and refuses a request that skips work.
import { call, say, startScriptedModel } from "../../scripts/scripted-model.mjs";
import { agentIn, answerOf, contentOf, pathOf } from "./workload.mjs";

const { reads, delayMs } = JSON.parse(process.argv[2]);
const nextStep = new Map();
const tally = { requests: 0, fault: undefined };

/** A result may be plain text, a list of parts, or JSON that holds the text. Hermes trims its end. */
function holds({ content }, expected) {
  const text = Array.isArray(content) ? content.map((part) => part.text).join("") : content;
  return text.includes(expected) || text.includes(JSON.stringify(expected).slice(1, -1));
}

function faultIn({ body, step, tools }, agent) {
  if (Number.isNaN(agent)) return "the request holds no goal";
  if (!tools.includes("read_file")) return "read_file was not offered";
  if (step !== (nextStep.get(agent) ?? 0)) return "a step was repeated or skipped";
  const results = body.messages.filter((message) => message.role === "tool");
  if (results.length !== step) return `${results.length} results were sent`;
  // Each file is checked when it is new and again in the last request, which keeps the model's own work small.
  for (let file = step === reads ? 0 : Math.max(0, step - 1); file < step; file++) {
    if (!holds(results[file], contentOf(agent, file).trimEnd())) return `the text of ${pathOf(agent, file)} is missing`;
  }
}

const model = await startScriptedModel((turn) => {
  tally.requests++;
  const agent = agentIn(turn.told);
  const fault = faultIn(turn, agent);
  if (fault) {
    tally.fault ??= `agent ${agent}, step ${turn.step}: ${fault}`;
    return { status: 400, error: fault };
  }
  nextStep.set(agent, turn.step + 1);
  const reply = turn.step < reads ? call("read_file", { path: pathOf(agent, turn.step) }) : say(answerOf(agent));
  return { ...reply, delayMs };
});

process.on("message", () => process.send(tally));
process.on("disconnect", () => process.exit());
process.send(model.url);
