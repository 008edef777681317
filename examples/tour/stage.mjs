// The tour's surroundings: a copy of the sample shop, a depute home, the scripted model and the built CLI.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { startScriptedModel } from "../../scripts/scripted-model.mjs";
import { SCRIPT } from "./script.mjs";

/** The user's own models, proxies and git settings have no part in the tour. */
const NOT_INHERITED = /^(DEPUTE|OPENAI|ANTHROPIC|OPENROUTER|GIT)_|_PROXY$/i;

export async function setStage({ cli, thinkingMs }) {
  const root = mkdtempSync(join(tmpdir(), "depute-tour-"));
  process.once("exit", () => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));
  const [cwd, home] = [join(root, "shop"), join(root, "home")];
  const inherited = Object.entries(process.env).filter(([name]) => !NOT_INHERITED.test(name));
  const env = { ...Object.fromEntries(inherited), DEPUTE_HOME: home, GIT_CONFIG_GLOBAL: "/dev/null" };

  cpSync(new URL("shop", import.meta.url), cwd, { recursive: true });
  const git = (...args) => execFileSync("git", args, { cwd, env, stdio: "pipe" });
  git("init");
  git("add", ".");
  git("-c", "user.name=Tour", "-c", "user.email=tour@example.com", "commit", "-m", "Start the shop");

  const requests = [];
  const model = await startScriptedModel((turn) => {
    const goal = Object.keys(SCRIPT).find((one) => turn.told.includes(one));
    const reply = SCRIPT[goal]?.[turn.step];
    if (!reply) return { status: 400, error: "The tour's script has no reply for this step." };
    requests.push(`${goal} ${turn.step}`);
    return { ...(typeof reply === "function" ? reply(turn) : reply), delayMs: thinkingMs };
  });
  const config = {
    model: { default: "scripted", provider: "custom", base_url: model.url, price: { input: 0, output: 0 } },
    verify: { judge: false },
  };
  mkdirSync(home);
  writeFileSync(join(home, "config.yaml"), JSON.stringify(config));

  let latest;
  return {
    /** One entry for each reply that the model was asked for. */
    requests,
    ordersPlaced: () => readFileSync(join(cwd, "orders.csv"), "utf8").trim().split("\n").length - 1,
    /** Starts depute on the user's screen. With `--json`, its result is kept for the tour instead. */
    depute(...args) {
      const stdio = ["ignore", args.includes("--json") ? "pipe" : 1, 1];
      const child = spawn(process.execPath, [cli, ...args], { cwd, env, stdio });
      const done = Promise.all([once(child, "close"), child.stdout && text(child.stdout)]);
      latest = { child, done: done.then(([[code], json]) => ({ code, json: json && JSON.parse(json) })) };
      return latest;
    },
    async close() {
      latest?.child.kill();
      await latest?.done;
      model.close();
    },
  };
}
