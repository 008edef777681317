import { resolve } from "node:path";
import { oneLine } from "../../core/text.ts";
import { defineCommand } from "../command.ts";
import { columns } from "../format.ts";

export const command = defineCommand({
  arguments: ["FILE"],
  options: { brief: { value: "FILE", help: "What the agent was asked to do" } },
  examples: ["depute decompose session.jsonl", "depute decompose session.jsonl --brief brief.md --json"],
  async run([file], { brief }, context) {
    const depute = await context.open();
    const claims = await depute.decompose({ transcript: resolve(file), brief: brief && resolve(brief) });
    await context.show({ claims }, () =>
      columns(claims.map(({ id, kind, text }) => [oneLine(id), kind, oneLine(text)])),
    );
  },
});
