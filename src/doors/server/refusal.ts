import type { Context } from "hono";

const KINDS = {
  400: { type: "invalid_request_error", code: "invalid_request", rpc: -32600 },
  401: { type: "invalid_request_error", code: "invalid_api_key", rpc: -32001 },
  403: { type: "permission_error", code: "forbidden", rpc: -32000 },
  404: { type: "invalid_request_error", code: "not_found", rpc: -32601 },
  413: { type: "invalid_request_error", code: "request_too_large", rpc: -32600 },
  500: { type: "server_error", code: "internal_error", rpc: -32603 },
  503: { type: "server_error", code: "shutting_down", rpc: -32000 },
} as const;

/** An error in the shape that its client reads: JSON-RPC under /mcp, and OpenAI's elsewhere. */
export function refuse(c: Context, status: keyof typeof KINDS, message: string): Response {
  const { type, code, rpc } = KINDS[status];
  return /^\/mcp(?:\/|$)/.test(c.req.path)
    ? c.json({ jsonrpc: "2.0", id: null, error: { code: rpc, message } }, status)
    : c.json({ error: { message, type, param: null, code } }, status);
}
