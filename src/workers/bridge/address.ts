import { DeputeError } from "../../core/errors.ts";

export interface BridgeAddress {
  readonly url: string;
  readonly token?: string;
  /** The variable that holds the token, for messages. */
  readonly tokenEnv?: string;
}

/** The address of a configured bridge, or else of the one that $HERMES_MCP_URL names. Throws if it cannot be used. */
export function bridgeAddress(
  env: Readonly<Record<string, string | undefined>>,
  configured?: { readonly url: string; readonly token_env?: string },
): BridgeAddress {
  const url = (configured?.url ?? env.HERMES_MCP_URL ?? "").trim();
  if (!/^https?:\/\/[^/@]+(\/|$)/i.test(url) || !URL.canParse(url)) {
    const subject = configured ? "the bridge worker's url" : "HERMES_MCP_URL";
    throw new DeputeError("invalid_config", `Set ${subject} to the bridge's address, such as http://host:8081/mcp.`);
  }
  // One host's key is never offered to another.
  const tokenEnv = configured ? configured.token_env : "HERMES_MCP_TOKEN";
  const token = tokenEnv && env[tokenEnv]?.trim().replace(/^Bearer /i, "");
  if (tokenEnv && !/^[ -~]+$/.test(token ?? "")) {
    throw new DeputeError("invalid_config", `Set ${tokenEnv} to the bridge's key, here or in the home's .env.`);
  }
  return { url, token, tokenEnv };
}
