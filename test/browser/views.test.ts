import { hostname } from "node:os";
import { dirname } from "node:path";
import axe from "axe-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { CLI } from "../support/world.ts";
import { SCREENS } from "./chromium.mjs";
import { startDemo, viewsOf } from "./demo.mjs";
import { newPage, signedInPage, useChromium } from "./support.ts";

let demo: Awaited<ReturnType<typeof startDemo>>;
useChromium();
beforeAll(async () => {
  demo = await startDemo(dirname(CLI));
});
afterAll(() => demo?.close());

test("each filter narrows the list, and survives a reload", async () => {
  const { page, visit, sees } = await signedInPage(demo);
  const titles = () =>
    page.getByRole("region", { name: "All tasks" }).getByRole("table").getByRole("link").allInnerTexts();
  const choose = (name, value) => page.getByRole("combobox", { name }).selectOption(value);
  await choose("Status", "failed");
  await expect.poll(titles).toHaveLength(2);
  await choose("Door", "gateway");
  await expect.poll(titles).toEqual(["Upgrade the payment client to v9"]);
  await page.reload();
  await expect.poll(titles).toEqual(["Upgrade the payment client to v9"]);
  await visit("#/");
  await choose("Verdict", "FEEDBACK");
  await expect.poll(titles).toEqual(["Fix the rounding of refunds"]);
  await visit("#/");
  await page.getByRole("searchbox").fill("unused");
  await expect.poll(titles).toEqual(["Find unused exports"]);
  await page.getByRole("searchbox").fill("100% & more");
  await sees("No task matches");
});

test("a task shows its tree, transcript, report, diff and cost", async () => {
  const { page, visit, sees, button } = await signedInPage(demo);
  await visit(`#/tasks/${demo.ids.tree}`);
  const lanes = page.getByLabel("Tasks of the tree");
  await expect.poll(() => lanes.getByRole("link").count()).toBe(4);
  await lanes.getByRole("img", { name: /crash.*correction/ }).waitFor();
  for (const text of ["3 of 3 met", "+  return count <= limit;", "claude-sonnet-4-5"]) await sees(text);

  const steps = page.getByLabel("Steps", { exact: true });
  await sees("I will read the current limiter first.", steps);
  expect(await steps.getByText("return true").count()).toBe(0);
  await page.getByText(/^\d+ tool calls/).click();
  await button("Show the call").first().click();
  await sees("return true", steps);

  await lanes.getByRole("link", { name: "Document the 429 reply" }).click();
  await page.getByRole("heading", { name: "Document the 429 reply" }).waitFor();
});

test("the other views show their data", async () => {
  const { visit, sees } = await signedInPage(demo);
  for (const [hash, ...texts] of [
    ["#/", /needs a person/i],
    ["#/schedules", "stale-prs", "weekly-digest", "failed"],
    ["#/vault", "Write the changelog", /overdue/i],
    ["#/runners", hostname()],
    ["#/spend", "gpt-5", "local-coder", /unknown/i],
  ]) {
    await visit(hash);
    for (const text of texts) await sees(text);
  }
});

test("what an agent wrote stays text", async () => {
  const { page, visit, sees, settled } = await signedInPage(demo);
  for (const hash of ["#/", `#/tasks/${demo.ids.hostile}`]) {
    await visit(hash);
    await sees("<script>");
    await page.locator("details").evaluateAll((folds) => folds.map((fold) => fold.setAttribute("open", "")));
    await settled();
    expect(await page.locator("main script, main img, main a:not([href^='#/'])").count()).toBe(0);
    expect(await page.title()).not.toBe("obeyed");
    for (const control of "\u001b\u0007\u202e") expect(await page.locator("main").textContent()).not.toContain(control);
  }
  await sees("![chart](/obeyed.svg)");
});

test("the keyboard alone finds a task and unfolds a call", async () => {
  const { page, sees } = await signedInPage(demo);
  async function tabTo(target) {
    await target.waitFor();
    for (let presses = 0; presses < 80; presses++) {
      await page.keyboard.press("Tab");
      if (await target.evaluate((element) => element === document.activeElement)) return;
    }
    throw new Error(`Tab never reached ${target}`);
  }
  await tabTo(page.getByRole("searchbox"));
  await page.keyboard.type("Add rate");
  const list = page.getByRole("region", { name: "All tasks" });
  await expect.poll(() => list.getByRole("row").count()).toBe(2);
  await tabTo(list.getByRole("link", { name: "Add rate limiting" }));
  expect(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle)).not.toBe("none");
  await page.keyboard.press("Enter");
  const steps = page.getByLabel("Steps", { exact: true });
  await tabTo(steps.locator("summary", { hasText: "read_file" }));
  await page.keyboard.press("Enter");
  await sees("return true", steps);
});

async function faultsOf(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  return page.evaluate(async () => {
    const { violations } = await window.axe.run({ resultTypes: ["violations"], preload: false });
    const { scrollWidth, clientWidth } = document.documentElement;
    return [
      ...violations.flatMap(({ id, nodes }) =>
        nodes.map(({ target, failureSummary }) => `${id}: ${target}: ${failureSummary}`),
      ),
      ...(scrollWidth > clientWidth ? ["The page scrolls sideways"] : []),
    ];
  });
}

test.each([
  ["wide", "light"],
  ["narrow", "dark"],
])("every view passes axe and fits its screen, %s and %s", async (screen, colorScheme) => {
  const options = { viewport: SCREENS[screen], colorScheme };
  const stranger = await newPage(demo, options);
  await stranger.visit("");
  await stranger.button("Sign in").waitFor();
  expect.soft(await faultsOf(stranger.page), "sign-in").toEqual([]);
  const { page, visit } = await signedInPage(demo, options);
  for (const [view, hash] of Object.entries(viewsOf(demo))) {
    await visit(hash);
    await page.getByRole("heading", { level: 1 }).waitFor();
    expect.soft(await faultsOf(page), view).toEqual([]);
  }
});
