import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { findServer } from "../../doors/server/record.ts";
import { addBrief } from "../../doors/vault/index.ts";
import { askGit } from "../../host/git.ts";
import { usageError } from "../command.ts";
import { note } from "../output.ts";
import { briefTextOf, refuseHiddenChecks } from "./brief-text.ts";
import type { Send } from "./options.ts";

export const send: Send = async (request, options, { open, show, hint }) => {
  const depute = await open();
  const { home, config } = depute.settings;
  const served = config.vault.path;
  const vault = options.vault === undefined ? served : resolve(options.vault);
  if (!vault)
    throw usageError("No vault is set. Add --vault DIR, set vault.path in config.yaml, or use --via subprocess.");
  const cwd = resolve(request.cwd ?? ".");
  // A vault takes only a project as a Repo. A brief without one gets a folder of its own.
  const isProject = request.cwd !== undefined || (await askGit(["rev-parse", "--git-dir"], { cwd })) !== undefined;
  if (!existsSync(cwd)) throw usageError(`${cwd} does not exist. Give --cwd the project's folder.`);
  const { text, brief } = await briefTextOf(request, isProject ? cwd : undefined);
  refuseHiddenChecks(request, brief, "vault");
  if (brief.fields.repo && request.cwd) throw usageError("The brief names its own Repo. Leave out --cwd.");

  const path = await addBrief(vault, { text: depute.mask(text), name: options.name });
  await show({ transport: "vault", vault, path }, () => path);
  if (!isProject && !brief.fields.repo)
    note("This folder is no git repository, so the work will be done in the vault's work/.");
  if (vault !== served || !findServer(home)) {
    const next = `Unless something else watches it, the brief waits for: ${hint(`vault run ${vault}`)}`;
    note(`No server of this profile is working this vault. ${next}`);
  }
  return 0;
};
