import type { Session } from "../../src/doors/dashboard/shapes.ts";

// Not a cookie, which every other port of this host would be sent too.
const TOKEN = "depute-token";

export const isSignedIn = (): boolean => localStorage.getItem(TOKEN) !== null;

export function signOut(): void {
  localStorage.removeItem(TOKEN);
  dispatchEvent(new Event("signedout"));
}

/** Rejects with the server's own message. */
export async function request(path: string, body?: unknown, signal?: AbortSignal): Promise<Response> {
  const response = await fetch(`/api${path}`, {
    method: body === undefined ? "GET" : "POST",
    headers: { authorization: `Bearer ${localStorage.getItem(TOKEN) ?? ""}`, "content-type": "application/json" },
    body: JSON.stringify(body),
    signal,
  }).catch((cause) => {
    throw signal?.aborted ? cause : new Error("The server cannot be reached.", { cause });
  });
  if (response.ok) return response;
  // A spent ticket is no reason to end a session that still works.
  if (response.status === 401 && path !== "/session") signOut();
  const reply = await response.json().catch(() => undefined);
  throw new Error(reply?.error?.message ?? `The server answered ${response.status}.`);
}

/** A GET, or with a body a POST. */
export const api = async <Reply>(path: string, body?: unknown, signal?: AbortSignal): Promise<Reply> =>
  (await request(path, body, signal)).json();

export async function signIn(proof: { key: string } | { ticket: string }): Promise<void> {
  localStorage.setItem(TOKEN, (await api<Session>("/session", proof)).token);
}
