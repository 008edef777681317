import { route } from "../../brief/route.ts";
import { defineCommand } from "../command.ts";
import { FACT_OPTIONS, factsOf } from "../via/facts.ts";

export const command = defineCommand({
  arguments: [],
  options: FACT_OPTIONS,
  examples: ["depute route --expect 60s --now", 'depute route --every "0 9 * * 1,4" --json'],
  async run(_, options, { show }) {
    const chosen = route(factsOf(options));
    await show(chosen, () => `${chosen.transport}: ${chosen.reason}`);
  },
});
