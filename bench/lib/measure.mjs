import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";

const PROBE = join(import.meta.dirname, "probe.cjs");

// Bash's `times` counts to the millisecond, and takes in teardown and every subprocess that was waited for.
const TIMED = '"$@" 3>&-; code=$?; times >&3; exit $code';

const QUIET = {
  DO_NOT_TRACK: "1",
  LANGSMITH_TRACING: "false",
  OPENAI_AGENTS_DISABLE_TRACING: "1",
  OTEL_SDK_DISABLED: "true",
  PI_TELEMETRY: "0",
};

export class OverTime extends Error {
  constructor(seconds) {
    super(`over ${seconds} s`);
  }
}

/**
 * Runs `node ...args` to its end, and returns `{ cpu, wall, rss, stdout }` in seconds and MB. It gets a fresh HOME in
 * `scratch` and none of the caller's environment but PATH: no keys, proxies, NODE_OPTIONS or NODE_EXTRA_CA_CERTS.
 * A `program` runs in place of Node, and writes its own peak to BENCH_PEAK_FILE. After `limit` seconds the run is
 * killed, and OverTime is thrown.
 */
export async function timeProcess({ node, scratch, args, cwd, env, program, limit = 600 }) {
  const command = program ? [program] : [node.path, "--require", PROBE];
  const home = mkdtempSync(join(scratch, "home-"));
  const peakFile = join(home, "peak-kb");
  try {
    const startedAt = performance.now();
    const child = spawn("bash", ["--norc", "-c", TIMED, "bench", ...command, ...args], {
      cwd,
      env: { PATH: process.env.PATH, HOME: home, TMPDIR: scratch, BENCH_PEAK_FILE: peakFile, ...QUIET, ...env },
      stdio: ["ignore", "pipe", "pipe", "pipe"],
      // A group of its own, so that the program and its subprocesses can be killed along with the shell.
      detached: true,
    });
    const kill = () => process.kill(-child.pid, "SIGKILL");
    const timer = setTimeout(kill, limit * 1000);
    process.on("exit", kill);
    child.on("exit", () => {
      clearTimeout(timer);
      process.off("exit", kill);
    });
    const [[code], stdout, stderr, times] = await Promise.all([once(child, "exit"), ...child.stdio.slice(1).map(text)]);
    const wall = (performance.now() - startedAt) / 1000;
    if (code === null && wall >= limit) throw new OverTime(limit);
    if (code !== 0) throw new Error(`exit ${code}\n${stderr}`);
    const peaks = readFileSync(peakFile, "utf8").trim().split("\n").map(Number);
    return { cpu: childSeconds(times), wall, rss: Math.max(...peaks) / 1024, stdout };
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}

/** `times` prints the shell's user and system time, then its children's. */
function childSeconds(times) {
  const [, , user, system] = [...times.matchAll(/(\d+)m([\d.]+)s/g)].map(([, m, s]) => Number(m) * 60 + Number(s));
  return user + system;
}

export function median(numbers) {
  const sorted = numbers.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

/**
 * Calls `sample(name)` for each name in turn, `repeats` times over, so that a busy spell on the machine falls on all
 * alike. Maps each name to the median of every figure that `sample` returns, or to null if it threw.
 * `onFailure(name, error)` hears why.
 */
export async function interleave({ label, names, repeats, sample, onFailure }) {
  const samples = new Map(names.map((name) => [name, []]));
  for (let round = 1; round <= repeats; round++) {
    for (const [name, taken] of samples) {
      console.error(`${label}: ${name} (${round}/${repeats})`);
      try {
        taken.push(await sample(name));
      } catch (error) {
        console.error(`${label}: ${name} failed: ${error.message.slice(0, 1500)}`);
        onFailure?.(name, error);
        samples.delete(name);
      }
    }
  }
  return new Map(names.map((name) => [name, samples.has(name) ? medians(samples.get(name)) : null]));
}

const medians = (samples) =>
  Object.fromEntries(Object.keys(samples[0]).map((key) => [key, median(samples.map((sample) => sample[key]))]));
