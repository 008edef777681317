import { resolve } from "node:path";
import { readTextFile } from "../../config/index.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Depute, TaskHandle } from "../../library/api.ts";
import { QUIET } from "../attend.ts";
import { defineCommand, usageError } from "../command.ts";
import { launch } from "../launch.ts";
import { note } from "../output.ts";
import { textOf } from "../stdin.ts";
import { PLACE_OPTIONS, placeOf, refuseToMove, TASK_OPTIONS, taskOptionsOf } from "../task-options.ts";

async function latestIn(depute: Depute, folder = "."): Promise<string> {
  const cwd = resolve(folder);
  const latest = (await depute.list({ limit: 200 })).find((task) => task.cwd === cwd && task.door === "cli");
  if (!latest) throw usageError(`No recent conversation took place in ${cwd}. Name one with --resume ID.`);
  return latest.task_id;
}

export const command = defineCommand({
  arguments: [],
  options: {
    query: { short: "q", value: "TEXT|-", help: "Ask one thing, report like `run`, and exit" },
    "query-file": { value: "FILE|-", help: "The same, with the text from a file" },
    ask: { short: "z", value: "TEXT|-", help: "The same as -Q --oneshot -q TEXT" },
    oneshot: { help: "With -q: allow only delegation.oneshot_max_children children" },
    resume: { short: "r", value: "ID", help: "Go on with this task's or session's conversation" },
    continue: { short: "c", help: "Go on with the latest conversation in this folder" },
    ...TASK_OPTIONS,
    ...PLACE_OPTIONS,
    ...QUIET,
  },
  examples: ["depute chat", "depute chat --resume 3f9a1c2e", 'depute chat -Q -q "Summarise README.md" --timeout 90s'],
  async run(_, options, context) {
    const { ask, "query-file": file, resume, json } = options;
    const [query, another] = [options.query, ask, file].filter((given) => given !== undefined);
    if (another !== undefined) throw usageError("Give only one of -q, -z and --query-file.");
    if (resume !== undefined && options.continue) throw usageError("Give --resume or --continue, not both.");
    const [oneshot, quiet] = ask === undefined ? [options.oneshot, options.quiet] : [true, true];
    const [request, place] = [taskOptionsOf(options), placeOf(options)];

    /** The latest task of the session to go on with. */
    async function findEarlier(depute: Depute) {
      const id = options.continue ? await latestIn(depute, place.cwd) : resume;
      if (id === undefined) return undefined;
      const task = await (await depute.task(id)).status();
      refuseToMove(task, options.continue ? { ...options, cwd: undefined } : options);
      return depute.task(task.session_id);
    }

    if (query === undefined) {
      if (json || oneshot) throw usageError(`${json ? "--json" : "--oneshot"} is for one query. Add -q TEXT.`);
      const { converse } = await import("../chat/converse.ts");
      return converse({ request, place, quiet }, findEarlier, context);
    }

    const goal =
      file === undefined || file === "-"
        ? await textOf(query)
        : readTextFile(file, { what: "query", maxBytes: LIMITS.briefBytes });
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
