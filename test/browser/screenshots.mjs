// Usage: node test/browser/screenshots.mjs FOLDER [PATTERN]
// Builds the working tree, and writes VIEW-{wide,narrow}-{light,dark}.png for each name that matches the pattern.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { launchChromium, SCREENS, watchRequests } from "./chromium.mjs";
import { startDemo, viewsOf } from "./demo.mjs";

const [folder = "screenshots", pattern = ""] = process.argv.slice(2);
const wanted = new RegExp(pattern);

async function shootAll(browser, demo) {
  const page = await browser.newPage({ reducedMotion: "reduce" });
  const settled = watchRequests(page);
  page.on("pageerror", (error) => console.error(error));
  page.on("console", (message) => message.type() === "error" && console.error(message.text()));

  const looksOf = (view) =>
    Object.keys(SCREENS)
      .flatMap((screen) =>
        ["light", "dark"].map((colorScheme) => ({ screen, colorScheme, name: `${view}-${screen}-${colorScheme}` })),
      )
      .filter(({ name }) => wanted.test(name));
  async function shoot(view) {
    for (const { screen, colorScheme, name } of looksOf(view)) {
      await page.setViewportSize(SCREENS[screen]);
      await page.emulateMedia({ colorScheme });
      await settled();
      // Long lists draw only what is on screen, so the screen grows to hold the page.
      const height = await page.evaluate(() => document.documentElement.scrollHeight);
      await page.setViewportSize({ ...SCREENS[screen], height });
      await settled();
      await page.screenshot({ path: join(folder, `${name}.png`), fullPage: true });
      console.log(join(folder, `${name}.png`));
    }
  }

  await page.goto(demo.url);
  await shoot("sign-in");
  const { token } = await (await page.request.post(`${demo.url}/api/session`, { data: { key: demo.key } })).json();
  await page.evaluate((token) => localStorage.setItem("depute-token", token), token);
  await page.reload();
  for (const [view, hash] of Object.entries(viewsOf(demo))) {
    await page.goto(`${demo.url}/${hash}`);
    await shoot(view);
  }
}

// A package of its own leaves dist alone, and under node_modules it still finds its dependencies.
const copy = mkdtempSync(resolve("node_modules/.screenshots-"));
const dist = join(copy, "dist");
const npx = (...args) => execFileSync("npx", args, { stdio: ["ignore", "ignore", "inherit"] });
let demo;
let browser;
try {
  copyFileSync("package.json", join(copy, "package.json"));
  npx("rolldown", "-c", "-d", dist);
  npx("vite", "build", "web", "--outDir", join(dist, "web"));
  mkdirSync(folder, { recursive: true });
  demo = await startDemo(dist);
  browser = await launchChromium();
  await shootAll(browser, demo);
} finally {
  await browser?.close();
  await demo?.close();
  rmSync(copy, { recursive: true, force: true });
}
