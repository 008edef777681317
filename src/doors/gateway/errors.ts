import { HTTPException } from "hono/http-exception";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { DeputeError, type ErrorCode, messageOf } from "../../core/errors.ts";
import type { Door } from "../server/door.ts";

interface Details {
  /** Sending the request again cannot do its work twice. */
  readonly retry?: boolean;
  /** What is known of the run that the error is about. */
  readonly depute?: object;
}

/** An error as an OpenAI client reads it. */
export class GatewayError extends Error {
  readonly status: ContentfulStatusCode;
  readonly code: string;
  readonly details: Details;

  constructor(status: ContentfulStatusCode, code: string, message: string, details: Details = {}) {
    super(message);
    this.status = status;
    this.code = code;
    this.details = details;
  }

  get body() {
    const { message, code, status, details } = this;
    const type = status >= 500 ? "server_error" : (TYPES[status] ?? "invalid_request_error");
    return { error: { message, type, param: null, code, depute: details.depute } };
  }
}

const TYPES: Partial<Record<number, string>> = { 422: "run_error", 424: "run_error", 429: "rate_limit_error" };

const STATUSES: Partial<Record<ErrorCode, ContentfulStatusCode>> = {
  invalid_input: 400,
  unknown_task: 404,
  conflict: 409,
  closed: 503,
};

export const badRequest = (message: string) => new GatewayError(400, "invalid_input", message);

/** A fault of the server's own goes to its log, and the caller gets none of its detail. */
export function asGatewayError({ depute, log }: Door, error: unknown): GatewayError {
  if (error instanceof GatewayError) return error;
  if (error instanceof HTTPException) return new GatewayError(error.status, "invalid_input", error.message);
  if (error instanceof DeputeError) {
    return new GatewayError(STATUSES[error.code] ?? 500, error.code, depute.mask(error.message));
  }
  log("error", "The gateway could not answer a request.", { error: messageOf(error) });
  return new GatewayError(500, "internal_error", "The server could not answer. Its log has the cause.");
}
