// The built dashboard in Chromium: how soon it paints, how it scrolls, how soon an event shows, and what it weighs.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { call, say } from "../../scripts/scripted-model.mjs";
import { launchChromium } from "../../test/browser/chromium.mjs";
import { fillStore } from "../lib/fill.mjs";
import { median } from "../lib/measure.mjs";
import { serve } from "../lib/served.mjs";
import { DIST, figuresSuite, withStage } from "../lib/stage.mjs";

const [TASKS, STEPS, CHILDREN] = [100_000, 5000, 1000];
const CALLS_A_REPLY = 100;
const range = (count) => Array.from({ length: count }, (_, index) => index);

/** Serves the stage's home, and runs `use(open)`. `open(hash, selector)` loads a signed-in page with a cold cache. */
async function withBrowser(stage, use) {
  const { url, key, send } = await serve(stage);
  const { token } = JSON.parse(await send("/api/session", { key }));
  const browser = await launchChromium();
  async function open(hash, selector) {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    await page.addInitScript(prepare, { token, selector });
    await page.goto(`${url}/${hash}`);
    return { page, shownMs: await page.evaluate(() => globalThis.shown) };
  }
  return use(open).finally(() => browser.close());
}

/** Runs in the page. `painted(find)` resolves with the time of the first frame after `find` finds something. */
function prepare({ token, selector }) {
  localStorage.setItem("depute-token", token);
  globalThis.painted = (find) =>
    new Promise((resolve, reject) => {
      const look = () => (find() ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(look));
      setTimeout(() => reject(new Error("nothing showed in 30 s")), 30_000);
      requestAnimationFrame(look);
    });
  globalThis.shown = globalThis.painted(() => document.querySelector(selector));
}

/** Runs in the page. */
async function loadTimes() {
  await globalThis.painted(() => performance.getEntriesByName("first-contentful-paint").length);
  return {
    paintMs: performance.getEntriesByName("first-contentful-paint")[0].startTime,
    listMs: performance.getEntriesByType("resource").find(({ name }) => name.includes("/api/tasks")).duration,
  };
}

const paint = (options) =>
  withStage(options, { respond: () => say("Done.") }, async (stage) => {
    await stage.time("run", "Go");
    fillStore(stage.home, TASKS);
    return withBrowser(stage, async (open) => {
      const samples = [];
      for (const _ of range(5)) {
        const { page, shownMs } = await open("#/", 'a[href^="#/tasks/"]');
        samples.push({ shownMs, ...(await page.evaluate(loadTimes)) });
        await page.close();
      }
      return {
        "100,000 tasks, first contentful paint, ms": median(samples.map(({ paintMs }) => paintMs)),
        "of the wait for rows, the API's reply, ms": median(samples.map(({ listMs }) => listMs)),
        "to the first rows painted, ms": median(samples.map(({ shownMs }) => shownMs)),
        "the same, with a browser and a server just started, ms": samples[0].shownMs,
      };
    });
  });

/** Runs in the page. Scrolls a box at the speed of a flick, through rows not yet seen, and returns each frame's time. */
async function scrollFrames(box) {
  const nextFrame = () => new Promise(requestAnimationFrame);
  box.scrollIntoView();
  const step = box.scrollTop > 0 ? -100 : 100;
  const frames = [];
  for (let last = await nextFrame(); frames.length < 240; ) {
    box.scrollTop += step;
    const now = await nextFrame();
    frames.push(now - last);
    last = now;
  }
  return frames;
}

const scrolling = (scene, box, lastRow) => (options) =>
  withStage(options, scene, async (stage) => {
    // A summarised conversation would lose the script its count of steps.
    const path = join(stage.home, "config.yaml");
    const config = JSON.parse(readFileSync(path, "utf8"));
    stage.write(path, JSON.stringify({ ...config, model: { ...config.model, context_length: 10_000_000 } }));
    const task = await (await (await stage.open()).submit({ goal: "Go" })).result();
    assert.equal(task.result, "Done.", task.error);
    return withBrowser(stage, async (open) => {
      const { page, shownMs } = await open(`#/tasks/${task.task_id}`, lastRow(task));
      await sleep(500);
      assert.equal(await page.getByText("Jump to the end").count(), 0, "the transcript lost its end");
      const frames = (await page.locator(box).evaluate(scrollFrames)).sort((a, b) => a - b);
      return {
        "to the last row, ms": shownMs,
        "a frame while scrolling, median ms": median(frames),
        "95th percentile, ms": frames[Math.floor(0.95 * frames.length)],
        "slowest, ms": frames.at(-1),
      };
    });
  });

function readMany({ step }) {
  if (step === STEPS / CALLS_A_REPLY) return say("Done.");
  const read = (n) => ({
    name: "read_file",
    args: { path: "lines.txt", offset: step * CALLS_A_REPLY + n + 1, limit: 1 },
  });
  return { calls: range(CALLS_A_REPLY).map(read) };
}

const transcript = scrolling(
  { respond: readMany, files: { "lines.txt": range(STEPS).join("\n") } },
  ".task-steps",
  () => `#step-${STEPS}`,
);

function fanOut({ tools, step }) {
  if (step > 0 || !tools.includes("delegate_task")) return say("Done.");
  return call("delegate_task", { tasks: range(CHILDREN).map((n) => ({ goal: `Piece ${n}` })) });
}

const tree = scrolling(
  { respond: fanOut, config: { delegation: { max_concurrent_children: CHILDREN } } },
  ".task-lanes",
  ({ children }) => `.task-lanes a[href$="${children[CHILDREN - 1]}"]`,
);

/** The event is written by another process than the server's, which is the slower way for it to arrive. */
const event = (options) =>
  withStage(options, { respond: () => new Promise(() => {}) }, async (stage) => {
    const task = await (await stage.open()).submit({ goal: "Go" });
    return withBrowser(stage, async (open) => {
      const { page } = await open(`#/tasks/${task.id}`, ".task-step");
      const samples = [];
      for (const text of range(15).map((n) => `Message ${n}.`)) {
        const seenAt = page.evaluate(async (text) => {
          await globalThis.painted(() => document.querySelector(".task-steps").textContent.includes(text));
          return Date.now();
        }, text);
        await sleep(300 + Math.random() * 100);
        const sentAt = Date.now();
        await task.steer(text);
        samples.push((await seenAt) - sentAt);
      }
      return { "an event to its paint, ms": median(samples), "the slowest of 15, ms": Math.max(...samples) };
    });
  });

async function size() {
  const folder = join(DIST, "web", "assets");
  const scripts = readdirSync(folder).filter((name) => name.endsWith(".js"));
  const bytes = scripts.reduce((sum, name) => sum + gzipSync(readFileSync(join(folder, name))).length, 0);
  return { "all script, gzipped, KB": bytes / 1000 };
}

export default figuresSuite({ paint, transcript, tree, event, size });
