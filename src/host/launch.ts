import { spawn } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import type { Socket } from "node:net";
import { DeputeError } from "../core/errors.ts";
import type { Command, CommandSpec } from "./command.ts";
import { confine } from "./confine.ts";
import { processIdentity } from "./identity.ts";
import { restoreGuarded } from "./sandbox/guard.ts";
import { HEAD_BYTES, WRAPPER } from "./wrapper.ts";

const ATTEMPTS = 8;

/** Starts the command's wrapper. Resolves once it runs the command, or has lost the claim to another. */
export async function launch(command: Command, spec: CommandSpec, onExit: () => void): Promise<void> {
  // A launcher fails when a folder that it was to grant has just vanished. The next attempt lists them afresh.
  for (let attempt = 1; ; attempt++) {
    if ((await startWrapper(command, spec, onExit)) !== "launcher_failed") return;
    const complaint = readFileSync(command.file("output"), "utf8").trim();
    restoreGuarded(command);
    if (attempt === ATTEMPTS) throw new DeputeError("host_failed", `The sandbox did not start: ${complaint}`);
    // The claim goes last, so that no new wrapper inherits this ending.
    for (const name of ["exit", "claim"]) rmSync(command.file(name));
  }
}

async function startWrapper(handle: Command, spec: CommandSpec, onExit: () => void) {
  const { stdin, mount } = spec;
  const { bash, entry, strays, options } = await confine(handle, mount);
  const settings = [
    String(spec.timeoutMs / 1000),
    typeof stdin === "object" ? stdin.file : (stdin ?? "/dev/null"),
    spec.stderrApart ? "apart" : "merged",
    spec.endsWithRunner ? "runner" : "own",
    strays,
    String((spec.outputBytes ?? HEAD_BYTES) / 1024),
  ];
  const wrapper = spawn(bash, ["--norc", "-c", WRAPPER, "depute-command", ...settings, ...entry], {
    ...options,
    stdio: ["pipe", "pipe", "ignore"],
  });
  wrapper.once("exit", onExit);
  const identity = wrapper.pid === undefined ? undefined : processIdentity(wrapper.pid);
  const hasExitCode = () => handle.owner === identity && handle.end?.reason === "exited";
  const outcome = await new Promise<"started" | "launcher_failed" | "ended">((resolve, reject) => {
    wrapper.once("error", reject);
    if (!identity) return;
    wrapper.stdout.once("data", () => resolve("started"));
    // Only the end of its output proves that the command never began: the exit can be reported first.
    wrapper.once("close", () => resolve(hasExitCode() ? "launcher_failed" : "ended"));
    wrapper.once("exit", () => hasExitCode() || resolve("ended"));
    // The pipe stays open: its end tells the wrapper that this process has died.
    wrapper.stdin.on("error", () => {}).write(`${identity}\n`);
  });
  wrapper.stdout.destroy();
  (wrapper.stdin as Socket).unref();
  wrapper.unref();
  return outcome;
}
