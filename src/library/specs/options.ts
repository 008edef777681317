import { DeputeError } from "../../core/errors.ts";
import * as z from "../../core/schema.ts";
import type { SubmitOptions } from "../api.ts";

/** The longest that a timer can run. */
const MAX_SECONDS = 2_000_000;

const text = z.optional(z.string());
const texts = z.optional(z.array(z.string()));
const flag = z.optional(z.boolean());
const amount = z.optional(z.number().check(z.gte(0)));

const schema = z.strictObject({
  goal: text,
  file: text,
  context: text,
  acceptance: texts,
  cwd: text,
  toolsets: texts,
  model: text,
  writable: texts,
  sandbox: flag,
  network: z.optional(z.literal(false)),
  maxLoops: z.optional(z.int().check(z.gte(0))),
  maxIterations: z.optional(z.int().check(z.gte(1))),
  images: texts,
  skills: texts,
  outputSchema: z.optional(z.unknown()),
  worktree: flag,
  branch: text,
  remote: text,
  labels: z.optional(z.array(z.string().check(z.regex(/^[^\s,]{1,64}$/, "A label is one word, with no comma")))),
  hide: texts,
  after: texts,
  timeoutSeconds: z.optional(z.number().check(z.gte(0), z.lte(MAX_SECONDS))),
  budget: z.optional(z.strictObject({ tokens: amount, usd: amount })),
  interactive: flag,
  oneshot: flag,
  untrusted: flag,
  key: z.optional(z.string().check(z.minLength(1), z.maxLength(512))),
  digest: text,
  worker: text,
  instructions: text,
  history: z.optional(z.array(z.object({ role: z.enum(["user", "assistant"]), text: z.string() }))),
  caller: text,
  callbackUrl: text,
  detach: flag,
  door: text,
} satisfies Record<keyof SubmitOptions, unknown>);

/** JavaScript callers have no compiler to catch a misspelt limit. */
export function requireValidOptions(options: SubmitOptions): void {
  const { error } = schema.safeParse(options);
  if (error) throw new DeputeError("invalid_input", `The task cannot be submitted:\n${z.prettifyError(error)}`);
}
