import { expect, test } from "vitest";
import { testExamples } from "../test/docs/example.ts";
import { outside } from "../test/docs/examples/outside.ts";
import { spanIn } from "../test/docs/pages.ts";
import { createReader } from "../test/docs/reader.ts";
import { toolOf } from "./tools.mjs";

testExamples(outside);

test.each([
  ["zsh", "autoload compinit; compinit -u", "echo $_comps[depute]", "_depute"],
  ["fish", "true", 'complete -C "depute dis"', "dispatch"],
])("%s takes its line of completion", async (shell, before, ask, answer) => {
  const { type } = await createReader();
  const LINES = [before, spanIn("docs/install.md", `completion ${shell}`), ask].join("\n");
  expect(await type(`${toolOf(shell)} -c "$LINES"`, { LINES })).toContain(answer);
});

test("Compose accepts the cluster's file", async () => {
  const { type, root, env } = await createReader();
  // `config` needs no daemon.
  env.DOCKER_HOST = `unix://${root}/absent.sock`;
  const variables = { POSTGRES_PASSWORD: "a", API_SERVER_KEY: "b", ANTHROPIC_API_KEY: "c", PROJECT: "/srv/api" };
  const file = `${process.cwd()}/examples/cluster/compose.yaml`;
  const { services } = JSON.parse(await type(`${toolOf("docker-compose")} -f ${file} config --format json`, variables));
  expect(Object.keys(services)).toEqual(["postgres", "server", "worker"]);
  expect(services.worker.environment.DATABASE_URL).toBe("postgres://depute:a@postgres/depute");
});
