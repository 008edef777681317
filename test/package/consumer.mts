import { DeputeError, defineTool, openDepute, type Report, type Settings, type TaskSpec } from "depute";
import * as z from "zod";

export type Named = [Report, Settings, TaskSpec];

const stock = defineTool({
  name: "stock",
  description: "How many of a product are in the warehouse.",
  input: z.object({ sku: z.string() }),
  run: ({ sku }) => ({ sku: sku.toUpperCase(), count: 7 }),
});

const depute = await openDepute({ tools: [stock], config: { agent: { max_turns: 5 } } });
const { status } = await (await depute.submit({ goal: "Count the stock" })).result();
// @ts-expect-error A goal is text. If the types had decayed to `any`, this would compile.
const refusal: unknown = await depute.submit({ goal: undefined as number | undefined }).catch((error) => error);
console.log(status, refusal instanceof DeputeError);
await depute.close();
