import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

export function launchChromium() {
  const folders = process.env.PATH.split(delimiter);
  const candidates = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  const executablePath = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!executablePath) throw new Error("Chromium is not on PATH. Install it, or set CHROMIUM to its path.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export const SCREENS = { wide: { width: 1360, height: 860 }, narrow: { width: 390, height: 844 } };

/** Resolves once the page has drawn what it asked for. Its stream of changes never ends, so that does not count. */
export function watchRequests(page) {
  const open = new Set();
  page.on("request", (request) => request.url().endsWith("/api/changes") || open.add(request));
  for (const event of ["requestfinished", "requestfailed"]) page.on(event, (request) => open.delete(request));
  return async function settled() {
    for (let quiet = 0, tries = 0; quiet < 3 && tries < 200; tries++) {
      await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn, 30))));
      quiet = open.size === 0 ? quiet + 1 : 0;
    }
  };
}
