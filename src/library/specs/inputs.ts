import { priceOrRefuse } from "../../agent/metered.ts";
import type { Brief } from "../../core/brief.ts";
import { DeputeError } from "../../core/errors.ts";
import type { Json } from "../../core/message.ts";
import type { Records } from "../../core/records.ts";
import type { TaskSpec } from "../../core/task.ts";
import type { Policy } from "../../core/workspace.ts";
import type { Setup } from "../setup.ts";

interface Inputs {
  readonly images?: readonly string[];
  readonly skills?: readonly string[];
  readonly outputSchema?: Json;
  /** Where relative paths of images start. */
  readonly base: string;
  /** Given when a model chose the paths. */
  readonly policy?: Policy;
}

/** Completes a spec, a child's or a user's alike: loads what it names, and refuses what could not run. */
export async function withInputs(setup: Setup, draft: TaskSpec, inputs: Inputs): Promise<TaskSpec> {
  const { outputSchema, base, policy } = inputs;
  if (draft.worker && draft.budget) {
    throw new DeputeError("invalid_input", `A budget cannot hold the outside worker ${draft.worker}. Use a timeout.`);
  }
  const models = draft.worker ? [] : [setup.modelNamed(draft.model)];
  const { judge } = setup.settings.config.verify;
  const judges = typeof judge === "string" && draft.brief.requirements.length > 0 ? [setup.modelNamed(judge)] : [];
  if (draft.budget?.usd) for (const paid of [...models, ...judges]) await priceOrRefuse(paid, 1, 1);
  let spec: TaskSpec = { ...draft, brief: masked(setup, draft.brief) };
  if (draft.worker) spec = await forWorker(setup, spec, draft.worker);

  if (outputSchema !== undefined) {
    const { requireSchema, schemaInstruction } = await import("../../verify/output-schema.ts");
    await requireSchema(outputSchema);
    const text = `${spec.brief.text}\n\n${schemaInstruction(outputSchema)}`;
    spec = { ...spec, outputSchema, brief: { ...spec.brief, text } };
  }
  if (inputs.images?.length) {
    const { loadImages } = await import("../../host/images.ts");
    spec = { ...spec, images: await loadImages(inputs.images, { cwd: base, policy }) };
  }
  if (inputs.skills?.length) {
    const { loadSkills } = await import("../../host/skills.ts");
    const skills = loadSkills(inputs.skills, { cwd: spec.grants.cwd, home: setup.settings.home, policy }).map(
      (skill) => ({ ...skill, text: setup.mask(skill.text) }),
    );
    const readable = [...(spec.grants.readable ?? []), ...skills.map(({ path }) => path)];
    spec = { ...spec, skills, grants: { ...spec.grants, readable } };
  }
  return spec;
}

/** The spec as it is journaled. */
export async function withImagesStored(records: Records, ownerId: string, spec: TaskSpec): Promise<TaskSpec> {
  if (!spec.images) return spec;
  const { storeImages } = await import("../../host/images.ts");
  return { ...spec, images: await storeImages(records, ownerId, spec.images) };
}

const WORKER_FIELD = /^[ \t*_-]*worker[*_ ]*:.*\r?\n?/im;

async function forWorker(setup: Setup, spec: TaskSpec, name: string): Promise<TaskSpec> {
  const { kind, readable = [] } = setup.workerNamed(name);
  const { brief, grants } = spec;
  if (kind === "acp" || kind === "command") {
    await (await import("../../host/sandbox/index.ts")).requireSandbox(grants, setup.settings.env);
  }
  return {
    ...spec,
    // The name means nothing on another host, which would look for a worker of its own.
    brief: brief.fields.worker ? { ...brief, text: brief.text.replace(WORKER_FIELD, "") } : brief,
    grants: { ...grants, readable: [...new Set([...(grants.readable ?? []), ...readable])] },
  };
}

const masked = ({ mask }: Setup, brief: Brief): Brief => JSON.parse(mask(JSON.stringify(brief)));

/** Moves each spec to a worktree of its own. They all start from the same folder. */
export async function inWorktrees(
  setup: Setup,
  specs: readonly TaskSpec[],
  branch?: string,
): Promise<{ specs: TaskSpec[]; notice?: string }> {
  const [first] = specs;
  if (!first) return { specs: [] };
  const { planWorktrees } = await import("../../host/worktree.ts");
  const { plans, notice } = await planWorktrees({
    grants: first.grants,
    home: setup.settings.home,
    count: specs.length,
    branch,
  });
  const moved = specs.flatMap((spec, index) => {
    const plan = plans[index];
    if (!plan) return [];
    const readable = [...new Set([...(plan.grants.readable ?? []), ...(spec.grants.readable ?? [])])];
    const brief = notice ? { ...spec.brief, text: `${spec.brief.text}\n\n${notice}` } : spec.brief;
    return [{ ...spec, brief, worktree: plan.worktree, grants: { ...plan.grants, readable } }];
  });
  return { specs: moved, notice };
}
