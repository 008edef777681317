import { type Group, row } from "../row.ts";

export const satellite: Group = {
  title: "Satellite",
  rows: [
    row(
      "dispatch",
      "Send a brief to a bridge, verify the result and correct it",
      () => import("../commands/dispatch.ts"),
    ),
    row("watch", "Follow a task on a bridge until it ends", () => import("../commands/watch.ts")),
    row("scope", "Check whether a brief is too much for one task", () => import("../commands/scope.ts")),
  ],
};
