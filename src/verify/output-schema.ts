import { isDeepStrictEqual } from "node:util";
import { createContext, Script } from "node:vm";
import type { ErrorObject, ValidateFunction } from "ajv";
import { excerpt } from "../core/conversation.ts";
import { DeputeError, messageOf } from "../core/errors.ts";
import { LIMITS } from "../core/limits.ts";
import type { Json } from "../core/message.ts";
import { type Candidate, findJson } from "./find-json.ts";

const SCHEMAS_KEPT = 64;
const ERRORS_SHOWN = 20;
const CHECK_MS = 2000;
const ONLY_JSON = "one JSON value that matches the schema, with no other text";

export type OutputCheck = { output: Json } | { errors: string; repair: string };

const validators = new Map<string, Promise<ValidateFunction>>();

/** Refuses a schema that no answer could be checked against. */
export async function requireSchema(schema: Json): Promise<void> {
  await validatorFor(schema);
}

export const schemaInstruction = (schema: Json): string =>
  `A program reads your final answer. It must be ${ONLY_JSON}. The JSON Schema:\n${JSON.stringify(schema)}`;

/** `repair` is what to tell the agent, so that it can answer again. */
export async function checkOutput(schema: Json, answer: string): Promise<OutputCheck> {
  const validate = await validatorFor(schema);
  try {
    return withinTime(() => choose(findJson(answer), validate));
  } catch (error) {
    return miss(`The answer could not be checked against the schema: ${messageOf(error)}`);
  }
}

const miss = (errors: string): OutputCheck => ({
  errors,
  repair: `Your answer was not accepted.\n${errors}\n\nDo not redo the work, and invent no values. Reply with ${ONLY_JSON}.`,
});

/** Two values that could each be the answer are a miss: the one that matches may be only an example. */
function choose(found: readonly Candidate[], validate: ValidateFunction): OutputCheck {
  const judged = found.map((candidate) => {
    const errors = "value" in candidate && !validate(candidate.value) ? (validate.errors ?? []) : [];
    const isOtherKind = errors.some(({ schemaPath, instancePath }) => schemaPath === "#/type" && !instancePath);
    return { ...candidate, errors, isOtherKind, matches: "value" in candidate && errors.length === 0 };
  });
  // What the prose mentions on its way to a fenced answer is no rival, unless it matches too.
  const firstFence = judged.findIndex(({ fenced }) => fenced);
  const rivals = judged.filter(
    ({ matches, isOtherKind, fenced }, at) => matches || fenced || (!isOtherKind && at > firstFence),
  );
  const last = rivals.at(-1) ?? judged.at(-1);
  if (!last) return miss("The answer holds no JSON.");
  if ("fault" in last) return miss(`The answer is not valid JSON: ${last.fault}`);
  if (!last.matches) return miss(describe(last.errors));
  if (rivals.every((rival) => "value" in rival && isDeepStrictEqual(rival.value, last.value))) {
    return { output: last.value };
  }
  return miss("The answer holds several JSON values, and it is not clear which one is meant.");
}

function describe(errors: readonly ErrorObject[]): string {
  const lines = errors.slice(0, ERRORS_SHOWN).map(({ instancePath, message, params }) => {
    const detail =
      params.allowedValues ?? params.allowedValue ?? params.additionalProperty ?? params.unevaluatedProperty;
    const line = `${instancePath || "The answer"} ${message}`;
    return excerpt(detail === undefined ? line : `${line}: ${JSON.stringify(detail)}`, 500);
  });
  if (errors.length > ERRORS_SHOWN) lines.push(`And ${errors.length - ERRORS_SHOWN} more.`);
  return lines.join("\n");
}

let timed: { script: Script; context: object } | undefined;

/** A schema's pattern can backtrack for hours, and would stall every task in the process. */
function withinTime<T>(run: () => T): T {
  timed ??= { script: new Script("run()"), context: createContext() };
  return timed.script.runInContext(Object.assign(timed.context, { run }), { timeout: CHECK_MS });
}

const refusal = (why: string) => new DeputeError("invalid_input", `The output schema ${why}`);

function validatorFor(schema: Json): Promise<ValidateFunction> {
  if (schema !== true && (typeof schema !== "object" || schema === null || Array.isArray(schema))) {
    throw refusal('must be a JSON object, such as {"type": "object"}.');
  }
  if (isDeeperThan(LIMITS.schemaDepth, schema)) {
    throw refusal(`is nested deeper than the limit of ${LIMITS.schemaDepth} levels. Flatten it with $ref.`);
  }
  const text = JSON.stringify(schema);
  if (Buffer.byteLength(text) > LIMITS.schemaBytes) {
    throw refusal(`is larger than the limit of ${LIMITS.schemaBytes / 1024} KB. Shorten it.`);
  }
  const validator = validators.get(text) ?? compile(text);
  validators.set(text, validator);
  const [oldest = ""] = validators.keys();
  if (validators.size > SCHEMAS_KEPT) validators.delete(oldest);
  return validator;
}

const isDeeperThan = (levels: number, value: unknown): boolean =>
  typeof value === "object" &&
  value !== null &&
  (levels === 0 || Object.values(value).some((inner) => isDeeperThan(levels - 1, inner)));

async function compile(text: string): Promise<ValidateFunction> {
  const { compileSchema } = await import("./schema-compiler.ts");
  try {
    const validate = await compileSchema(JSON.parse(text));
    // A `$ref` that leads only to itself compiles, and fails on first use.
    withinTime(() => validate(null));
    return validate;
  } catch (error) {
    if (error instanceof Error && "missingRef" in error) {
      throw refusal(`has a $ref to ${error.missingRef}, which is not in it. Nothing is fetched: put it under $defs.`);
    }
    throw refusal(`is not a valid JSON Schema: ${excerpt(messageOf(error), 500)}. Correct it.`);
  }
}
