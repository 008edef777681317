import { mkdir, realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import { DeputeError } from "../../core/errors.ts";
import { plain } from "../../core/text.ts";
import { writeWhole } from "../../host/files.ts";
import { resolveLinks } from "../../host/paths.ts";
import { isWithin } from "../../host/policy.ts";
import type { Depute } from "../../library/api.ts";
import type { Job, Run } from "../../library/cron/types.ts";

export const reportRoot = ({ settings }: Depute): string => settings.config.vault.path ?? settings.home;

/** The same for every attempt, so that a retry replaces its own file and no other. */
export const fileNameOf = (run: Run, suffix = ""): string =>
  `${run.scheduled_at.slice(0, 10)}-cron-${run.run_id}${suffix}.md`;

/** Whole or not at all, and never through a link that leaves reports/. */
export async function writeReport(root: string, path: string, text: string): Promise<string> {
  await mkdir(root, { recursive: true });
  const real = await realpath(root);
  const file = join(real, path);
  if (!isWithin(join(real, "reports"), resolveLinks(dirname(file)))) {
    throw new DeputeError("host_failed", `${dirname(file)} is a link that leads out of reports/. Make it a folder.`);
  }
  await mkdir(dirname(file), { recursive: true });
  await writeWhole(file, text);
  return file;
}

/** Falls back on the home: a vault that is out of reach must not hide a failure. */
export function writeErrorReport(depute: Depute, job: Job, run: Run, what: "run" | "delivery", error: string) {
  const facts = [
    `Name: ${job.name}`,
    `Schedule: ${job.schedule.display} (${job.timezone})`,
    `Slot: ${run.scheduled_at}`,
    `Task: ${run.task_id ?? "none was started"}`,
    "",
    error,
  ];
  // Indented, so that Markdown shows it as it is.
  const block = depute.mask(plain(facts.join("\n"))).replace(/^(?=.)/gm, "    ");
  const text = `# Cron job ${job.id}: the ${what} failed\n\n${block}\n\nSee \`depute cron runs ${job.id}\`.\n`;
  const path = `reports/errors/${fileNameOf(run, what === "run" ? "" : "-delivery")}`;
  return writeReport(reportRoot(depute), path, text).catch(() => writeReport(depute.settings.home, path, text));
}
