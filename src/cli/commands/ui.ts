import { type IncomingMessage, request } from "node:http";
import { json } from "node:stream/consumers";
import { DeputeError } from "../../core/errors.ts";
import * as z from "../../core/schema.ts";
import { requirePage } from "../../doors/dashboard/page.ts";
import { keysOf } from "../../doors/server/keys.ts";
import { OWNER } from "../../doors/server/owner.ts";
import { planServer } from "../../doors/server/plan.ts";
import { findServer } from "../../doors/server/record.ts";
import { openPrivately } from "../browser.ts";
import { defineCommand } from "../command.ts";
import { launchServer, SERVER_OPTIONS, whereIs } from "../gateway.ts";
import { sandboxOf, settingsOf } from "../globals.ts";

/** Goes through no proxy. `undefined` if the server gives none for this key. */
async function ticketFrom(url: string, key: string): Promise<string | undefined> {
  const headers = { authorization: `Bearer ${key}` };
  const options = { method: "POST", headers, agent: false, signal: AbortSignal.timeout(10_000) };
  const response = await new Promise<IncomingMessage>((resolve, reject) =>
    request(`${url}/api/ticket`, options, resolve).on("error", reject).end(),
  );
  return z.object({ ticket: z.string() }).safeParse(await json(response)).data?.ticket;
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
    const ticket = await ticketFrom(server.url, keys.get(OWNER) ?? "").catch(() => {
      throw conflict("does not answer", `Run: ${restart}`);
    });
    if (!ticket)
      throw conflict("did not accept this profile's key", `Set API_SERVER_KEY to its key, or run: ${restart}`);

    const link = `${server.url}/#ticket=${ticket}`;
    const opened = !options["no-open"] && !options.json && (await openPrivately(link, settings.home));
    await show({ url: server.url, link, started: !running }, () =>
      [
        ...(running ? [] : [`Started the server ${whereIs(server)}. To stop it: ${hint("gateway stop")}`]),
        ...(opened ? [`Opened ${server.url}`] : []),
        `${opened ? "If no page appeared, this" : "This"} link signs you in once, within five minutes:\n${link}`,
      ].join("\n"),
    );
  },
});
