import { projectSecrets } from "../config/secrets.ts";
import { createMask, type Mask } from "../core/secrets.ts";

const REREAD_MS = 1000;

/** A mask over the home's secrets, which learns those of each folder that a task works in. */
export function growingMask(initial: readonly string[]): { mask: Mask; learnFrom(folder: string): void } {
  const secrets = new Set(initial);
  let current = createMask(secrets);
  let last = { folder: "", at: 0 };
  return {
    mask: Object.assign((text: string) => current(text), { spellings: () => current.spellings?.() ?? [] }),
    learnFrom(folder) {
      if (folder === last.folder && Math.abs(Date.now() - last.at) < REREAD_MS) return;
      last = { folder, at: Date.now() };
      const known = secrets.size;
      for (const secret of projectSecrets(folder)) secrets.add(secret);
      if (secrets.size > known) current = createMask(secrets);
    },
  };
}
