import { SUBPROCESS_SECONDS } from "../../brief/route.ts";
import type { TaskHandle } from "../../library/api.ts";
import { launch } from "../launch.ts";
import { secondsOf } from "../quantities.ts";
import type { Send } from "./options.ts";

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** The task is in the background from its first step, so there is nothing to move when the wait ends. */
export const send: Send = async (request, options, context) => {
  const given = options["background-after"];
  const seconds = given === undefined ? SUBPROCESS_SECONDS : secondsOf("--background-after", given);
  const limitMs = Math.min(Math.ceil(seconds * 1000), LONGEST_TIMER_MS);
  const depute = await context.open();
  const start = async () => watchOnly(await depute.submit({ ...request, key: options.key, detach: true }), limitMs);
  return launch(start, options, context);
};

/** Its `result` never takes the task over, so leaving cannot cut the work off. */
const watchOnly = (handle: TaskHandle, limitMs: number): TaskHandle => ({
  ...handle,
  async result() {
    const signal = AbortSignal.timeout(limitMs);
    for await (const event of handle.events({ signal })) if (event.type === "task.settled") break;
    return handle.status();
  },
});
