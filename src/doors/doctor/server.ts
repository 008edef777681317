import { readEnvFile } from "../../config/env-file.ts";
import type { Settings } from "../../config/index.ts";
import { answers } from "../server/control.ts";
import { planServer } from "../server/plan.ts";
import { isPortFree, portHolder } from "../server/ports.ts";
import { listProfiles, type Profile } from "../server/profiles.ts";
import { findServer, logPathOf } from "../server/record.ts";
import { type Hint, type Observation, ok, problem, warning } from "./finding.ts";

export async function checkServer(settings: Settings, hint: Hint): Promise<Observation> {
  const { home, rootHome, env } = settings;
  const plan = planServer(settings);
  const { host, port } = plan;
  const server = findServer(home);
  if (server) {
    const restart = hint("gateway restart");
    const who = `The server at ${server.url} (pid ${server.pid})`;
    if (!(await answers(server.url)))
      return problem(`${who} does not answer.`, `Read ${logPathOf(home)}, then run: ${restart}`);
    const moved = env.API_SERVER_PORT && port !== 0 && port !== server.port;
    return moved ? warning(`${who} is not on port ${port}, as is now set.`, `Run: ${restart}`) : ok(`${who} answers.`);
  }
  if (await isPortFree(plan)) return ok(`No server is running. Port ${port} on ${host} is free.`);

  const holder = await portHolder(port);
  const sibling = listProfiles(rootHome).find((other) => findServer(other.home)?.port === port);
  const by = holder && `${sibling ? `the profile "${sibling.name}"` : holder.name} (pid ${holder.pid})`;
  const cause = by ? `is held by ${by}` : "is taken or cannot be bound";
  return problem(`Port ${port} on ${host} ${cause}.`, `Set API_SERVER_PORT to a free one in ${home}/.env.`);
}

/** The groups of profiles that have the same value. */
function sharing(profiles: readonly Profile[], value: (profile: Profile) => unknown): Profile[][] {
  const values = profiles.map(value);
  return [...new Set(values.filter(Boolean))]
    .map((one) => profiles.filter((_, index) => values[index] === one))
    .filter((group) => group.length > 1);
}

const namesOf = (group: readonly Profile[]) => group.map(({ name }) => name).join(" and ");

export function checkProfiles(rootHome: string): Observation[] {
  const profiles = listProfiles(rootHome);
  const readable = profiles.filter(({ port }) => port !== null);
  const found = [
    ...profiles
      .filter(({ port }) => port === null)
      .map(({ name }) => warning(`The port of ${name} cannot be read from its .env.`, `Run: depute -p ${name} doctor`)),
    ...sharing(readable, ({ port }) => port).map((group) =>
      problem(`${namesOf(group)} share port ${group[0]?.port}.`, "Give each its own API_SERVER_PORT, in its .env."),
    ),
    ...sharing(readable, ({ home }) => readEnvFile(home).API_SERVER_KEY).map((group) =>
      warning(`${namesOf(group)} share one API_SERVER_KEY.`, "Give each its own, from: openssl rand -hex 32"),
    ),
  ];
  return found.length > 0 ? found : [ok(`No clash among: ${profiles.map(({ name }) => name).join(", ")}.`)];
}
