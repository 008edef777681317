import * as z from "../core/schema.ts";
import type { TaskToolContext } from "../core/worker.ts";
import { defineTool } from "./define.ts";

function inputSchema() {
  const text = z.optional(z.string());
  const names = z.optional(z.array(z.string()));
  // Loose, so that an argument that would change what the job does is refused and not dropped.
  return z.looseObject({
    action: z.enum(["create", "list", "update", "pause", "resume", "remove", "run"]),
    job_id: text,
    schedule: text,
    timezone: text,
    prompt: text,
    name: text,
    repeat: z.optional(z.int().check(z.gte(0))),
    deliver: text,
    skills: names,
    enabled_toolsets: names,
    workdir: text,
  });
}

export type CronRequest = z.infer<ReturnType<typeof inputSchema>>;

export const createCronjob = (act: (request: CronRequest, context: TaskToolContext) => Promise<unknown>) =>
  defineTool<CronRequest, TaskToolContext>({
    name: "cronjob",
    toolset: "cronjob",
    description:
      'Schedule work, when the user asks. schedule: "0 9 * * 1", "every 2h", "in 30m" or an ISO time. ' +
      "Each run sees only its prompt.",
    afterCrash: "adopt",
    input: inputSchema,
    run: act,
  });
