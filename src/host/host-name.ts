import { hostname } from "node:os";

/** Machines that share their folders, or containers that come and go, can be given one name. */
export const hostName = (env: Readonly<Record<string, string | undefined>>): string => env.DEPUTE_HOST || hostname();
