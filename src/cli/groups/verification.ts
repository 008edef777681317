import { type Group, row } from "../row.ts";

export const verification: Group = {
  title: "Verification",
  rows: [
    row("verify", "Check a task again, or grade any agent's work", () => import("../commands/verify.ts")),
    row("decompose", "List the claims in a transcript", () => import("../commands/decompose.ts")),
    row("sessions list", "List sessions, newest first", () => import("../commands/sessions-list.ts")),
    row("sessions export", "Write transcripts in Hermes's format", () => import("../commands/sessions-export.ts")),
  ],
};
