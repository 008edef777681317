// Decomposing long transcripts, and what verifying costs beyond its checks in a large repository.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { say, shell } from "../../scripts/scripted-model.mjs";
import { figuresSuite, withStage } from "../lib/stage.mjs";

const range = (count) => Array.from({ length: count }, (_, index) => index);

/** A Claude Code session of shell calls. */
function session(calls) {
  const row = (type, content) => ({ type, sessionId: "bench", message: { role: type, content } });
  const steps = range(calls).flatMap((n) => [
    row("assistant", [
      { type: "tool_use", id: `call_${n}`, name: "Bash", input: { command: `node --test t/${n}.js` } },
    ]),
    row("user", [{ type: "tool_result", tool_use_id: `call_${n}`, content: `ok ${n} - a test\n`.repeat(10) }]),
  ]);
  return [row("user", "Fix the tests"), ...steps, row("assistant", [{ type: "text", text: "All tests pass." }])]
    .map((line, n) => `${JSON.stringify({ uuid: `u${n}`, parentUuid: n ? `u${n - 1}` : null, ...line })}\n`)
    .join("");
}

const decompose = (options) =>
  withStage(options, { respond: () => say("unused") }, async (stage) => {
    const figures = {};
    for (const calls of [10_000, 100_000]) {
      stage.write("session.jsonl", session(calls));
      const { wall, cpu, rss, stdout } = await stage.time("decompose", "session.jsonl", "--json");
      assert.equal(JSON.parse(stdout).claims.filter(({ kind }) => kind === "tool_execution").length, calls);
      Object.assign(figures, {
        [`${calls} calls, s`]: wall,
        [`${calls} calls, CPU s`]: cpu,
        [`${calls} calls, peak MB`]: rss,
      });
    }
    return figures;
  });

/** The check is a `grep`, which takes no time: all that is measured is the verifier's own. */
const BULLETS = ["`grep -q fixed src/0/0.js` passes", "Only files under src/ change"].flatMap((text) => [
  "--accept",
  text,
]);

const verifyUnder = (launcher) => (options) => {
  const sources = range(5000).map((n) => [`src/${n % 100}/${n}.js`, `export const value = ${n};\n`.repeat(150)]);
  const files = { ...Object.fromEntries(sources), ".gitignore": "node_modules\n" };
  const respond = ({ step }) => (step ? say("Edited.") : shell("echo // fixed >> src/0/0.js"));
  const config = { terminal: { sandbox: launcher !== "none" } };
  return withStage(options, { respond, files, config }, async (stage) => {
    if (launcher !== "none") stage.env.DEPUTE_SANDBOX = launcher;
    const content = randomBytes(15_000);
    for (const n of range(20_000)) stage.write(join("node_modules", `package-${n % 1000}`, `${n}.js`), content);
    const run = (...args) => stage.time("run", "Edit", "--json", ...args);
    const elsewhere = () => stage.time("verify", "--cwd", ".", "--base", "HEAD", "--json", ...BULLETS);

    stage.write("src/0/0.js", "// fixed\n");
    const [first, again] = [await elsewhere(), await elsewhere()];
    const [unverified, verified] = [await run(), await run(...BULLETS)];
    assert.equal(JSON.parse(again.stdout).confidence, "PERFECT");
    assert.equal(JSON.parse(verified.stdout).report.confidence, "PERFECT");
    return {
      "added to a run, s": verified.wall - unverified.wall,
      "added to a run, CPU s": verified.cpu - unverified.cpu,
      "verify --cwd, first time, s": first.wall,
      "verify --cwd, first time, CPU s": first.cpu,
      "verify --cwd, again, s": again.wall,
      "verify --cwd, again, CPU s": again.cpu,
    };
  });
};

const launchers = [...(process.platform === "darwin" ? ["seatbelt"] : ["bubblewrap", "landlock"]), "none"];

export default figuresSuite({ decompose, ...Object.fromEntries(launchers.map((name) => [name, verifyUnder(name)])) });
