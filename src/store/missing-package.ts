import { DeputeError, hasCode } from "../core/errors.ts";

/** For the import of a package that only a cluster needs. */
export function explainMissingPackage(error: unknown): never {
  if (!hasCode(error, "ERR_MODULE_NOT_FOUND")) throw error;
  const next = "Install them beside depute: `npm install pg pg-boss@12.40.0` (with -g if depute is global).";
  throw new DeputeError("invalid_config", `store.url needs the packages pg and pg-boss. ${next}`, { cause: error });
}
