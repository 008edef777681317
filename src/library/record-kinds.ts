// Kinds of record that belong to a task, and so are pruned with it.

/** The task that an idempotency key started. */
export const GATEWAY_KEY = "gateway-key";
/** The first task of a session that a client named. */
export const GATEWAY_SESSION = "gateway-session";
/** What a call of the `cronjob` tool wrote, under its `callKey`. */
export const CRON_CALL = "cron-call";
