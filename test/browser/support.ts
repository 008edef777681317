import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { serveCli } from "../support/server.ts";
import { createWorld } from "../support/world.ts";
import { launchChromium, SCREENS, watchRequests } from "./chromium.mjs";

let browser: Browser;

/** One Chromium for the file that calls this. */
export function useChromium() {
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());
}

/** A page with empty storage. The test fails if it throws, breaks its policy, or asks for anything but its own files and API. */
export async function newPage(server, options = {}) {
  const context = await browser.newContext({ viewport: SCREENS.wide, reducedMotion: "reduce", ...options });
  context.setDefaultTimeout(20_000);
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  context.on("request", (request) => {
    const { origin, pathname, href } = new URL(request.url());
    const isOwn = origin === server.url && /^\/(?:$|assets\/|api\/|favicon\.ico$)/.test(pathname);
    const isSignIn = /^file:.*\/depute-sign-in\.html$/.test(href);
    if (!(isOwn || isSignIn) || href.includes(server.key)) faults.push(`Requested ${href}`);
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  const settled = watchRequests(page);
  async function visit(hash) {
    await page.goto(`${server.url}/${hash}`);
    await settled();
  }
  /** Resolves once the text is visible. */
  const sees = (text, within = page) => within.getByText(text).filter({ visible: true }).first().waitFor();
  return { page, settled, visit, sees, button: (name) => page.getByRole("button", { name }) };
}

/** Signs in as the link from `depute ui` does. */
export async function signedInPage(server, options) {
  const tab = await newPage(server, options);
  const headers = { authorization: `Bearer ${server.key}` };
  const { ticket } = await (await fetch(`${server.url}/api/ticket`, { method: "POST", headers })).json();
  await tab.visit(`#ticket=${ticket}`);
  await tab.page.getByRole("navigation").first().waitFor();
  return tab;
}

/** A world, its built server, the library on the same home, and a signed-in page. */
export async function createDashboard(options) {
  const world = await createWorld(options);
  const [server, depute] = await Promise.all([serveCli(world), world.open()]);
  return { world, server, depute, ...(await signedInPage(server)) };
}
