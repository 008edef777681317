import { Ajv, type Options, type SchemaObject, type ValidateFunction } from "ajv";
import formats from "ajv-formats";

type Engine = new (options: Options) => Ajv;

const draft7 = async (): Promise<Engine> => Ajv;

/** Draft 7 only adds to draft 6, so one engine serves both. */
const ENGINES = {
  "2020-12": async (): Promise<Engine> => (await import("ajv/dist/2020.js")).Ajv2020,
  "2019-09": async (): Promise<Engine> => (await import("ajv/dist/2019.js")).Ajv2019,
  "draft-07": draft7,
  "draft-06": draft7,
  "draft-04": async (): Promise<Engine> => (await import("ajv-draft-04")).default.default,
};
type Draft = keyof typeof ENGINES;

/** Patterns written for other languages, such as `[\w\-]\_`, are not valid in Unicode mode. */
function lenientRegExp(pattern: string, flags: string): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return new RegExp(pattern);
  }
}

const OPTIONS: Options = {
  strict: false,
  strictNumbers: true,
  logger: false,
  allErrors: true,
  ownProperties: true,
  multipleOfPrecision: 9,
  inlineRefs: false,
  validateSchema: false,
  code: { optimize: false, regExp: Object.assign(lenientRegExp, { code: "lenientRegExp" }) },
};

/** Compiling a draft's meta-schema is the slow part, so one instance a draft checks every schema. */
const checkers = new Map<Engine, Ajv>();

/** Throws what is wrong with the schema. One that names no draft gets the newest under which it makes sense. */
export async function compileSchema({ $schema, $async: _, ...schema }: SchemaObject): Promise<ValidateFunction> {
  const faults: unknown[] = [];
  for (const draft of draftsFor($schema)) {
    const engine = await ENGINES[draft]();
    try {
      return compileWith(engine, draft, schema);
    } catch (error) {
      faults.push(error);
    }
  }
  throw faults[0];
}

function draftsFor(declared: unknown): Draft[] {
  const named = (Object.keys(ENGINES) as Draft[]).filter((draft) => String(declared).includes(draft));
  return named.length > 0 ? named : ["2020-12", "2019-09", "draft-04"];
}

function compileWith(Engine: Engine, draft: Draft, schema: SchemaObject): ValidateFunction {
  const checker = checkers.get(Engine) ?? new Engine({ ...OPTIONS, allErrors: false });
  checkers.set(Engine, checker);
  if (!checker.validateSchema(schema)) throw new Error(checker.errorsText(checker.errors, { dataVar: "schema" }));
  // An instance of its own, so that one schema's `$id` cannot clash with another's, or be reached from it.
  const ajv = formats.default(new Engine(OPTIONS));
  if (draft !== "draft-04") ajv.removeKeyword("id");
  return ajv.compile(schema);
}
