import type { Depute, TaskHandle } from "../../library/api.ts";
import { QUIET } from "../attend.ts";
import { defineCommand, usageError } from "../command.ts";
import { launch } from "../launch.ts";
import { note } from "../output.ts";
import { textOf } from "../stdin.ts";
import { PLACE_OPTIONS, placeOf, refuseToMove, TASK_OPTIONS, taskOptionsOf } from "../task-options.ts";

export const command = defineCommand({
  arguments: [],
  options: {
    query: { short: "q", value: "TEXT|-", help: "Ask one thing, report like `run`, and exit" },
    oneshot: { help: "With -q: allow only delegation.oneshot_max_children children" },
    resume: { short: "r", value: "ID", help: "Go on with this task's or session's conversation" },
    ...TASK_OPTIONS,
    ...PLACE_OPTIONS,
    ...QUIET,
  },
  examples: ["depute chat", "depute chat --resume 3f9a1c2e", 'depute chat -Q -q "Summarise README.md" --timeout 90s'],
  async run(_, options, context) {
    const { query, oneshot, resume, json, quiet } = options;
    const [request, place] = [taskOptionsOf(options), placeOf(options)];

    /** The latest task of the session to go on with. */
    async function findEarlier(depute: Depute) {
      if (resume === undefined) return undefined;
      const task = await (await depute.task(resume)).status();
      refuseToMove(task, options);
      return depute.task(task.session_id);
    }

    if (query === undefined) {
      if (json || oneshot) throw usageError(`${json ? "--json" : "--oneshot"} is for one query. Add -q TEXT.`);
      const { converse } = await import("../chat/converse.ts");
      return converse({ request, place, quiet }, findEarlier, context);
    }

    const goal = await textOf(query);
    const depute = await context.open();
    const earlier = await findEarlier(depute);
    if (earlier && (await earlier.status()).orphaned) {
      note("The session's last task was cut off. Finishing it first.");
      await earlier.result();
    }
    let task: TaskHandle | undefined;
    const start = async () => {
      const asked = { ...request, oneshot };
      task = await (earlier
        ? earlier.respond(goal, { ...asked, interactive: false })
        : depute.submit({ ...asked, ...place, goal }));
      return task;
    };
    const code = await launch(start, { quiet }, context);
    note(`session_id: ${(await task?.status())?.session_id}`);
    return code;
  },
});
