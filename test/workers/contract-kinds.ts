import { once } from "node:events";
import { resolve } from "node:path";
import { defineWorker } from "../../src/index.ts";
import { createServedWorld } from "../support/server.ts";
import { call, createWorld, hang, say } from "../support/world.ts";

const REPLIES = {
  answer: [say("Done.")],
  mend: [say("Done."), call("write_file", { path: "a.txt", content: "a" }), say("Done.")],
  hang: [hang],
  fail: [{ status: 400, error: "out of order" }],
};

async function builtIn(scenario) {
  const world = await createWorld({ agents: { "": REPLIES[scenario] } });
  return { world, hasBegun: () => world.turns.length > 0 };
}

/** A second depute, which works in the same folder. */
const remote = (entry) => async (scenario) => {
  const world = await createServedWorld({ agents: { "": REPLIES[scenario] }, server: { sandbox: false } });
  const { url, key, depute } = world.server;
  const env = { ...world.env, DEPUTE_HOME: `${world.home}-near`, FAR_KEY: key };
  return {
    world,
    worker: "far",
    open: { env, config: { workers: { far: entry(url) }, verify: { judge: false } } },
    hasBegun: () => world.turns.length > 0,
    isBusy: async () => (await depute.list()).some(({ status }) => status === "running"),
  };
};

/** One turn of a command. It leaves a process running, which names the world in its arguments. */
const TURN = `#!/bin/sh
sh -c 'sleep 60; :' "$2" </dev/null >/dev/null 2>&1 &
[ "$1" = mend ] && [ -e begun ] && touch a.txt
touch begun
[ "$1" = hang ] && wait
[ "$1" = fail ] && echo 'out of order' >&2 && exit 1
echo Done.
`;

const ACP_AGENT = resolve("test/support/acp-agent.mjs");

function acpArguments(scenario, marker) {
  if (scenario === "fail") return [ACP_AGENT, "out of order"];
  const first = [
    { spawn: `touch begun; sleep 60; : ${marker}` },
    scenario === "hang" ? { hang: true } : { say: "Done." },
  ];
  return [
    ACP_AGENT,
    JSON.stringify({ turns: { "Do the job": first, "": [{ run: "touch a.txt" }, { say: "Done." }] } }),
  ];
}

const local = (type, command, argumentsFor) => async (scenario) => {
  const world = await createWorld({ files: { "turn.sh": TURN } });
  const marker = `${world.root}/marker`;
  return {
    world,
    worker: "local",
    open: { config: { workers: { local: { type, command, args: argumentsFor(scenario, marker) } } } },
    hasBegun: () => world.exists("begun"),
    isBusy: () => world.sh("ps -A -ww -o args").includes(marker),
  };
};

async function defined(scenario) {
  const world = await createWorld();
  let hasBegun = false;
  const worker = defineWorker({
    name: "mine",
    async run({ isFirst, signal }) {
      hasBegun = true;
      if (scenario === "fail") throw new Error("out of order");
      if (scenario === "hang") await once(signal, "abort");
      if (isFirst) return "Done.";
      world.write("a.txt", "a");
      return { text: "Done.", calls: [{ name: "write_file", input: { path: "a.txt" }, output: "written" }] };
    },
  });
  return { world, worker: "mine", open: { workers: [worker] }, hasBegun: () => hasBegun };
}

/** Each sets up a worker of its kind to play one scenario: answer, mend, hang or fail. */
export const KINDS = {
  "built-in": builtIn,
  acp: local("acp", process.execPath, acpArguments),
  command: local("command", "./turn.sh", (...args) => args),
  gateway: remote((url) => ({ type: "gateway", url: `${url}/v1`, api_key_env: "FAR_KEY" })),
  bridge: remote((url) => ({ type: "bridge", url: `${url}/mcp`, token_env: "FAR_KEY" })),
  defined,
};
