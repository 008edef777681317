import { LIMITS } from "../../core/limits.ts";
import * as z from "../../core/schema.ts";
import type { SubmitOptions } from "../../library/api.ts";
import { badRequest } from "./errors.ts";

/** What a caller may decide about a task. The folder, the tools and the sandbox are the server's to decide. */
export interface Turn extends Pick<SubmitOptions, "instructions" | "outputSchema" | "acceptance" | "timeoutSeconds"> {
  readonly goal: string;
  readonly images: readonly string[];
  /** The conversation before the goal, as the caller has it. */
  readonly history: NonNullable<SubmitOptions["history"]>;
  readonly earlierImages: readonly string[];
}

// The library also takes paths, which would let a caller read this host's files.
const imageUrl = z.string().check(z.regex(/^(data:|https?:\/\/)/i, "An image must be a data: or http(s) URL"));
const image = z.pipe(
  z.transform((given) => (typeof given === "object" && given !== null && "url" in given ? given.url : given)),
  imageUrl,
);

const part = z.discriminatedUnion(
  "type",
  [
    z.object({ type: z.enum(["text", "input_text", "output_text"]), text: z.string() }),
    z.object({ type: z.literal("refusal"), refusal: z.string() }),
    z.object({ type: z.enum(["image_url", "input_image"]), image_url: image }),
  ],
  "Only text and image parts are supported",
);

const message = z.object({
  role: z.enum(["system", "developer", "user", "assistant", "tool", "function"]),
  content: z.pipe(
    z.transform((given) => (typeof given === "string" ? [{ type: "text", text: given }] : (given ?? []))),
    z.array(part),
  ),
});
type Message = z.output<typeof message>;

const withContent = (given: unknown) => (typeof given === "object" ? { content: null, ...given } : given);
const messages = z.array(z.pipe(z.transform(withContent), message));
const userInput = z.pipe(
  z.transform((given) => (typeof given === "string" ? [{ role: "user", content: given }] : given)),
  messages,
);

const common = {
  acceptance: z.nullish(z.array(z.string())),
  timeout_seconds: z.nullish(z.number().check(z.gt(0))),
  response_format: z.nullish(
    z.discriminatedUnion("type", [
      z.object({ type: z.enum(["text", "json_object"]) }),
      z.object({ type: z.literal("json_schema"), json_schema: z.object({ schema: z.optional(z.json()) }) }),
    ]),
  ),
};

export const chatRequest = z.object({
  ...common,
  messages,
  model: z.nullish(z.string()),
  stream: z.nullish(z.boolean()),
  stream_options: z.nullish(z.object({ include_usage: z.nullish(z.boolean()) })),
  n: z.nullish(z.literal(1, "A request gives one answer, so n must be 1")),
  tool_choice: z.nullish(z.enum(["auto", "none"], "The agent has its own tools, and cannot call the client's")),
});

export const runRequest = z.object({
  ...common,
  input: userInput,
  instructions: z.nullish(z.string()),
  session_id: z.nullish(z.string()),
  conversation_history: z.nullish(messages),
});

export const steerRequest = z.object({ input: z.string() });

export function parseRequest<Schema extends z.ZodMiniType>(schema: Schema, text: string): z.output<Schema> {
  let result: z.util.SafeParseResult<z.output<Schema>>;
  try {
    result = schema.safeParse(JSON.parse(text));
  } catch (error) {
    throw badRequest(error instanceof RangeError ? "The body is nested too deeply." : "The body is not valid JSON.");
  }
  if (result.success) return result.data;
  throw badRequest(`The request is not valid:\n${z.prettifyError({ issues: result.error.issues.slice(0, 5) })}`);
}

const textOf = ({ content }: Message) =>
  content.flatMap((part) => ("text" in part ? part.text : "refusal" in part ? part.refusal : [])).join("\n");

const imagesOf = ({ content }: Message) => content.flatMap((part) => ("image_url" in part ? part.image_url : []));

/** A picture may come with no words, and a turn cannot be empty. */
const wordsOf = (said: Message) => (textOf(said).trim() ? textOf(said) : imagesOf(said).length > 0 ? "[image]" : "");

const isInstruction = ({ role }: Message) => role === "system" || role === "developer";

type Common = z.output<z.ZodMiniObject<typeof common>> & { readonly instructions?: string | null };

/** The user's messages at the end are the goal, and those before them are history. */
export function turnOf(all: readonly Message[], request: Common): Turn {
  const conversation = all.filter((said) => !isInstruction(said));
  const start = conversation.findLastIndex(({ role }) => role !== "user") + 1;
  const earlier = conversation.slice(0, start);
  const latest = conversation.slice(start);
  if (latest.length === 0) throw badRequest("The conversation must end with a message from the user.");

  const images = latest.flatMap(imagesOf);
  const room = LIMITS.images - images.length;
  const instructions = [request.instructions, ...all.filter(isInstruction).map(textOf)];
  return {
    goal: latest.map(wordsOf).join("\n\n"),
    images,
    history: earlier
      .map((said) => ({ role: said.role === "assistant" ? said.role : ("user" as const), text: wordsOf(said) }))
      .filter(({ text }) => text),
    earlierImages: room > 0 ? earlier.flatMap(imagesOf).slice(-room) : [],
    instructions: instructions.filter(Boolean).join("\n\n") || undefined,
    outputSchema: schemaOf(request.response_format),
    acceptance: request.acceptance ?? undefined,
    timeoutSeconds: request.timeout_seconds ?? undefined,
  };
}

function schemaOf(format: Common["response_format"]): Turn["outputSchema"] {
  if (!format || format.type === "text") return undefined;
  return (format.type === "json_schema" ? format.json_schema.schema : undefined) ?? { type: "object" };
}
