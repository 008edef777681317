import { spawn } from "node:child_process";
import { type IncomingMessage, request } from "node:http";
import { json } from "node:stream/consumers";
import { DeputeError } from "../../core/errors.ts";
import * as z from "../../core/schema.ts";
import { requirePage } from "../../doors/dashboard/page.ts";
import { keysOf } from "../../doors/server/keys.ts";
import { planServer } from "../../doors/server/plan.ts";
import { findServer } from "../../doors/server/record.ts";
import { defineCommand } from "../command.ts";
import { launchServer, SERVER_OPTIONS, sandboxOf, settingsOf, whereIs } from "../gateway.ts";

/** Goes through no proxy. `undefined` if the server gives none for this key. */
async function ticketFrom(url: string, key: string): Promise<string | undefined> {
  const headers = { authorization: `Bearer ${key}` };
  const options = { method: "POST", headers, agent: false, signal: AbortSignal.timeout(10_000) };
  const response = await new Promise<IncomingMessage>((resolve, reject) =>
    request(`${url}/api/ticket`, options, resolve).on("error", reject).end(),
  );
  return z.object({ ticket: z.string() }).safeParse(await json(response)).data?.ticket;
}

function browserCommand({ BROWSER, DISPLAY, WAYLAND_DISPLAY, SSH_CONNECTION }: NodeJS.ProcessEnv): string | undefined {
  if (BROWSER) return BROWSER;
  if (process.platform === "darwin") return SSH_CONNECTION ? undefined : "open";
  return DISPLAY || WAYLAND_DISPLAY ? "xdg-open" : undefined;
}

/** An opener exits at once, and a browser stays, so one that has not failed within a second has worked. */
function openInBrowser(link: string): Promise<boolean> {
  const browser = browserCommand(process.env);
  if (!browser) return Promise.resolve(false);
  const child = spawn(browser, [link], { detached: true, stdio: "ignore" });
  child.unref();
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, 1000, true);
    const end = (isOpen: boolean) => {
      clearTimeout(timer);
      resolve(isOpen);
    };
    child.on("error", () => end(false)).on("exit", (code) => end(code === 0));
  });
}

export const command = defineCommand({
  arguments: [],
  options: { ...SERVER_OPTIONS, "no-open": { help: "Print the link, and open no browser" } },
  examples: ["depute ui", "depute -p coder ui --no-open"],
  async run(_, options, { show, hint }) {
    requirePage();
    const settings = await settingsOf(options);
    const sandbox = sandboxOf(options);
    const running = findServer(settings.home);
    const server = running ?? (await launchServer(settings, planServer(settings, options.cwd).cwd, sandbox));
    const conflict = (problem: string, next: string) =>
      new DeputeError("conflict", `The server ${whereIs(server)}, ${problem}. ${next}`);
    if (options.cwd && planServer(settings, options.cwd).cwd !== server.cwd) {
      throw conflict("is not set up as asked", `Leave out --cwd, or first run: ${hint("gateway stop")}`);
    }

    // Read again, since a first start writes the key.
    const keys = keysOf(await settingsOf(options));
    const restart = hint("gateway restart");
    const ticket = await ticketFrom(server.url, keys.get("default") ?? [...keys.values()][0] ?? "").catch(() => {
      throw conflict("does not answer", `Run: ${restart}`);
    });
    if (!ticket)
      throw conflict("did not accept this profile's key", `Set API_SERVER_KEY to its key, or run: ${restart}`);

    const link = `${server.url}/#ticket=${ticket}`;
    const opened = !options["no-open"] && !options.json && (await openInBrowser(link));
    await show({ url: server.url, link, started: !running }, () =>
      [
        ...(running ? [] : [`Started the server ${whereIs(server)}. To stop it: ${hint("gateway stop")}`]),
        opened ? `Opened ${server.url}` : `This link signs you in once, within five minutes:\n${link}`,
      ].join("\n"),
    );
  },
});
