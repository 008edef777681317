import { defineCommand, usageError } from "../command.ts";
import { trapSignals } from "../signals.ts";

export const command = defineCommand({
  arguments: [],
  options: {
    labels: { value: "A,B", help: "Also take the tasks that ask for these labels" },
    "max-running": { value: "N", help: "The most tasks to run at once (default: engine.max_running)" },
    "until-idle": { value: "ID", help: "Start with this task, and exit when none is left" },
  },
  examples: ["depute worker", "depute worker --labels gpu,eu --max-running 16"],
  async run(_, { labels = "", "max-running": maxRunning, "until-idle": id }, { open }) {
    if (maxRunning === 0) throw usageError("--max-running takes a whole number above 0.");
    if (id !== undefined && (labels || maxRunning)) throw usageError("--until-idle takes no other option.");
    const depute = await open();
    const signalled = trapSignals();
    if (id !== undefined) return (await Promise.race([signalled, depute.workUntilIdle(id)]))?.exitCode ?? 0;

    await depute.work({
      labels: labels.split(",").flatMap((label) => label.trim() || []),
      maxRunning,
    });
    process.stderr.write("Waiting for tasks. Ctrl-C or SIGTERM hands them over.\n");
    // Closing, which follows, puts its tasks back in the queue.
    const { signal, exitCode } = await signalled;
    return signal === "SIGTERM" ? 0 : exitCode;
  },
});
