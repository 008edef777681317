import { DeputeError, messageOf } from "../../core/errors.ts";

const codeOf = (error: unknown): string => (error instanceof Error && "code" in error ? String(error.code) : "");

/** A lost connection, a server that is stopping, starting, full or failing over, or a deadlock. */
const PASSING_CODE =
  /^(08...|57P0[123]|53300|25P03|25006|40001|40P01|E(CONN|HOST|NET|AI_)[A-Z]+|EPIPE|ETIMEDOUT|ENOTFOUND|ENOENT)$/;
/** The driver gives these no code. */
const PASSING_MESSAGE = /^Connection terminated|is not queryable|^timeout exceeded when trying to connect/;

export const mayPass = (error: unknown): boolean =>
  !(error instanceof DeputeError) && (PASSING_CODE.test(codeOf(error)) || PASSING_MESSAGE.test(messageOf(error)));

/** The server itself says that it is stopping, starting or full, so the address is right. */
export const isBusy = (error: unknown): boolean => /^(57P0[123]|53300)$/.test(codeOf(error));

/** The server and database of a URL, which is all of it that may be shown. */
export function addressOf(url: string): string {
  // A URL may leave out its host, for a socket, which `URL` allows only without a user.
  const parsed = URL.parse(url.replace(/@(?=\/)/, "@localhost"));
  // An @ further on means that a / ? or # has cut the password short, and the "host" is part of it.
  if (parsed && /^postgres(ql)?:\/\//.test(url) && !`${parsed.pathname}${parsed.search}${parsed.hash}`.includes("@")) {
    return `${parsed.host}${parsed.pathname}`;
  }
  const shape = "postgres://user:password@host:5432/database";
  throw new DeputeError(
    "invalid_config",
    `store.url must look like ${shape}. Percent-encode any / ? # or @ in a value.`,
  );
}

export function explain(error: unknown, address: string): DeputeError {
  if (error instanceof DeputeError) return error;
  const code = codeOf(error);
  let advice = "Check store.url and the server's log.";
  if (mayPass(error)) advice = "Check that it is running and that store.url is right. Accepted tasks are safe.";
  else if (code.startsWith("28")) advice = "Check the user and password in store.url.";
  else if (code === "3D000") advice = "Create the database, or correct store.url.";
  else if (code === "42501") advice = "Grant the user CREATE on the database.";
  else if (code === "53100") advice = "Accepted tasks are safe: free some space on the server.";
  const message = `Cannot use PostgreSQL at ${address}: ${messageOf(error) || code}. ${advice}`;
  return new DeputeError("store_failed", message, { cause: error });
}
