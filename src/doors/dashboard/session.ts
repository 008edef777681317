import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import * as z from "../../core/schema.ts";
import type { Authenticated } from "../server/door.ts";
import { requireCaller } from "../server/guards.ts";
import { type CallerFinder, callerFinder, type Keys } from "../server/keys.ts";
import { refuse } from "../server/refusal.ts";
import type { Session } from "./shapes.ts";

const TOKEN_MS = 7 * 86_400_000;
const TICKET_MS = 5 * 60_000;
const PROOF_BYTES = 16 * 2 ** 10;

/** Signed with the key itself, so it outlives the process and dies with the key, and nothing is stored. */
const tokenOf = (key: string, expiresAt: number) =>
  `${expiresAt}.${createHmac("sha256", key).update(`depute dashboard ${expiresAt}`).digest("base64url")}`;

/** Finds whose key signed the token in an `Authorization` header. */
export function tokenFinder(keys: Keys): CallerFinder {
  return (authorization = "") => {
    const [, token, expiry] = /^Bearer +(([1-9]\d{12})\.[\w-]{43})$/i.exec(authorization) ?? [];
    const expiresAt = Number(expiry);
    if (!token || expiresAt <= Date.now()) return undefined;
    return [...keys].find(([, key]) => timingSafeEqual(Buffer.from(token), Buffer.from(tokenOf(key, expiresAt))))?.[0];
  };
}

/** POST /ticket trades a key for a ticket that is safe in a link. POST /session trades either for a token. */
export function sessionRoutes(keys: Keys): Hono<Authenticated> {
  const findCaller = callerFinder(keys);
  const proofShape = z.union([z.object({ key: z.string() }), z.object({ ticket: z.string() })]);
  const tickets = new Map<string, { readonly caller: string; readonly expiresAt: number }>();

  function redeem(ticket: string): string | undefined {
    const issued = tickets.get(ticket);
    tickets.delete(ticket);
    return issued && issued.expiresAt > Date.now() ? issued.caller : undefined;
  }

  const routes = new Hono<Authenticated>();
  // Only a key earns a ticket, or a token could renew itself for ever.
  routes.post("/ticket", requireCaller(findCaller), (c) => {
    const ticket = randomBytes(24).toString("base64url");
    tickets.set(ticket, { caller: c.get("caller"), expiresAt: Date.now() + TICKET_MS });
    setTimeout(() => tickets.delete(ticket), TICKET_MS).unref();
    return c.json({ ticket });
  });
  routes.post(
    "/session",
    bodyLimit({ maxSize: PROOF_BYTES, onError: (c) => refuse(c, 413, "That is too long to be a key.") }),
    async (c) => {
      // A parser's message would quote the body.
      const proof = proofShape.safeParse(await c.req.json().catch(() => undefined)).data;
      if (!proof) return refuse(c, 400, 'Send JSON with a "key" or a "ticket".');
      const caller = "key" in proof ? findCaller(`Bearer ${proof.key.trim()}`) : redeem(proof.ticket);
      const key = caller === undefined ? undefined : keys.get(caller);
      if (caller === undefined || key === undefined) {
        const why =
          "key" in proof
            ? "That key is wrong. Use the server's API_SERVER_KEY, or run: depute ui"
            : "That link was used already, or has expired. For a new one, run: depute ui";
        return refuse(c, 401, why);
      }
      c.set("caller", caller);
      return c.json({ token: tokenOf(key, Date.now() + TOKEN_MS) } satisfies Session);
    },
  );
  return routes;
}
