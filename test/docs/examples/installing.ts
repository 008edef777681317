// Blocks that need a fresh clone or an installed copy. `npm run test:package` runs them.
import { example } from "../example.ts";

export const INSTALLING = {
  firstLook: example("README.md", "npm start"),
  skill: example("docs/clients.md", "~/.claude/skills"),
  postgres: example("docs/cluster.md", "npm install"),
  chaos: example("docs/chaos.md", "npm run chaos"),
  page: example("docs/dashboard.md", "test:browser"),
};
