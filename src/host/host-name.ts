import { hostname } from "node:os";
import type { Env } from "./environment.ts";

/** Machines that share their folders, or containers that come and go, can be given one name. */
export const hostName = (env: Env): string => env.DEPUTE_HOST || hostname();
