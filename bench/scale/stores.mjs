// The two stores that everything is timed on, and the model behind them.
import { copyFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { call, say } from "../../scripts/scripted-model.mjs";
import { fillStore } from "../lib/fill.mjs";
import { withStage } from "../lib/stage.mjs";

const STORED_TASKS = Number(process.env.BENCH_STORED_TASKS ?? 100_000);
/** With a task's start, answer and end, that makes over 50 events. */
const READS = 24;

/** A scene whose agents each read `reads` different files, and then answer. */
export const reading = (reads, content) => ({
  files: Object.fromEntries(Array.from({ length: reads }, (_, n) => [`note-${n}.txt`, content(n)])),
  respond: ({ step }) => (step < reads ? call("read_file", { path: `note-${step}.txt` }) : say("Done.")),
});
const SEED = reading(READS, (n) => `Note ${n}\n`);

export const BRIEF = "Go\n\n## Acceptance\n- `README.md` exists\n";

/** An agent that is told "Write NAME" writes that file. "Hold" gets no answer until `hold` is off, and the rest one at once. */
function scene(model) {
  function respond({ told, step }) {
    if (told.includes("Hold") && model.hold) return new Promise(() => {});
    const [, path] = /Write (\w+\.txt)/.exec(told) ?? [];
    return path && step === 0 ? call("write_file", { path, content: "Written\n" }) : say("Done.");
  }
  return { respond, files: { "brief.md": BRIEF } };
}

const journals = new Map();

/** A journal of `count` tasks, which is made once, and the id of its newest. */
async function journalOf(options, count) {
  async function make(stage) {
    await stage.time("run", "Go");
    if (count > 1) fillStore(stage.home, count);
    const [{ task_id }] = JSON.parse((await stage.time("list", "--json", "--limit", "1")).stdout);
    return { path: join(stage.home, "journal.db"), id: task_id };
  }
  if (!journals.has(count)) journals.set(count, await withStage(options, SEED, make));
  return journals.get(count);
}

/**
 * Runs `measure(stage, id, model)`, which yields `[name, unit, value]`, on a store of one task, for there to be an id,
 * and on a full one. One that removes tasks needs a `copy`.
 */
export const onBothStores =
  (measure, { copy = false } = {}) =>
  async (options) => {
    const figures = [];
    for (const [store, count] of Object.entries({ empty: 1, full: STORED_TASKS })) {
      const { path, id } = await journalOf(options, count);
      const model = { hold: true };
      await withStage(options, scene(model), async (stage) => {
        (copy ? copyFileSync : symlinkSync)(path, join(stage.home, "journal.db"));
        for await (const [name, unit, value] of measure(stage, id, model)) {
          figures.push([`${name}: ${unit}, ${store}`, value]);
        }
      });
    }
    return Object.fromEntries(figures.sort(([a], [b]) => a.localeCompare(b)));
  };
