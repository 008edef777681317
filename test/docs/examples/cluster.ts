// Run by `npm run test:postgres`.
import { expect } from "vitest";
import { freshDatabase } from "../../postgres/support.ts";
import { example, fill } from "../example.ts";
import { createReader, NEWEST_TASK, REPAIRED } from "../reader.ts";

export const cluster = [
  example("docs/cluster.md", ["store:", "depute worker", "depute wait"], async (yaml, work, submit) => {
    const [worker, client, DATABASE_URL] = [await createReader(), await createReader(), await freshDatabase()];
    for (const machine of [worker, client]) machine.configure(yaml);
    client.sh("git clone -q --bare . ../api.git");
    await worker.type(`${work} &`, { DATABASE_URL, DEPUTE_HOST: "worker" });
    const lines = fill(submit, { "git@example.com:team": client.root, " ID": ` ${NEWEST_TASK}` });
    expect(await client.type(lines, { DATABASE_URL })).toContain("Repaired add.");
    expect(client.turns).toEqual([]);
    expect(client.sh("cd ../api.git; git show $(git branch --list 'depute/*'):add.js")).toBe(REPAIRED);
  }),

  example("docs/store.md", "store copy", async (lines) => {
    const { json, configure, type, sh } = await createReader();
    const { task_id } = await json("run", "Look around");
    configure(`store: { url: "${await freshDatabase()}" }`);
    await type(lines);
    sh("rm ~/.depute/journal.db*");
    expect(await json("list")).toMatchObject([{ task_id, status: "completed" }]);
  }),
];
