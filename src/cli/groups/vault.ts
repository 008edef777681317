import { type Group, row } from "../row.ts";

export const vault: Group = {
  title: "Vault",
  rows: [
    row("vault init", "Make a folder for briefs and reports", () => import("../commands/vault-init.ts")),
    row("vault add", "Put a brief in a vault", () => import("../commands/vault-add.ts")),
    row("vault run", "Work the pending briefs to the end", () => import("../commands/vault-run.ts")),
    row("vault watch", "Work briefs as they arrive", () => import("../commands/vault-watch.ts")),
    row("vault status", "Show each brief's state, from the files", () => import("../commands/vault-status.ts")),
  ],
};
