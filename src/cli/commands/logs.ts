import type { TreeEvent } from "../../library/api.ts";
import { defineCommand } from "../command.ts";
import { shortId } from "../format.ts";
import { note, print, printJson } from "../output.ts";
import { trapSignals } from "../signals.ts";
import { showEvent } from "../transcript.ts";

export const command = defineCommand({
  arguments: ["ID"],
  options: {
    follow: { short: "f", help: "Go on live until the task ends" },
    all: { short: "a", help: "Add the children's transcripts" },
  },
  examples: ["depute logs 3f9a1c2e -f"],
  async run([id], { follow = false, all = false, json }, { open, hint }) {
    const task = await (await open()).task(id);
    if (follow && (await task.status()).orphaned) {
      note(`No runner has this task. To go on: ${hint(`resume ${shortId(task.id)}`)}`);
    }
    const left = new AbortController();
    let exitCode = 0;
    process.stdout.once("error", () => left.abort());
    void trapSignals().then((interruption) => {
      exitCode = interruption.exitCode;
      left.abort();
    });

    const events: TreeEvent[] = [];
    for await (const event of task.events({ follow, children: all, signal: left.signal })) {
      if (json) events.push(event);
      else print(showEvent(event, all));
    }
    if (json) printJson(events);
    return exitCode;
  },
});
