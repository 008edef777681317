import type { Cost } from "../../core/cost.ts";
import { oneLine } from "../../core/text.ts";
import { defineCommand } from "../command.ts";
import { columns, count, dollars } from "../format.ts";

function tableOf({ perModelBreakdown: models, ...total }: Cost): string {
  if (models.length === 0) return "No model has been called.";
  const sum = (field: "requests" | "unmeteredRequests") => models.reduce((n, model) => n + model[field], 0);
  const rows = [...models, { ...total, model: "Total", requests: sum("requests") }].map((row) => [
    oneLine(row.model),
    ...[row.requests, row.promptTokens, row.completionTokens].map((n) => n.toLocaleString("en-US")),
    dollars(row.estimatedUsd),
  ]);
  const table = columns([["MODEL", "REQUESTS", "INPUT", "OUTPUT", "COST"], ...rows]);
  const unmetered = sum("unmeteredRequests");
  return unmetered > 0
    ? `${table}\n\nThe counts leave out ${count(unmetered, "request")} with no usage reported.`
    : table;
}

export const command = defineCommand({
  arguments: ["[ID]"],
  options: {},
  examples: ["depute cost 3f9a1c2e    # a task and its children", "depute cost             # every task"],
  async run([id], _, { open, show }) {
    const depute = await open();
    const cost = id === undefined ? await depute.cost() : (await (await depute.task(id)).status()).cost;
    await show(cost, () => tableOf(cost));
  },
});
