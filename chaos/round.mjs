import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CONDUCTS } from "./agents.mjs";
import { audit } from "./audit.mjs";
import { followJournals } from "./journals.mjs";
import { randomFrom } from "./random.mjs";
import { createWorld, until } from "./world.mjs";

const DOORS = { library: 4, vault: 1, cron: 1 };
const SHAPES = { plain: 3, tested: 1, worktree: 1, parent: 1 };
export const FAULTS = { none: 26, storm: 3, drop: 3, clock: 5, disk: 2, freeze: 2 };
const TREES_AT_ONCE = 3;
const KILL_WITHIN_MS = 150;
const HOUR_MS = 3_600_000;

/** Kills runners in one world, lets the last one finish the work, and resolves with what is wrong. */
export async function playRound({ seed, kills, fault: only, count, isOver }) {
  const [plans, moments] = ["trees", "faults"].map((use) => randomFrom(`${seed} ${use}`));
  const world = await createWorld(count);
  const { trees, provider, depute } = world;
  const journals = followJournals(depute);
  const problems = [];
  let killed = 0;

  const isReported = ({ name }) => existsSync(join(world.vault, "reports", `${name}-report.md`));
  const hasEnded = (tree) => journals.named(tree.name)[0]?.ended || (tree.door === "vault" && isReported(tree));
  const openTrees = () => trees.filter((tree) => !hasEnded(tree));
  const unstarted = () => openTrees().filter(({ name }) => journals.named(name).length === 0);
  const waitFor = (probe, limitMs) => until(() => journals.read().then(probe), limitMs);

  const haveFewerIdleRecoveriesThan = (most) =>
    journals.all().every((task) => task.ended || task.idleRecoveries < most);

  /** By design, the vault gives a brief up at its third crash with no step between them. */
  const isBriefAtRisk = () =>
    openTrees().some(({ door, name }) => {
      const claim = door === "vault" && journals.named(name).length > 0 && world.claimOn(name);
      return claim && claim.crashes >= 2 && journals.stepsOf(name) <= claim.steps;
    });
  const isSafeToKill = () => haveFewerIdleRecoveriesThan(3) && !isBriefAtRisk();

  function progressOf(runner, limitMs) {
    const before = journals.steps();
    return waitFor(() => journals.steps() > before || !runner.isAlive(), limitMs);
  }

  async function kill(runner) {
    if (await runner.kill()) {
      killed++;
      count("kills");
    } else problems.push("A runner ended by itself.");
  }

  const faults = {
    none() {},
    async storm() {
      provider.toRefuse = 3 + moments.below(6);
      await until(() => provider.toRefuse === 0, 400);
      provider.toRefuse = 0;
    },
    async drop() {
      provider.toDrop = 1 + moments.below(2);
      await until(() => provider.toDrop === 0, 500);
    },
    async clock(runner) {
      runner.shiftClock(moments.below(96 * HOUR_MS) - 48 * HOUR_MS);
      count("clock jumps");
      await sleep(moments.below(300));
    },
    async disk() {
      world.fillDisk(moments.below(8));
      count("full disks");
      await sleep(100 + moments.below(400));
      world.freeDisk();
    },
    async freeze(runner) {
      runner.signal("SIGSTOP");
      count("freezes");
      const successor = world.start("library");
      await progressOf(successor, 8000);
      await sleep(moments.below(300));
      runner.signal("SIGCONT");
      await sleep(moments.below(300));
      await kill(successor);
    },
  };

  async function liveAndDie() {
    while (openTrees().length < TREES_AT_ONCE) {
      const [door, shape, conduct] = [DOORS, SHAPES, CONDUCTS].map(plans.pick);
      await world.add({ name: `t${trees.length}`, door, shape, conduct });
    }
    const needsServer = unstarted().some(({ door }) => door !== "library");
    const hasOtherWork = openTrees().some(({ door, name }) => door === "library" || journals.named(name).length > 0);
    const kind = moments.pick({ library: hasOtherWork ? 12 : 0, serve: needsServer ? 6 : 1 });
    const runner = world.start(isBriefAtRisk() ? "library" : kind);
    if (!(await progressOf(runner, 15_000))) count("runners that made no progress");
    const drawn = only ?? moments.pick(FAULTS);
    // A freeze takes two kills, and may cost a task two takeovers.
    const canFreeze = killed + 2 <= kills && haveFewerIdleRecoveriesThan(2);
    const fault = drawn === "freeze" && !canFreeze ? "none" : drawn;
    world.log(`${new Date().toISOString()} fault: ${fault}\n`);
    await faults[fault](runner);
    await sleep(moments.below(KILL_WITHIN_MS));
    // Five recoveries with no step between them fail a task by design, so one that is near that gets time for a step.
    await waitFor(() => !runner.isAlive() || isSafeToKill(), 20_000);
    await kill(runner);
    // News of its last commit takes a poll to arrive, and must not pass for the next runner's progress.
    await sleep(40);
    await journals.read();
  }

  async function finish() {
    Object.assign(provider, { toRefuse: 0, toDrop: 0 });
    const runner = world.start("library");
    await until(() => trees.every(({ submission, id }) => id || !submission), 30_000);
    await waitFor(isSafeToKill, 20_000);
    await runner.kill();
    const server = world.start("serve");
    // Past every retry that a clock ahead of time has set.
    server.shiftClock(72 * HOUR_MS);
    const isIdle = async () =>
      openTrees().length === 0 &&
      trees.filter(({ door }) => door === "vault").every(isReported) &&
      (await depute.records.list("cron-run", { dueBy: Number.MAX_SAFE_INTEGER })).length === 0;
    await waitFor(isIdle, 120_000);
    await server.kill();
    await journals.read({ everything: true });
  }

  try {
    while (killed < kills && problems.length === 0 && !isOver()) await liveAndDie();
    await finish();
    problems.push(...(await audit(world, journals, count)));
  } catch (error) {
    problems.push(error.stack);
  }
  await world.close({ keep: problems.length > 0 });
  return problems.map((problem) => `${problem} (seed ${seed}, kept in ${world.root})`);
}
