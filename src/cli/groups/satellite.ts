import { type Group, row } from "../row.ts";

export const satellite: Group = {
  title: "Satellite",
  rows: [row("scope", "Check whether a brief is too much for one task", () => import("../commands/scope.ts"))],
};
