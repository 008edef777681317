// Plays one scenario through the library. Only the model is scripted.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { call, say, shell, startScriptedModel } from "../scripts/scripted-model.mjs";

async function put(path, content) {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, content, { mode: content.startsWith("#!") ? 0o755 : 0o644 });
}

/** Each agent is known by the number in its goal. The top one is 0. */
function startWorker(scenario, cwd) {
  const agents = [replies(scenario)];
  function* replies({ steps = [], answer = "Done." }) {
    for (const step of steps) {
      if (typeof step === "string") yield shell(step);
      else if (step.write) {
        const [path, content] = step.write;
        if (existsSync(join(cwd, path))) yield call("read_file", { path });
        yield call("write_file", { path, content });
      } else {
        const part = agents.push(replies(step.child)) - 1;
        const role = step.child.steps?.some(({ child }) => child) ? "orchestrator" : undefined;
        yield call("delegate_task", { goal: `Do part ${part} of the job.`, role });
      }
    }
    while (true) yield say(answer);
  }
  return startScriptedModel(({ told }) => agents[told.match(/Do part (\d+) of the job/)?.[1] ?? 0].next().value);
}

/** Every call of the task's tree, in the order that they ended. */
async function callsOf(handle) {
  const events = [];
  for await (const event of handle.events({ follow: false, children: true })) events.push(event);
  const asked = events.flatMap(({ message }) => message?.calls ?? []);
  const inputs = new Map(asked.map(({ id, arguments: input }) => [id, JSON.parse(input)]));
  return events
    .filter(({ type }) => type === "tool.finished")
    .sort((a, b) => a.at - b.at)
    .map(({ name, callId, output }) => ({ name, input: inputs.get(callId), result: JSON.parse(output) }));
}

export async function play(scenario, { openDepute, path }) {
  // Not under /tmp, which the sandbox replaces.
  const root = await realpath(await mkdtemp("/var/tmp/depute-eval-"));
  const [cwd, home, user] = ["project", "home", "user"].map((name) => join(root, name));
  const env = { PATH: path, HOME: user, LANG: "C.UTF-8", NO_COLOR: "1" };
  const worker = await startWorker(scenario, cwd);
  let depute;
  try {
    await mkdir(cwd);
    await put(join(user, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
    await put(join(user, ".npmrc"), "update-notifier=false\noffline=true\n");
    for (const [name, content] of Object.entries(scenario.files ?? {})) await put(join(cwd, name), content);
    if (scenario.git !== false) {
      const commit = "git init -q -b main && git add -A && git commit -q --allow-empty -m base";
      await promisify(execFile)("sh", ["-c", commit], { cwd, env });
    }
    const config = {
      model: { default: "scripted", provider: "custom", base_url: worker.url, api_key: "dummy-key-for-the-eval" },
      verify: { judge: false, max_loops: 0 },
      delegation: { max_spawn_depth: 3 },
    };
    depute = await openDepute({ home, cwd, env, config });
    const acceptance = scenario.bullets.map(({ text }) => text);
    const handle = await depute.submit({ goal: "Do the job.", acceptance, timeoutSeconds: 300 });
    const { report, error, exit_reason } = await handle.result();
    if (exit_reason !== "completed") throw new Error(`${exit_reason}: ${error}`);
    const requirements = report.claims.filter(({ kind }) => kind === "user_requirement");
    if (requirements.length !== acceptance.length) {
      throw new Error(`${acceptance.length} bullets became ${requirements.length} requirements`);
    }
    const bullets = scenario.bullets.map((bullet, index) => ({ ...bullet, claim: requirements[index] }));
    return { scenario, report, bullets, calls: await callsOf(handle) };
  } finally {
    await depute?.close();
    worker.close();
    await rm(root, { recursive: true, force: true, maxRetries: 5 });
  }
}
